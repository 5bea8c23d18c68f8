// Adds in row-major order, as the CPU does. The values that go to one place are brought together by
// a stable sort, and one thread adds them.

#include "backend/indexing.h"
#include "backend/sort.h"
#include "cuda/kernels.h"
#include "cuda/launch.h"
#include "cuda/layout.h"
#include "cuda/runs.h"

namespace ndforge::cuda {
namespace {

using PickLayout = Layout<PickTask::kOperands>;

struct FindPlace {
  NDF_INLINE void operator()(int64_t i) const {
    const auto offsets = meeting.OffsetsOf(i);
    const int64_t index = *reinterpret_cast<const int64_t*>(indices + offsets[PickTask::kIndices]);
    places[i] = offsets[PickTask::kPicked] + WrapIndex(index, size) * stride;
  }

  PickLayout meeting;
  const std::byte* indices;
  int64_t size;
  int64_t stride;
  int64_t* places;
};

template <class T>
struct AddAtPlace {
  NDF_INLINE int64_t At(int64_t rank) const { return order != nullptr ? order[rank] : rank; }

  NDF_INLINE void operator()(int64_t thread) const {
    int64_t rank = num_apart.Quotient(thread);
    const int64_t place = places[At(rank)];
    if (rank > 0 && places[At(rank - 1)] == place) return;
    const auto offsets = apart.OffsetsOf(thread - rank * num_apart.value());
    T& picked = *reinterpret_cast<T*>(target + place + offsets[PickTask::kPicked]);
    T sum = picked;
    for (; rank < count && places[At(rank)] == place; ++rank) {
      sum += values.At(offsets[PickTask::kPlain] + meeting.OffsetsOf(At(rank))[PickTask::kPlain]);
    }
    picked = sum;
  }

  PickLayout meeting;
  PickLayout apart;
  Divisor num_apart;
  int64_t count;
  const int64_t* places;
  const int64_t* order;  // Null if no place repeats.
  std::byte* target;
  Source<T> values;
};

}  // namespace

Status ScatterAdd(Queue queue, const PickTask& task) noexcept {
  const Loop& loop = task.loop;
  // Along the other axes, no two values can meet.
  PickLayout meeting(loop, 0);
  PickLayout apart(loop, 0);
  int64_t count = 1;
  bool may_repeat = task.may_repeat;
  for (int axis = 0; axis < loop.ndim; ++axis) {
    const auto strides = PickLayout::StridesOf(loop, axis);
    const bool may_meet = strides[PickTask::kIndices] != 0 || strides[PickTask::kPicked] == 0;
    (may_meet ? meeting : apart).AddAxis(loop.shape[axis], strides);
    count *= may_meet ? loop.shape[axis] : 1;
    may_repeat = may_repeat || (may_meet && strides[PickTask::kIndices] == 0);
  }

  Temporary tables;
  NDF_CUDA_TRY(tables.Allocate(queue, 2 * count * sizeof(int64_t)));
  auto* places = reinterpret_cast<int64_t*>(tables.data());
  int64_t* order = may_repeat ? places + count : nullptr;
  NDF_CUDA_TRY(LaunchEach(
      queue, count,
      FindPlace{meeting, loop.operands[PickTask::kIndices].data, task.size, task.stride, places}));
  if (may_repeat) {
    NDF_CUDA_TRY(Sort(queue, {.type = SortedTypes::kIndexOf<int64_t>,
                              .is_descending = false,
                              .gives_positions = true,
                              .lines = 1,
                              .length = count,
                              .count = count,
                              .input = tables.data(),
                              .output = reinterpret_cast<std::byte*>(order)}));
  }
  const auto add = [&]<class T>(T /*model*/) {
    return LaunchEach(queue, loop.size,
                      AddAtPlace<T>{meeting, apart, Divisor(loop.size / count), count, places,
                                    order, loop.operands[PickTask::kPicked].data,
                                    Source<T>(loop.operands[PickTask::kPlain])});
  };
  return loop.operands[PickTask::kPicked].dtype == DType::kFloat64 ? add(0.0) : add(0.0F);
}

}  // namespace ndforge::cuda
