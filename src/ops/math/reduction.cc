#include "ops/math/reduction.h"

#include <utility>

#include "launch/copy.h"

namespace ndforge {

Dims AxisList(AxisSet axes) {
  Dims list;
  for (int axis = 0; (axes >> axis).any(); ++axis) {
    if (axes[axis]) list.push_back(axis);
  }
  return list;
}

int64_t CountOver(const Dims& shape, AxisSet axes) {
  int64_t count = 1;
  for (int axis = 0; axis < shape.size(); ++axis) count *= axes[axis] ? shape[axis] : 1;
  return count;
}

Dims KeptShape(Dims shape, AxisSet axes) {
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (axes[axis]) shape[axis] = 1;
  }
  return shape;
}

Lines::Lines(const Array& x, const std::optional<Dims>& axes, bool keepdims)
    : x_(x), axes_(AxesOf(axes, x.ndim())), keepdims_(keepdims), kept_shape_(x.shape()) {
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (axes_[axis]) length_ *= std::exchange(kept_shape_[axis], 1);
  }
}

void Lines::RequireElements() const {
  if (length_ == 0)
    Refuse("an axis to reduce is empty in shape {}, so there is nothing to choose", x_.shape());
}

Dims Lines::Squeezed(const Dims& per_axis) const {
  Dims squeezed;
  for (int axis = 0; axis < per_axis.size(); ++axis) {
    if (keepdims_ || !axes_[axis]) squeezed.push_back(per_axis[axis]);
  }
  return squeezed;
}

Array Lines::Prepare(DType dtype, Output& out) const {
  const Array& result = out.PrepareOrCast(Squeezed(kept_shape_), dtype, x_.device());
  Dims strides;
  for (int axis = 0, next = 0; axis < x_.ndim(); ++axis) {
    strides.push_back(keepdims_ || !axes_[axis] ? result.strides()[next++] : 0);
  }
  return result.View(kept_shape_, strides);
}

void Lines::Deliver(const Array& totals, DType dtype, Output& out) const {
  if (out.given() == nullptr && totals.dtype() == dtype) {
    return out.Set(totals.View(Squeezed(totals.shape()), Squeezed(totals.strides())));
  }
  const Array result = Prepare(dtype, out);
  // A narrow integer wraps before it goes into a wider `out`.
  const bool wraps =
      result.dtype() != dtype && totals.dtype() != dtype && !kInexactTypes.Has(dtype);
  Copy(result, wraps ? CopyOf(totals, dtype, totals.device()) : totals);
}

}  // namespace ndforge
