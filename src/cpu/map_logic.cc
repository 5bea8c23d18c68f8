#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/map_logic.cc"
#include <hwy/foreach_target.h>

#include "cpu/map_kernel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ndforge::cpu::HWY_NAMESPACE {

#include "kernels/logic-inl.h"

MapFamily LogicFamily() { return KernelsOf<LogicFormulas>(); }

}  // namespace ndforge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ndforge::cpu {

MapFamily LogicKernels() noexcept { return NDF_DISPATCH(LogicFamily)(); }

}  // namespace ndforge::cpu
#endif
