// Views: arrays that share their source's memory.
#pragma once

#include <cstdint>
#include <optional>

#include "core/array.h"

namespace ndforge {

// Python's slice: ends count from the back if negative, and are clipped to the axis.
struct Slice {
  std::optional<int64_t> start;
  std::optional<int64_t> stop;
  int64_t step = 1;
};

Array SliceAxis(const Array& x, int axis, const Slice& slice);

// Drops `axis`, keeping the elements at `index`, which may count from the back.
Array SelectAt(const Array& x, int axis, int64_t index);

Array PermuteDims(const Array& x, const Dims& axes);

// Replaces a -1 in `shape` so that it has `size` elements, and fails unless it then does.
Dims ResolveShape(Dims shape, int64_t size);

// Nothing if x's strides cannot express the new shape, which must have as many elements.
std::optional<Array> ReshapeView(const Array& x, const Dims& shape);

// Stretches axes of size one, and adds leading ones. Fails unless BroadcastsTo().
Array BroadcastTo(const Array& x, const Dims& shape);

// Whether NumPy's rules stretch `shape` to `target`.
bool BroadcastsTo(const Dims& shape, const Dims& target);

}  // namespace ndforge
