// Optimizer steps and gradient norms, over many tensors in one parallel region.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/step.cc"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>

#include <algorithm>
#include <cstring>

#include "backend/step.h"
#include "base/arithmetic.h"
#include "cpu/dispatch.h"
#include "cpu/kernels.h"
#include "cpu/simd_lanes-inl.h"
#include "cpu/thread_pool.h"

HWY_BEFORE_NAMESPACE();
namespace ndforge::cpu::HWY_NAMESPACE {

#include "kernels/optimizer-inl.h"

// `count` is a whole number of vectors.
template <class F, class T>
HWY_NOINLINE void StepVectors(const StepTask& task, const StepTensor& tensor, int64_t first,
                              int64_t count) {
  using A = ComputeTypeOf<T>;
  // Locals, which the compiler can see that no store changes.
  const F formula = task.formula.As<F>();
  const GradientFilter filter = task.filter;
  [[maybe_unused]] const bool trusts_master = task.trusts_master;
  const Vec<A> factor = hn::Set(Tag<A>(), filter.Factor<A>());
  auto* const weights = reinterpret_cast<T*>(tensor.weight);
  const auto* const grads = reinterpret_cast<const T*>(tensor.grad);
  auto* const masters = reinterpret_cast<A*>(tensor.master);
  const auto states = BitCast<std::array<A*, kMaxStates>>(tensor.states);

  for (int64_t i = first; i < first + count; i += kLanes<A>) {
    Vec<A> weight = LoadLanes(weights + i);
    if constexpr (kIsHalf<T>) {
      const Vec<A> master = LoadLanes(masters + i);
      std::array<T, kLanes<A>> rounded;
      StoreLanes(master, rounded.data());
      weight = trusts_master ? master : CurrentWeight(master, LoadLanes(rounded.data()), weight);
    }
    States<Vec<A>, F::kStates> state;
    for (int k = 0; k < F::kStates; ++k) state[k] = LoadLanes(states[k] + i);
    formula(weight, Filtered(filter, factor, LoadLanes(grads + i), weight), state);
    for (int k = 0; k < F::kStates; ++k) StoreLanes(state[k], states[k] + i);
    if constexpr (kIsHalf<T>) StoreLanes(weight, masters + i);
    StoreLanes(weight, weights + i);
  }
}

using VectorStepper = decltype(&StepVectors<SgdStep, float>);

// Pads the last elements out to a vector.
void StepTail(VectorStepper step, const StepTask& task, const StepTensor& tensor, int64_t first,
              int64_t count) {
  const int64_t narrow = ItemSize(task.dtype);
  const int64_t wide = ItemSize(ComputeType(task.dtype));
  alignas(kVectorBytes) std::array<std::array<std::byte, kVectorBytes>, 3 + kMaxStates> room{};
  StepTensor padded{{}, room[0].data(), room[1].data(), room[2].data(), {}};
  for (int k = 0; k < kMaxStates; ++k) padded.states[k] = room[3 + k].data();

  const auto exchange = [&](bool is_back) {
    const auto move = [&](std::byte* theirs, std::byte* ours, int64_t item_size) {
      if (theirs == nullptr) return;
      theirs += first * item_size;
      std::memcpy(is_back ? theirs : ours, is_back ? ours : theirs, count * item_size);
    };
    move(tensor.weight, padded.weight, narrow);
    move(tensor.master, padded.master, wide);
    for (int k = 0; k < kMaxStates; ++k) move(tensor.states[k], padded.states[k], wide);
  };
  std::memcpy(room[1].data(), tensor.grad + first * narrow, count * narrow);
  exchange(false);
  step(task, padded, 0, ElementsIn(kVectorBytes, wide));
  exchange(true);
}

void StepRange(const StepTask& task, const StepTensor& tensor, int64_t begin, int64_t end) {
  static constexpr auto kSteppers = StepFormulas::Table([]<class F>() {
    return ElementTypes::Table([]<class T>() -> VectorStepper {
      if constexpr (kFloatTypes.Has(kDTypeOf<T>)) return StepVectors<F, T>;
      return nullptr;
    });
  });
  const VectorStepper step = kSteppers[task.formula.index()][static_cast<int>(task.dtype)];
  const int64_t lanes = ElementsIn(kVectorBytes, ItemSize(ComputeType(task.dtype)));
  const int64_t tail = (end - begin) & (lanes - 1);
  step(task, tensor, begin, end - begin - tail);
  if (tail > 0) StepTail(step, task, tensor, end - tail, tail);
}

template <class T, int64_t kParts>
void MeasureChunk(const T* values, int64_t count, double scale, double* parts) {
  std::array<double, kParts> sums{};
  const auto add_row = [&](const T* row, int64_t length) NDF_INLINE_LAMBDA {
    for (int64_t lane = 0; lane < length; ++lane) {
      const auto x = Convert<double>(row[lane]);
      sums[lane] += x * x;
    }
  };
  int64_t i = 0;
  for (; i + kParts <= count; i += kParts) add_row(values + i, kParts);
  add_row(values + i, count - i);
  for (int64_t lane = 0; lane < kParts; ++lane) {
    parts[lane] = scale * NormParts::NormOf(sums[lane], values, lane, count, kParts);
  }
}

// Measures the chunks that start in the range.
template <class T>
void MeasureChunks(const NormTensor& tensor, int64_t begin, int64_t end) {
  constexpr int64_t kChunk = NormParts::kChunk;
  const auto measure = NormParts::CountFor(tensor.size) == 1 ? MeasureChunk<T, 1>
                                                             : MeasureChunk<T, NormParts::kLanes>;
  for (int64_t chunk = DivideUp(begin, kChunk); chunk * kChunk < end; ++chunk) {
    measure(reinterpret_cast<const T*>(tensor.data) + chunk * kChunk,
            std::min(kChunk, tensor.size - chunk * kChunk), tensor.scale,
            tensor.parts + chunk * NormParts::kLanes);
  }
}

void MeasureRange(const NormTask& task, const NormTensor& tensor, int64_t begin, int64_t end) {
  VisitDType(task.dtype, [&]<class T>() {
    if constexpr (kFloatTypes.Has(kDTypeOf<T>)) MeasureChunks<T>(tensor, begin, end);
  });
}

}  // namespace ndforge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ndforge::cpu {
namespace {

// Calls run(task, tensor, begin, end) on ranges that cover every tensor.
template <class Task, class Run>
void ForEachRange(const Task& task, int64_t grain, Run run) {
  const auto tensors = task.tensors;
  ParallelFor(tensors.back().start + tensors.back().size, grain, [&](int64_t begin, int64_t end) {
    auto tensor = std::ranges::upper_bound(tensors, begin, {}, &Segment::start) - 1;
    for (; tensor != tensors.end() && tensor->start < end; ++tensor) {
      const int64_t first = std::max<int64_t>(begin - tensor->start, 0);
      const int64_t last = std::min(end - tensor->start, tensor->size);
      if (first < last) run(task, *tensor, first, last);
    }
  });
}

}  // namespace

void Step(const StepTask& task) noexcept {
  constexpr int64_t kGrain = 128 * Segment::kAlignment;
  ForEachRange(task, kGrain, NDF_DISPATCH(StepRange));
}

void Norm(const NormTask& task) noexcept {
  ForEachRange(task, 4 * NormParts::kChunk, NDF_DISPATCH(MeasureRange));
}

}  // namespace ndforge::cpu
#endif
