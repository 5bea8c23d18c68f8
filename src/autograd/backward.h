#pragma once

#include <span>
#include <vector>

#include "core/array.h"

namespace ndforge {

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

// Adds the gradient of the heads' weighted sum to that of each leaf that it depends on. It changes
// nothing if it fails.
void Backward(std::span<const Head> heads, AfterPass after);

struct GradOptions {
  AfterPass after = AfterPass::kFreeSaved;
  bool create_graph = false;  // Whether the pass is recorded, so that its results have gradients.
  bool allow_unused = false;  // Whether an input that the heads do not depend on gets a none array.
};

// The same gradient, but for these arrays and as new ones.
std::vector<Array> GradientsOf(std::span<const Head> heads, std::span<const Array* const> inputs,
                               GradOptions options);

}  // namespace ndforge
