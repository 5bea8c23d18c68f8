#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/array.h"

namespace ndforge {

struct Node;

// An array to differentiate, and weights for its elements. Null weights are all ones.
struct Head {
  const Array* array;
  const Array* grad;
};

enum class AfterPass : uint8_t {
  kRetain,
  kFreeSaved,  // A later pass that needs a saved value fails.
  kForget,     // As in MXNet: what was computed is a constant from then on.
};

struct LeafGradient {
  std::shared_ptr<Node> leaf;
  std::shared_ptr<const Array> grad;  // Shares memory with nothing else.
};

// The gradient of the heads' weighted sum, for each leaf that it depends on. It changes nothing if
// it fails.
std::vector<LeafGradient> GradientsOf(std::span<const Head> heads, AfterPass after);

// Adds those gradients to the leaves' own.
void Backward(std::span<const Head> heads, AfterPass after);

}  // namespace ndforge
