// MXNet's views, which work along axis 0 or on contiguous arrays.
#pragma once

#include <cstdint>

#include "core/array.h"

namespace ndforge::mxnet {

// Fails unless the range lies within the axis.
Array SliceRows(const Array& x, int64_t begin, int64_t end);

// A 1-d array gives shape (1,), or () in the mode of NumPy's shapes.
Array RowAt(const Array& x, int64_t index);

// Replaces MXNet's codes: 0 copies a size, -1 is inferred, -2 copies the rest, -3 merges two sizes,
// and -4 splits one into the next two values.
Dims ResolveCodes(const Dims& shape, Dims codes, bool reverse);

// The result may have fewer elements than x.
Array Reshape(const Array& x, const Dims& codes, bool reverse = false);

}  // namespace ndforge::mxnet
