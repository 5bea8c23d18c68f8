#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/map_optimizer.cc"
#include <hwy/foreach_target.h>

#include "cpu/map_kernel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ndforge::cpu::HWY_NAMESPACE {

#include "kernels/optimizer-inl.h"

MapFamily OptimizerFamily() { return KernelsOf<OptimizerFormulas>(); }

}  // namespace ndforge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ndforge::cpu {

MapFamily OptimizerKernels() noexcept { return NDF_DISPATCH(OptimizerFamily)(); }

}  // namespace ndforge::cpu
#endif
