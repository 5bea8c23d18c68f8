// Copies and fills. Their callers have checked that the target is writable and that shapes fit.
#pragma once

#include "core/array.h"
#include "core/scalar.h"

namespace ndforge {

// Broadcasts, converts and crosses devices as needed. The arrays may overlap.
void Copy(const Array& to, const Array& from);

// The element has the array's dtype.
void Fill(const Array& to, const Element& value);

// A new row-major array.
Array CopyOf(const Array& x, DType dtype, Device device);

inline Array CopyOf(const Array& x) { return CopyOf(x, x.dtype(), x.device()); }

// x itself if it is row-major and has this dtype and device, or else a copy that is and has.
Array Contiguous(const Array& x, DType dtype, Device device);

inline Array Contiguous(const Array& x) { return Contiguous(x, x.dtype(), x.device()); }

// Whether x must be copied first, since writing `out` in order could change what is yet to be read.
inline bool IsOverwrittenEarly(const Array& x, const Array& out) {
  return out.MayOverlap(x) && !out.IsSameView(x);
}

// A view if the strides allow, or else a copy. The shape has as many elements as x.
Array Reshaped(const Array& x, const Dims& shape);

inline Array Flattened(const Array& x) { return Reshaped(x, {x.size()}); }

// Views the caller's row-major host memory.
Array BorrowHost(const void* data, const Dims& shape, DType dtype);

}  // namespace ndforge
