// Runs reductions and scans on arrays of real dtypes.
#pragma once

#include <optional>

#include "base/dims.h"
#include "core/array.h"
#include "kernels/formulas.h"

namespace ndforge {

inline AxisSet AllAxes(int ndim) { return (uint64_t{1} << ndim) - 1; }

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
  // What the caller will convert the totals to. A backend that can gives that instead.
  std::optional<DType> wanted_dtype = std::nullopt;
};

// A new array in which `axes` have size one. Its dtype is the reduction's Total, or a wider one.
// `center`, if any, has that shape and exactly the Total dtype.
Array Reduce(const Reduction& reduction, const Array& x, AxisSet axes,
             const Array* center = nullptr);

// Whether any element of a bool array is true, which waits for its device. None of a meta array is.
bool IsAnyTrue(const Array& mask);

// Where along `axis` the extreme first occurs, as int64. That axis, which is not empty, is left
// with size one.
Array Locate(const Reduction& extreme, const Array& x, int axis);

// The float64 sums of squared distances from the mean, shaped as by Reduce, if the device can find
// them in one pass over x.
std::optional<Array> SquaredDeviationsInOnePass(const Array& x, AxisSet axes);

// Writes softmax or its logarithm to `out`, if the device can do that in one step. Says if it did.
bool SoftmaxInOneStep(const Array& x, AxisSet axes, bool takes_log, const Array& out);

// Scans x into `out`, which is real and has the same shape, accumulating in float64 or int64.
void Scan(int scan, DType dtype, const Array& x, int axis, const Array& out);

}  // namespace ndforge
