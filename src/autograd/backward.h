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
  kDetach,     // What was computed is a constant from then on.
};

struct PassOptions {
  AfterPass after = AfterPass::kFreeSaved;
  bool create_graph = false;  // Whether the pass is recorded, so that its results have gradients.
};

// Adds the gradient of the heads' weighted sum to that of each leaf that it depends on. It changes
// nothing if it fails.
void Backward(std::span<const Head> heads, PassOptions options);

enum class IfUnused : uint8_t { kRefuse, kGiveNone };

// The same gradient, but for these arrays and as new ones. An input is unused if the heads do not
// depend on it.
std::vector<Array> GradientsOf(std::span<const Head> heads, std::span<const Array* const> inputs,
                               PassOptions options, IfUnused if_unused);

}  // namespace ndforge
