#include "launch/step.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <forward_list>
#include <functional>
#include <utility>

#include "backend/step.h"
#include "base/arithmetic.h"
#include "base/error.h"
#include "base/long_call.h"
#include "base/small_blocks.h"
#include "core/views.h"
#include "launch/copy.h"
#include "launch/reduce.h"
#include "launch/submit.h"

namespace ndforge {
namespace {

// Tensors sorted into the lists that one task can take: those of one device and dtype.
template <class Tensor>
class TaskLists {
 public:
  struct List {
    Device device;
    DType dtype;
    std::vector<Tensor> tensors;
    SmallVector<const Array*> written;
  };

  // `written` may hold nulls.
  void Add(const Array& model, Tensor tensor, std::span<const Array* const> written = {}) {
    auto list = std::ranges::find_if(lists_, [&](const List& other) {
      return other.device == model.device() && other.dtype == model.dtype();
    });
    if (list == lists_.end()) list = lists_.insert(list, {model.device(), model.dtype(), {}, {}});
    const Segment last = list->tensors.empty() ? Segment{} : Segment(list->tensors.back());
    tensor.start = last.start + RoundUp(last.size, Segment::kAlignment);
    tensor.size = model.size();
    AnnounceWork(4 * (tensor.start + tensor.size));
    list->tensors.push_back(tensor);
    list->written.reserve(std::bit_ceil(list->written.size() + written.size()));
    std::ranges::copy_if(written, std::back_inserter(list->written), std::identity());
  }

  auto begin() const { return lists_.begin(); }
  auto end() const { return lists_.end(); }

 private:
  std::vector<List> lists_;
};

struct ScaledArray {
  const Array* array;  // With no gaps, and not empty.
  double scale;
};

// One float64, on the first array's device. It stays there, so the host does not wait.
Array NormOf(std::span<const ScaledArray> arrays) {
  int64_t count = 0;
  for (const auto& [array, scale] : arrays) count += NormParts::CountFor(array->size());
  Array parts({count}, DType::kFloat64, arrays.front().array->device());

  TaskLists<NormTensor> lists;
  std::vector<std::pair<Array, Array>> from_other_devices;
  int64_t offset = 0;
  for (const auto& [array, scale] : arrays) {
    const int64_t size = NormParts::CountFor(array->size());
    std::byte* to = parts.data() + offset * ItemSize(DType::kFloat64);
    if (array->device() != parts.device()) {
      from_other_devices.emplace_back(parts.View({size}, {1}, offset),
                                      Array({size}, DType::kFloat64, array->device()));
      to = from_other_devices.back().second.data();
    }
    lists.Add(*array, {{}, array->data(), std::abs(scale), reinterpret_cast<double*>(to)});
    offset += size;
  }
  for (const auto& list : lists) {
    Submit(&Backend::norm, {.dtype = list.dtype, .tensors = list.tensors}, list.device);
  }
  for (const auto& [to, from] : from_other_devices) Copy(to, from);
  return count == 1 ? parts : NormOf({{{.array = &parts, .scale = 1}}});
}

bool HasStepStrides(const Array& x, const Array& weight) {
  return weight.is_contiguous() ? x.is_contiguous() : HasStrides(x, StepStrides(weight));
}

// CUDA shares one address space among the host and all devices.
struct AddressRange {
  explicit AddressRange(const Array& x) : array(&x) {
    const Extent extent =
        x.is_contiguous() ? Extent{0, x.bytes()} : ExtentOf(x.shape(), x.strides(), x.dtype());
    begin = reinterpret_cast<uintptr_t>(x.data()) + extent.begin;
    end = reinterpret_cast<uintptr_t>(x.data()) + extent.end;
  }

