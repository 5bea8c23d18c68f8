// The formulas for lanes of one element. CUDA runs these, and ops use them to name a formula.
#pragma once

#include <array>
#include <limits>
#include <numbers>
#include <type_traits>
#include <utility>

#include "base/dtype.h"
#include "base/type_list.h"
#include "kernels/elementwise.h"
#include "kernels/huge_angle.h"
#include "kernels/noinline.h"
#include "kernels/scalar_lanes.h"
#include "kernels/stream.h"

namespace ndforge::scalar {

#include "kernels/common-inl.h"
#include "kernels/math-inl.h"

#include "kernels/arithmetic-inl.h"
#include "kernels/logic-inl.h"
#include "kernels/philox-inl.h"
#include "kernels/reduction-inl.h"
#include "kernels/sampling-inl.h"
#include "kernels/special-inl.h"
#include "kernels/transcendental-inl.h"

// kernels/elementwise.h says what such a formula is. The CPU lists the families in the same order.
using ElementwiseFormulas = Concatenate<ArithmeticFormulas, LogicFormulas, TranscendentalFormulas,
                                        SpecialFormulas, SamplingFormulas>;

inline Block BlockOf(Stream stream, uint64_t number) {
  std::array<std::array<uint64_t, 4>, 1> group{
      {{number, number >> 32, stream.draw, stream.draw >> 32}}};
  Philox(group, PhiloxKeys(stream.seed));
  Block block{};
  for (size_t i = 0; i < block.size(); ++i) block[i] = static_cast<uint32_t>(group[0][i]);
  return block;
}

}  // namespace ndforge::scalar
