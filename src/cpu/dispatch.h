#pragma once

#include "cpu/settings.h"

namespace ndforge::cpu {

template <class Function>
Function ForSimdLevel(Function baseline, std::type_identity_t<Function> avx2,
                      std::type_identity_t<Function> avx512) {
  const SimdLevel level = CurrentSimdLevel();
  if (level >= SimdLevel::kAvx512 && avx512 != nullptr) return avx512;
  return level >= SimdLevel::kAvx2 && avx2 != nullptr ? avx2 : baseline;
}

}  // namespace ndforge::cpu

// Picks among the copies of `function` that Highway compiled. Highway's own choice is state shared
// by every library in the process, which NDFORGE_SIMD must not change.
#define NDF_DISPATCH(function)                                                            \
  ::ndforge::cpu::ForSimdLevel(&HWY_STATIC_DISPATCH(function), HWY_CHOOSE_AVX2(function), \
                               HWY_CHOOSE_AVX3(function))