  const Array* array;
  uintptr_t begin;
  uintptr_t end;
};

// Whether two of the arrays have a byte in common. Views with gaps can interleave without that, so
// each marks its elements in a map of the addresses. Only those marks are ever touched.
bool ShareElements(std::span<const AddressRange> sorted, uintptr_t end) {
  if (sorted.front().array->device().is_meta()) return false;  // Only memory could tell.
  constexpr int64_t kUnit = 2;                                 // The bytes of the smallest float.
  const uintptr_t begin = sorted.front().begin;
  const Array map({static_cast<int64_t>(end - begin) / kUnit}, DType::kUInt8, Device());
  std::vector<Array> marks;
  for (const AddressRange& range : sorted) {
    const Array& x = *range.array;
    const int64_t width = ItemSize(x.dtype()) / kUnit;
    Dims shape{width};
    Dims strides{1};
    for (int axis = 0; axis < x.ndim(); ++axis) {
      if (x.shape()[axis] == 1) continue;
      shape.push_back(x.shape()[axis]);
      strides.push_back(x.strides()[axis] * width);
    }
    const auto offset = static_cast<int64_t>(reinterpret_cast<uintptr_t>(x.data()) - begin) / kUnit;
    Fill(marks.emplace_back(map.View(shape, strides, offset)), Scalar(false).As(DType::kUInt8));
  }
  return std::ranges::any_of(marks, [](const Array& own) {
    const auto greatest = Reduction::Of<scalar::MaxReduction>(DType::kUInt8);
    if (*Reduce(greatest, own, AllAxes(own.ndim())).data() != std::byte{0}) return true;
    Fill(own, Scalar(true).As(DType::kUInt8));
    return false;
  });
}

// The memory that the weights span. It fails if two share an element.
class WrittenMemory {
 public:
  explicit WrittenMemory(std::span<const StepBatch> batches) {
    std::vector<AddressRange> all;
    for (const StepBatch& batch : batches) {
      for (const WeightStep& step : batch.weights) {
        if (step.weight->size() > 0) all.emplace_back(*step.weight);
      }
    }
    std::ranges::sort(all, {}, &AddressRange::begin);
    // Each run of ranges that meet is merged into one, in place.
    auto merged = all.begin();
    for (auto first = all.begin(), last = first; first != all.end(); first = last) {
      AddressRange run = *first;
      for (++last; last != all.end() && last->begin < run.end; ++last) {
        run.end = std::max(run.end, last->end);
      }
      if (last - first > 1 && ShareElements({first, last}, run.end)) {
        Refuse("two parameters share memory; give tied weights once");
      }
      *merged++ = run;
    }
    all.erase(merged, all.end());
    ranges_ = std::move(all);
  }

  bool MayOverlap(const Array& x) const {
    const AddressRange range(x);
    const auto next = std::ranges::upper_bound(ranges_, range.begin, {}, &AddressRange::end);
    return next != ranges_.end() && next->begin < range.end;
  }

 private:
  std::vector<AddressRange> ranges_;
};

// Kernels see a weight's arrays as runs of memory in one order. Others go through a copy.
class Stage {
 public:
  const Array& CopyFor(const Array& x, const Array& weight) {
    const Array& copy =
        copies_.emplace_front(x.shape(), StepStrides(weight), x.dtype(), x.device());
    Copy(copy, x);
    return copy;
  }

  std::byte* ForWriting(const Array* x, const Array& weight) {
    if (x == nullptr) return nullptr;
    if (HasStepStrides(*x, weight)) return x->data();
    return written_.emplace_back(x, &CopyFor(*x, weight)).second->data();
  }

  // Keeps a copy of a small array on `device`, unless it is there.
  const Array& On(Device device, const Array& x) {
    return x.device() == device ? x : copies_.emplace_front(CopyOf(x, x.dtype(), device));
  }

  void WriteBack() const {
    for (const auto& [original, copy] : written_) Copy(*original, *copy);
  }

 private:
  std::forward_list<Array> copies_;
  std::vector<std::pair<const Array*, const Array*>> written_;
};

}  // namespace

Dims StepStrides(const Array& weight) {
  return weight.is_contiguous() ? RowMajorStrides(weight.shape())
                                : DenseStridesLike(weight.shape(), weight.strides());
}

void TakeSteps(std::span<const StepBatch> batches) {
  const WrittenMemory written(batches);
  Stage stage;
  std::vector<TaskLists<StepTensor>> lists(batches.size());
  std::vector<ScaledArray> measured;
  for (size_t i = 0; i < batches.size(); ++i) {
    for (const WeightStep& step : batches[i].weights) {
      const Array& weight = *step.weight;
      if (weight.size() == 0) continue;
      const bool is_ready = HasStepStrides(*step.grad, weight) &&
                            (step.grad->data() == weight.data() || !written.MayOverlap(*step.grad));
      const Array& grad = is_ready ? *step.grad : stage.CopyFor(*step.grad, weight);
      StepTensor tensor{{},
                        stage.ForWriting(&weight, weight),
                        grad.data(),
                        stage.ForWriting(step.master, weight),
                        {}};
      for (int k = 0; k < kMaxStates; ++k) {
        tensor.states[k] = stage.ForWriting(step.states[k], weight);
      }
      static_assert(kMaxStates == 3);
      lists[i].Add(
          weight, tensor,
          std::array{&weight, step.master, step.states[0], step.states[1], step.states[2]});
      if (batches[i].clips_by_norm) measured.push_back({&grad, batches[i].filter.scale});
    }
  }

  const Array norm = measured.empty() ? Array() : NormOf(measured);
  std::vector<std::pair<const TaskLists<StepTensor>::List*, StepTask>> tasks;
  for (size_t i = 0; i < batches.size(); ++i) {
    for (const auto& list : lists[i]) {
      GradientFilter filter = batches[i].filter;
      if (batches[i].clips_by_norm) {
        filter.norm = reinterpret_cast<const double*>(stage.On(list.device, norm).data());
      }
      tasks.emplace_back(&list, StepTask{batches[i].formula, filter, list.dtype, list.tensors,
                                         batches[i].trusts_master});
    }
  }

  for (const auto& [list, task] : tasks) Submit(&Backend::step, task, list->device, list->written);
  stage.WriteBack();
}

}  // namespace ndforge
