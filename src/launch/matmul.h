#pragma once

#include "core/array.h"

namespace ndforge {

// c = a @ b over the last two axes, computed in `dtype`, or in float32 if that has 16 bits. The
// caller has checked that all are on one device, that c is writable, that the matrices fit, and
// that the other axes broadcast to c's. The arrays may have any dtypes and strides, and may
// overlap.
//
// A `bias` is a vector that is added to each row. It needs float32 or float64, and an inner size
// above 0.
void MultiplyMatrices(const Array& c, const Array& a, const Array& b, DType dtype,
                      const Array* bias = nullptr);

}  // namespace ndforge
