#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/map_transcendental.cc"
#include <hwy/foreach_target.h>

#include "cpu/map_kernel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ndforge::cpu::HWY_NAMESPACE {

#include "kernels/transcendental-inl.h"

MapFamily TranscendentalFamily() { return KernelsOf<TranscendentalFormulas>(); }

}  // namespace ndforge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ndforge::cpu {

MapFamily TranscendentalKernels() noexcept { return NDF_DISPATCH(TranscendentalFamily)(); }

}  // namespace ndforge::cpu
#endif
