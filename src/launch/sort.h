// Puts the lines along an axis in order.
#pragma once

#include <cstdint>

#include "core/array.h"
#include "launch/pick.h"

namespace ndforge {

// Equal elements keep their order, in either direction, and NaN is the greatest.
struct Ordering {
  int axis;
  int64_t count;  // How many to keep of each line, from 0 to its length.
  bool is_descending;
};

// x is real. `out` has its shape, but for `count` along the axis, and may have any layout and dtype
// and overlap x.
void SortValues(const Array& x, const Ordering& ordering, const Array& out);
void SortPositions(const Array& x, const Ordering& ordering, const Array& out);

// Calls use(selection) with the elements of x at positions along an axis: row-major int64, as
// SortPositions() gives them.
template <class Use>
void AtPositions(const Array& x, const Array& positions, int axis, const Use& use) {
  Dims strides = x.strides();
  strides[axis] = 0;
  const Picks picks{.indices = positions,
                    .size = x.shape()[axis],
                    .stride = x.strides()[axis],
                    .may_repeat = false};
  use({x, positions.shape(), strides, 0, picks, 0});
}

}  // namespace ndforge
