// Reads and writes the elements that index arrays pick.
#pragma once

#include <cstdint>

#include "core/array.h"
#include "core/scalar.h"

namespace ndforge {

// Checked indices into `size` evenly spaced places. Index i stands for origin + i * stride elements
// past the start of some array, after counting from the back if it is negative.
struct Picks {
  Array indices;  // Row-major int64.
  int64_t size;
  int64_t stride;
  int64_t origin = 0;
  bool may_repeat = true;
};

// Elements of x, in the shape that they are read or written in. Each lies where `strides` lead from
// `offset`, plus what its index stands for. The indices' own axes start at `first_axis`, and
// broadcast to the shape there.
struct Selection {
  const Array& x;
  const Dims& shape;
  const Dims& strides;
  int64_t offset;
  const Picks& picks;
  int first_axis;
};

// `to` is writable, and has the selection's shape and device. It may overlap anything.
void Gather(const Array& to, const Selection& from);

// x is writable. The values broadcast to the selection's shape, and may have any dtype and device,
// and overlap anything. Of those that go to one element, the last in row-major order stays.
void Scatter(const Selection& to, const Array& from);
void Scatter(const Selection& to, const Element& value);

// Adds instead, to a float32 or float64 x that overlaps nothing. It adds in row-major order.
void ScatterAdd(const Selection& to, const Array& from);

}  // namespace ndforge
