// The optimizers' formulas for lanes of one element. CUDA runs these, and ops use them to name one.
#pragma once

#include <array>
#include <cstdint>

#include "base/type_list.h"
#include "kernels/scalar_lanes.h"
#include "kernels/step.h"

namespace ndforge::scalar {

// For bias corrections. Unlike std::pow, this rounds the same way with every C library.
inline double WholePower(double base, int64_t exponent) {
  double power = 1;
  for (; exponent > 0; exponent /= 2, base *= base) {
    if (exponent % 2 == 1) power *= base;
  }
  return power;
}

#include "kernels/optimizer-inl.h"

}  // namespace ndforge::scalar
