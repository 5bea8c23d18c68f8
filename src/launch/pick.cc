#include "launch/pick.h"

#include <type_traits>

#include "backend/indexing.h"
#include "launch/copy.h"
#include "launch/loop_builder.h"
#include "launch/submit.h"

namespace ndforge {
namespace {

template <class Plain>
void Run(Kernel<PickTask> Backend::* kernel, const Array& written, const Selection& selection,
         const Array& indices, const Plain& plain, int64_t size, bool adds = false) {
  const auto& [x, shape, strides, offset, picks, first_axis] = selection;
  const int64_t item_size = ItemSize(x.dtype());
  PickTask task;
  task.size = picks.size;
  task.stride = picks.stride * item_size;
  task.adds = adds;
  task.num_indices = indices.size();
  // Whichever index writes a single value last, the outcome is the same.
  task.may_repeat = picks.may_repeat && !std::is_same_v<Plain, Element>;

  Dims picked_strides = strides;
  for (int64_t& stride : picked_strides) stride *= item_size;
  Dims index_strides = Dims::Filled(shape.size(), 0);
  for (int axis = 0; axis < indices.ndim(); ++axis) {
    if (indices.shape()[axis] == 1) continue;
    index_strides[first_axis + axis] = indices.strides()[axis] * ItemSize(DType::kInt64);
  }

  LoopBuilder builder(task.loop, shape, size);
  builder.AddCounter(RowMajorStrides(shape));
  builder.Add(plain);
  builder.Add(x.data() + (offset + picks.origin) * item_size, x.dtype(), picked_strides);
  builder.Add(indices.data(), DType::kInt64, index_strides);
  builder.Finish();
  Submit(kernel, task, written);
}

template <class Plain>
void ScatterFrom(const Selection& to, const Plain& from) {
  const int64_t size = CountElements(to.shape);
  if (size == 0) return;
  const Array& indices = to.picks.indices;
  if (to.x.MayOverlap(indices))
    return Run(&Backend::scatter, to.x, to, CopyOf(indices), from, size);
  Run(&Backend::scatter, to.x, to, indices, from, size);
}

}  // namespace

void Gather(const Array& to, const Selection& from) {
  if (to.size() == 0) return;
  const Array& indices = from.picks.indices;
  if (to.dtype() == from.x.dtype() && !to.MayOverlap(from.x) && !to.MayOverlap(indices)) {
    return Run(&Backend::gather, to, from, indices, to, to.size());
  }
  const Array staged(to.shape(), from.x.dtype(), to.device());
  Gather(staged, from);
  Copy(to, staged);
}

void Scatter(const Selection& to, const Array& from) {
  const Array& x = to.x;
  const bool is_ready = from.dtype() == x.dtype() && from.device() == x.device();
  if (is_ready && !x.MayOverlap(from)) return ScatterFrom(to, from);
  ScatterFrom(to, CopyOf(from, x.dtype(), x.device()));
}

void Scatter(const Selection& to, const Element& value) { ScatterFrom(to, value); }

void ScatterAdd(const Selection& to, const Array& from) {
  if (from.dtype() != to.x.dtype())
    return ScatterAdd(to, CopyOf(from, to.x.dtype(), from.device()));
  const int64_t size = CountElements(to.shape);
  if (size > 0) Run(&Backend::scatter, to.x, to, to.picks.indices, from, size, true);
}

}  // namespace ndforge
