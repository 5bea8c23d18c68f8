#include "mxnet/views.h"

#include "base/error.h"
#include "core/views.h"
#include "mxnet/modes.h"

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
  return row.ndim() > 0 || modes.has_numpy_shapes() ? row : row.View({1}, {1});
}

Dims ResolveCodes(const Dims& shape, Dims codes, bool reverse) {
  Dims sizes = shape;
  const Dims given = codes;
  if (reverse) std::ranges::reverse(sizes);
  if (reverse) std::ranges::reverse(codes);
  int next = 0;
  const auto take = [&] {
    if (next >= sizes.size()) {
      Fail(NDF_OUT_OF_RANGE, "the codes {} need axis {}, which shape {} lacks", given, next, shape);
    }
    return sizes[next++];
  };
  Dims result;
  for (int i = 0; i < codes.size(); ++i) {
    if (codes[i] == 0) {
      result.push_back(take());
    } else if (codes[i] == -2) {
      while (next < sizes.size()) result.push_back(take());
    } else if (codes[i] == -3) {
      const int64_t first = take();
      result.push_back(first * take());
    } else if (codes[i] == -4) {
      if (i + 2 >= codes.size()) Refuse("the -4 in {} needs two sizes after it", given);
      for (const int64_t size : ResolveShape({codes[i + 1], codes[i + 2]}, take()))
        result.push_back(size);
      i += 2;
    } else {
      result.push_back(codes[i]);
      ++next;
    }
  }
  if (reverse) std::ranges::reverse(result);
  return std::ranges::count(result, -1) > 0 ? ResolveShape(result, CountElements(shape)) : result;
}

Array Reshape(const Array& x, const Dims& codes, bool reverse) {
  const Dims shape = ResolveCodes(x.shape(), codes, reverse);
  if (CountElements(shape) > x.size()) ResolveShape(shape, x.size());
  if (!x.is_contiguous()) {
    Refuse("only a contiguous array can be reshaped in place, but this has shape {} and strides {}",
           x.shape(), x.strides());
  }
  return x.View(shape, RowMajorStrides(shape));
}

}  // namespace ndforge::mxnet
