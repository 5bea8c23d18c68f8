// Runs reductions and scans on arrays of real dtypes.
#pragma once

#include "base/dims.h"
#include "core/array.h"
#include "kernels/formulas.h"

namespace ndforge {

// One of kernels/reduction-inl.h's, and the dtype that it reads.
struct Reduction {
  template <class R>
  static Reduction Of(DType dtype) {
    const DType total =
        ComputeType(dtype) == DType::kFloat32 ? kDTypeOf<typename R::template Total<float>> : dtype;
    return {.index = scalar::Reductions::kIndexOf<R>,
            .merger = scalar::Reductions::kIndexOf<typename R::Merger>,
            .dtype = dtype,
            .total_dtype = total};
  }

  int index;
  int merger;
  DType dtype;
  DType total_dtype;
};

// A new array in which `axes` have size one. Its dtype is the reduction's Total, or a wider one.
// `center`, if any, has that shape and exactly the Total dtype.
Array Reduce(const Reduction& reduction, const Array& x, AxisSet axes,
             const Array* center = nullptr);

// Where along `axis` the extreme first occurs, as int64. That axis, which is not empty, is left
// with size one.
Array Locate(const Reduction& extreme, const Array& x, int axis);

// Scans x into `out`, which is real and has the same shape, accumulating in float64 or int64.
void Scan(int scan, DType dtype, const Array& x, int axis, const Array& out);

}  // namespace ndforge
