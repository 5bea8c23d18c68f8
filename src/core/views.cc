#include "core/views.h"

#include <algorithm>
#include <utility>

#include "base/arithmetic.h"
#include "base/error.h"

namespace ndforge {

Array SliceAxis(const Array& x, int axis, const Slice& slice) {
  if (slice.step == 0) Refuse("a slice's step cannot be 0");
  const int64_t size = x.shape()[axis];
  // A longer step selects the same single element, and could overflow the stride.
  const int64_t step = std::clamp(slice.step, -size - 1, size + 1);
  const int64_t lowest = step > 0 ? 0 : -1;
  const int64_t highest = lowest + size;
  const auto clip = [&](std::optional<int64_t> end, int64_t if_absent) {
    return end ? std::clamp(*end < 0 ? *end + size : *end, lowest, highest) : if_absent;
  };
  const int64_t start = clip(slice.start, step > 0 ? lowest : highest);
  const int64_t stop = clip(slice.stop, step > 0 ? highest : lowest);

  Dims shape = x.shape();
  Dims strides = x.strides();
  shape[axis] =
      DivideUp(std::max<int64_t>(step > 0 ? stop - start : start - stop, 0), std::abs(step));
  if (shape[axis] > 1) strides[axis] *= step;
  return x.View(shape, strides, shape[axis] > 0 ? start * x.strides()[axis] : 0);
}

Array SelectAt(const Array& x, int axis, int64_t index) {
  const int64_t size = x.shape()[axis];
  if (index < -size || index >= size) {
    Fail(NDF_OUT_OF_RANGE, "index {} is out of range for axis {} of size {}", index, axis, size);
  }
  Dims shape = x.shape();
  Dims strides = x.strides();
  shape.erase(axis);
  strides.erase(axis);
  return x.View(shape, strides, (index < 0 ? index + size : index) * x.strides()[axis]);
}

Array PermuteDims(const Array& x, const Dims& axes) {
  Dims shape;
  Dims strides;
  AxisSet seen;
  for (const int64_t given : axes) {
    const int axis = NormalizeAxis(given, x.ndim());
    seen.set(axis);
    shape.push_back(x.shape()[axis]);
    strides.push_back(x.strides()[axis]);
  }
  if (axes.size() != x.ndim() || std::cmp_not_equal(seen.count(), x.ndim())) {
    Refuse("axes {} must name each axis of shape {} once", axes, x.shape());
  }
  return x.View(shape, strides);
}

Dims ResolveShape(Dims shape, int64_t size) {
  const Dims given = shape;
  if (std::ranges::count(shape, -1) > 1) Refuse("shape {} has more than one -1", given);
  if (auto* unknown = std::ranges::find(shape, -1); unknown != shape.end()) {
    *unknown = 1;
    const int64_t rest = CountElements(shape);
    if (rest == 0) Refuse("the -1 in shape {} could be any size", given);
    *unknown = size / rest;
  }
  if (CountElements(shape) != size) Refuse("cannot put {} elements into shape {}", size, given);
  return shape;
}

std::optional<Array> ReshapeView(const Array& x, const Dims& shape) {
  Dims strides = RowMajorStrides(shape);
  if (x.is_contiguous()) return x.View(shape, strides);

  // From the last axis, carve new axes out of runs of old axes that are evenly spaced.
  int old_axis = x.ndim() - 1;
  int64_t run_size = 1;
  int64_t run_stride = 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    for (; run_size % shape[axis] != 0; --old_axis) {
      if (x.shape()[old_axis] == 1) continue;
      if (run_size == 1) run_stride = x.strides()[old_axis];
      if (x.strides()[old_axis] != run_stride * run_size) return std::nullopt;
      run_size *= x.shape()[old_axis];
    }
    strides[axis] = run_stride;
    run_stride *= shape[axis];
    run_size /= shape[axis];
  }
  return x.View(shape, strides);
}

Array BroadcastTo(const Array& x, const Dims& shape) {
  if (!BroadcastsTo(x.shape(), shape))
    Refuse("shape {} does not broadcast to {}", x.shape(), shape);
  Dims strides = Dims::Filled(shape.size(), 0);
  const int extra = shape.size() - x.ndim();
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (x.shape()[axis] == shape[axis + extra]) strides[axis + extra] = x.strides()[axis];
  }
  return x.View(shape, strides);
}

bool BroadcastsTo(const Dims& shape, const Dims& target) {
  const int extra = target.size() - shape.size();
  if (extra < 0) return false;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1 && shape[axis] != target[axis + extra]) return false;
  }
  return true;
}

}  // namespace ndforge
