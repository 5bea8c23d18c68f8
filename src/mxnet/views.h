// Views with MXNet's conventions.
#pragma once

#include <cstdint>

#include "core/array.h"

namespace ndforge::mxnet {

// Rows [begin, end). Unlike a Python slice, ends outside the axis are an error.
Array SliceRows(const Array& x, int64_t begin, int64_t end);

// One row. That of a 1-d array has shape (1,).
Array RowAt(const Array& x, int64_t index);

// In `codes`, 0 copies a size and -1 takes the rest. The result may have fewer elements than x.
Array Reshape(const Array& x, const Dims& codes);

}  // namespace ndforge::mxnet
