#include "mxnet/views.h"

#include "base/error.h"
#include "core/views.h"

namespace ndforge::mxnet {

Array SliceRows(const Array& x, int64_t begin, int64_t end) {
  const int axis = NormalizeAxis(0, x.ndim());
  if (begin < 0 || begin > end || end > x.shape()[axis]) {
    Fail(NDF_OUT_OF_RANGE, "rows [{}, {}) are out of range for shape {}", begin, end, x.shape());
  }
  return SliceAxis(x, axis, {.start = begin, .stop = end});
}

Array RowAt(const Array& x, int64_t index) {
  const Array row = SelectAt(x, NormalizeAxis(0, x.ndim()), index);
  return row.ndim() > 0 ? row : row.View({1}, {1});
}

Array Reshape(const Array& x, const Dims& codes) {
  Dims shape = codes;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 0) shape[axis] = x.shape()[NormalizeAxis(axis, x.ndim())];
  }
  const bool has_unknown = std::ranges::count(shape, -1) > 0;
  if (has_unknown || CountElements(shape) > x.size()) shape = ResolveShape(shape, x.size());
  if (!x.is_contiguous()) {
    Refuse("only a contiguous array can be reshaped in place, but this has shape {} and strides {}",
           x.shape(), x.strides());
  }
  return x.View(shape, RowMajorStrides(shape));
}

}  // namespace ndforge::mxnet
