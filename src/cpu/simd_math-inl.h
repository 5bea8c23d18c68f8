// The functions of kernels/math-inl.h for vectors.

#if defined(NDFORGE_CPU_SIMD_MATH_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef NDFORGE_CPU_SIMD_MATH_INL_H_
#undef NDFORGE_CPU_SIMD_MATH_INL_H_
#else
#define NDFORGE_CPU_SIMD_MATH_INL_H_
#endif

#include "cpu/simd_lanes-inl.h"
#include "kernels/huge_angle.h"
#include "kernels/noinline.h"

HWY_BEFORE_NAMESPACE();
namespace ndforge::cpu::HWY_NAMESPACE {

#include "kernels/math-inl.h"

}  // namespace ndforge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
