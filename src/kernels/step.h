// What every optimizer step shares, on every device: how gradients are scaled and measured.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "base/inline.h"

namespace ndforge {

// The most arrays that a formula keeps for a weight.
inline constexpr int kMaxStates = 3;

// What happens to a gradient before a formula sees it, in this order.
struct GradientFilter {
  double scale = 1;
  const double* norm = nullptr;  // In the device's memory. Null unless clipping by norm.
  double max_norm = 0;
  double max_value = std::numeric_limits<double>::infinity();
  double weight_decay = 0;
  bool clips_decay = false;  // Swaps the last two, as some of MXNet's operators do.

  // The scale, with torch.nn.utils.clip_grad_norm_'s coefficient.
  template <class A>
  NDF_INLINE A Factor() const {
    if (norm == nullptr) return static_cast<A>(scale);
    const double ratio = max_norm / (*norm + 1e-6);
    return static_cast<A>(ratio > 1 ? scale : scale * ratio);
  }
};

// A tensor's norm is that of the norms of its parts. Each chunk has kLanes interleaved parts, whose
// squares are summed in order, in float64. That suits vectors and GPU threads alike, so both round
// the same way.
struct NormParts {
  static constexpr int64_t kLanes = 32;
  static constexpr int64_t kLength = 256;
  static constexpr int64_t kChunk = kLanes * kLength;

  NDF_INLINE static int64_t CountFor(int64_t size) {
    return size <= kLength ? 1 : (size + kChunk - 1) / kChunk * kLanes;
  }

  // The norm of a part, values[first:end:stride], from its sum of squares. Those of float64 values
  // can overflow, and are then summed again at a smaller scale.
  template <class T>
  NDF_INLINE static double NormOf(double squares, const T* values, int64_t first, int64_t end,
                                  int64_t stride) {
    if constexpr (std::is_same_v<T, double>) {
      if (squares > std::numeric_limits<double>::max()) {
        double sum = 0;
        for (int64_t i = first; i < end; i += stride) {
          const double x = values[i] * 0x1p-600;
          sum += x * x;
        }
        return std::sqrt(sum) * 0x1p600;
      }
    }
    return std::sqrt(squares);
  }
};

}  // namespace ndforge
