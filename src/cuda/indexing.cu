#include "backend/indexing.h"

#include "cuda/kernels.h"
#include "cuda/launch.h"
#include "cuda/layout.h"
#include "cuda/runs.h"

namespace ndforge::cuda {
namespace {

struct LocateOne {
  NDF_INLINE void operator()(int64_t i) const {
    if (task.offsets != nullptr) {
      task.offsets[i] = task.OffsetOf(task.indices[i]);
    } else if (task.Margin(task.indices[i]) < 0) {
      *is_any_outside = true;  // Threads that race here all write the same.
    }
  }

  LocateTask task;
  bool* is_any_outside;
};

// Finds, for each place that indices pick, the last index that picks it. One launch clears those
// entries of the table, and a second raises them, with the same outcome in any order.
struct FindLast {
  NDF_INLINE void operator()(int64_t i) const {
    int64_t* entry = last + WrapIndex(indices[i], size);
    if (clears) {
      *entry = 0;
      return;
    }
#ifdef __CUDA_ARCH__
    atomicMax(reinterpret_cast<long long*>(entry), static_cast<long long>(i));
#else
    *entry = std::max(*entry, i);
#endif
  }

  const int64_t* indices;
  int64_t size;
  int64_t* last;
  bool clears;
};

template <class T, bool kScatters>
class MoveOne {
 public:
  // `last` is FindLast's table, or null if every index writes.
  MoveOne(const PickTask& task, const int64_t* last)
      : size_(task.size),
        stride_(task.stride),
        last_(last),
        plain_(task.loop.operands[PickTask::kPlain].data),
        picked_(task.loop.operands[PickTask::kPicked].data),
        indices_(reinterpret_cast<const int64_t*>(task.loop.operands[PickTask::kIndices].data)),
        values_(task.loop.operands[PickTask::kPlain]),
        layout_(task.loop, task.loop.ndim) {}

  NDF_INLINE void operator()(int64_t i) const {
    const auto offsets = layout_.OffsetsOf(i);
    const int64_t which = offsets[PickTask::kIndices] / int64_t{sizeof(int64_t)};
    const int64_t place = WrapIndex(indices_[which], size_);
    T& picked = *reinterpret_cast<T*>(picked_ + offsets[PickTask::kPicked] + place * stride_);
    if constexpr (kScatters) {
      if (last_ == nullptr || last_[place] == which) picked = values_.At(offsets[PickTask::kPlain]);
    } else {
      *reinterpret_cast<T*>(plain_ + offsets[PickTask::kPlain]) = picked;
    }
  }

 private:
  int64_t size_;
  int64_t stride_;
  const int64_t* last_;
  std::byte* plain_;
  std::byte* picked_;
  const int64_t* indices_;
  Source<T> values_;
  Layout<PickTask::kOperands> layout_;
};

template <bool kScatters>
Status Move(Queue queue, const PickTask& task, const int64_t* last) {
  return VisitStorageType(task.loop.operands[PickTask::kPicked].dtype, [&]<class T>() {
    return LaunchEach(queue, task.loop.size, MoveOne<T, kScatters>(task, last));
  });
}

using WideItem = Packet<uint32_t, 4>;

// Makes a gather of whole, aligned rows into one of fewer and wider items, if it is such a one.
bool WidenRows(PickTask& task) {
  Loop& loop = task.loop;
  const int last = loop.ndim - 1;
  const int64_t item_size = ItemSize(loop.operands[PickTask::kPicked].dtype);
  if (loop.operands[PickTask::kIndices].strides[last] != 0) return false;
  auto address_bits = static_cast<uintptr_t>(task.stride | (loop.shape[last] * item_size));
  for (const int k : {PickTask::kPlain, PickTask::kPicked}) {
    if (loop.operands[k].strides[last] != item_size) return false;
    address_bits |= reinterpret_cast<uintptr_t>(loop.operands[k].data);
    for (int axis = 0; axis < last; ++axis) address_bits |= loop.operands[k].strides[axis];
  }
  if (address_bits % sizeof(WideItem) != 0) return false;
  const int64_t factor = int64_t{sizeof(WideItem)} / item_size;
  loop.size /= factor;
  loop.shape[last] /= factor;
  for (const int k : {PickTask::kPlain, PickTask::kPicked})
    loop.operands[k].strides[last] *= factor;
  return true;
}

}  // namespace

Status Locate(Queue queue, const LocateTask& task) noexcept {
  if (task.offsets != nullptr) return LaunchEach(queue, task.count, LocateOne{task, nullptr});
  const DeviceScope scope(queue.device);
  NDF_CUDA_TRY(scope.status());
  Temporary flag;
  NDF_CUDA_TRY(flag.Allocate(queue, sizeof(bool)));
  NDF_CUDA_TRY(cudaMemsetAsync(flag.data(), 0, sizeof(bool), StreamOf(queue)));
  NDF_CUDA_TRY(
      LaunchEach(queue, task.count, LocateOne{task, reinterpret_cast<bool*>(flag.data())}));
  return Transfer(queue, {task.is_any_outside, flag.data(), sizeof(bool)});
}

Status Gather(Queue queue, const PickTask& task) noexcept {
  PickTask wide = task;
  if (!WidenRows(wide)) return Move<false>(queue, task, nullptr);
  return LaunchEach(queue, wide.loop.size, MoveOne<WideItem, false>(wide, nullptr));
}

Status Scatter(Queue queue, const PickTask& task) noexcept {
  if (task.adds) return ScatterAdd(queue, task);
  if (!task.may_repeat) return Move<true>(queue, task, nullptr);
  Temporary table;
  NDF_CUDA_TRY(table.Allocate(queue, task.size * sizeof(int64_t)));
  auto* last = reinterpret_cast<int64_t*>(table.data());
  const auto* indices =
      reinterpret_cast<const int64_t*>(task.loop.operands[PickTask::kIndices].data);
  for (const bool clears : {true, false}) {
    NDF_CUDA_TRY(LaunchEach(queue, task.num_indices, FindLast{indices, task.size, last, clears}));
  }
  return Move<true>(queue, task, last);
}

}  // namespace ndforge::cuda
