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
            .total_dtype = total,
            .is_ordered = kFloatTypes.Has(dtype) && scalar::kIsOrdered<R, double>};
  }

  int index;
  int merger;
  DType dtype;
  DType total_dtype;
  bool is_ordered;  // Whether it rounds, so that it must follow backend/pairwise.h.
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

// Writes softmax or its logarithm to `out`, if the device can do that in one step. Says if it did.
bool SoftmaxInOneStep(const Array& x, AxisSet axes, bool takes_log, const Array& out);

// Scans x into `out`, which is real and has the same shape, accumulating in float64 or int64.
// Products of floats are serial, since that of a later run might overflow where the whole does not.
void Scan(int scan, DType dtype, const Array& x, int axis, const Array& out,
          bool is_serial = false);

}  // namespace ndforge
