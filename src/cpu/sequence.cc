// Evenly spaced values. The compiler vectorizes the loops for each instruction set.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/sequence.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <algorithm>
#include <cmath>

#include "backend/sequence.h"
#include "cpu/dispatch.h"
#include "cpu/kernels.h"

HWY_BEFORE_NAMESPACE();
namespace ndforge::cpu::HWY_NAMESPACE {
namespace {

using Terms = SequenceTask::Terms;

// `to` is contiguous, and is int64, or float32 or float64 for reals.
void MakeTerms(const SequenceTask task, const Plane& to, int64_t first, int count) {
  const auto make_reals = [&](auto* reals) NDF_INLINE_LAMBDA {
    // Every instruction set converts 32-bit integers a vector at a time.
    const auto base = static_cast<double>(first);
    for (int i = 0; i < count; ++i) reals[i] = task.RealAt(base + i);
  };
  if (to.dtype == DType::kInt64) {
    auto* integers = reinterpret_cast<uint64_t*>(to.data);
    for (int i = 0; i < count; ++i) integers[i] = task.IntegerAt(first + i);
  } else if (to.dtype == DType::kFloat32) {
    make_reals(reinterpret_cast<float*>(to.data));
  } else {
    auto* reals = reinterpret_cast<double*>(to.data);
    make_reals(reals);
    if (task.terms != Terms::kFlooredReals) return;
    for (int i = 0; i < count; ++i) reals[i] = std::floor(reals[i]);
  }
}

}  // namespace
}  // namespace ndforge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ndforge::cpu {

void Sequence(const SequenceTask& task) noexcept {
  constexpr int64_t kBatch = kTileBytes / kMaxItemSize;
  DType made = task.terms == SequenceTask::Terms::kIntegers ? DType::kInt64 : DType::kFloat64;
  if (task.terms == SequenceTask::Terms::kReals && task.dtype == DType::kFloat32) made = task.dtype;
  const auto make = NDF_DISPATCH(MakeTerms);
  ParallelFor(task.size, GrainBytes(true) / 4, [&](int64_t begin, int64_t end) {
    TileBuffer buffer;
    for (; begin < end; begin += kBatch) {
      const auto count = static_cast<int>(std::min(kBatch, end - begin));
      const Plane target{task.data + begin * task.stride, task.dtype, 0, task.stride};
      const bool is_direct = task.dtype == made && target.HasContiguousRows();
      const Plane terms = is_direct ? target : Plane::Packed(buffer.bytes.data(), made, count);
      make(task, terms, begin, count);
      if (!is_direct) CopyTile(target, terms, 1, count);
    }
  });
}

}  // namespace ndforge::cpu
#endif
