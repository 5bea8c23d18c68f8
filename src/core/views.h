// Views: arrays that share their source's memory.
#pragma once

#include <cstdint>
#include <optional>

#include "base/arithmetic.h"
#include "core/array.h"

namespace ndforge {

// Python's slice: ends count from the back if negative, and are clipped to the axis.
struct Slice {
  std::optional<int64_t> start;
  std::optional<int64_t> stop;
  int64_t step = 1;
};

// What a slice selects from an axis. A step that is never taken is 1.
struct SliceRange {
  int64_t start;
  int64_t count;
  int64_t step;
};

SliceRange ResolveSlice(const Slice& slice, int64_t size);

[[noreturn]] void RefuseIndex(Int128 index, int axis, int64_t size);

// Maps an index that may count from the back into [0, size). `axis` is for the error.
int64_t NormalizeIndex(int64_t index, int axis, int64_t size);

Array SliceAxis(const Array& x, int axis, const Slice& slice);

// Drops `axis`, keeping the elements at `index`, which may count from the back.
Array SelectAt(const Array& x, int axis, int64_t index);

Array PermuteDims(const Array& x, const Dims& axes);

Array SwapAxes(const Array& x, int axis1, int axis2);

inline Array Transposed(const Array& x) { return SwapAxes(x, x.ndim() - 2, x.ndim() - 1); }

// Adds an axis of size one, which becomes `axis` of the result.
Array InsertAxis(const Array& x, int axis);

// Replaces two different axes by a last one that runs along both. A positive `offset` starts it
// further along the second.
Array Diagonal(const Array& x, int64_t offset, int axis1 = 0, int axis2 = 1);

// Replaces a -1 in `shape` so that it has `size` elements, and fails unless it then does.
Dims ResolveShape(Dims shape, int64_t size);

// Nothing if x's strides cannot express the new shape, which must have as many elements.
std::optional<Array> ReshapeView(const Array& x, const Dims& shape);

// Stretches axes of size one, and adds leading ones. Fails unless BroadcastsTo().
Array BroadcastTo(const Array& x, const Dims& shape);

// The shape with size one along each axis that a broadcast has stretched.
inline Dims WithoutRepeats(Dims shape, const Dims& strides) {
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (strides[axis] == 0 && shape[axis] > 1) shape[axis] = 1;
  }
  return shape;
}

// Whether NumPy's rules stretch `shape` to `target`.
bool BroadcastsTo(const Dims& shape, const Dims& target);

// Ignores axes of size one, whose strides are never taken.
inline bool HasStrides(const Array& x, const Dims& strides) {
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (x.shape()[axis] > 1 && x.strides()[axis] != strides[axis]) return false;
  }
  return true;
}

// Complex elements as pairs of real ones, along a new last axis.
Array AsPairs(const Array& x);

}  // namespace ndforge
