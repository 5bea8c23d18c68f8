#pragma once

#include "core/array.h"

namespace ndforge {

// c = a @ b over the last two axes, computed in `dtype`, or in float32 if that has 16 bits. The
// caller has checked that all are on one device, that c is writable, that the matrices fit, and
// that the other axes broadcast to c's. The arrays may have any dtypes and strides, and may
// overlap.
void MultiplyMatrices(const Array& c, const Array& a, const Array& b, DType dtype);

}  // namespace ndforge
