#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/map_arithmetic.cc"
#include <hwy/foreach_target.h>

#include "cpu/map_kernel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ndforge::cpu::HWY_NAMESPACE {

#include "kernels/arithmetic-inl.h"

MapFamily ArithmeticFamily() { return KernelsOf<ArithmeticFormulas>(); }

}  // namespace ndforge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ndforge::cpu {

MapFamily ArithmeticKernels() noexcept { return NDF_DISPATCH(ArithmeticFamily)(); }

}  // namespace ndforge::cpu
#endif
