// What reduction ops share.
#pragma once

#include <optional>

#include "launch/reduce.h"
#include "ops/math/elementwise.h"

namespace ndforge {

// No axes means all of them.
inline AxisSet AxesOf(const std::optional<Dims>& axes, int ndim) {
  return axes ? NormalizeAxes(*axes, ndim) : AllAxes(ndim);
}

Dims AxisList(AxisSet axes);

// The number of elements behind each result of a reduction.
int64_t CountOver(const Dims& shape, AxisSet axes);

// The shape with size one along `axes`.
Dims KeptShape(Dims shape, AxisSet axes);

// These keep the reduced axes, with size one.
inline Array SumOver(const Array& x, AxisSet axes) { return nd::Sum(x, AxisList(axes), true); }
inline Array MeanOver(const Array& x, AxisSet axes) { return nd::Mean(x, AxisList(axes), true); }

// The dtype of a sum or product.
inline DType TotalDType(DType x, std::optional<DType> wanted, DTypeSet accepted) {
  RequireDType(x, accepted | kBoolType, "x");
  if (wanted) {
    RequireDType(*wanted, kComplexTypes.Has(x) ? kComplexTypes : accepted, "the result");
    return *wanted;
  }
  if (kInexactTypes.Has(x)) return x;
  return kUnsignedTypes.Has(x) ? DType::kUInt64 : DType::kInt64;
}

inline constexpr const char* kTotalDTypeDoc =
    "The result's dtype. By default that of `x`, or for integers and bool a 64-bit one.";

// An array, and which of its axes to reduce.
class Lines {
 public:
  // No axes means all of them.
  Lines(const Array& x, const std::optional<Dims>& axes, bool keepdims);

  const Array& x() const { return x_; }
  AxisSet axes() const { return axes_; }

  // The number of elements behind each result.
  int64_t length() const { return length_; }

  // Fails if there are no elements to choose from.
  void RequireElements() const;

  // Makes or checks `out`, and views it with the reduced axes kept, as Reduce() leaves them.
  Array Prepare(DType dtype, Output& out) const;

  // Gives `totals`, from Reduce(), as a result of that dtype.
  void Deliver(const Array& totals, DType dtype, Output& out) const;

 private:
  // Leaves out the reduced axes, unless they are to be kept.
  Dims Squeezed(const Dims& per_axis) const;

  const Array& x_;
  AxisSet axes_;
  bool keepdims_;
  Dims kept_shape_;
  int64_t length_ = 1;
};

// The reduction that finds the greatest or least element of an array of this real dtype.
Reduction ExtremeOf(DType dtype, bool greatest);

// Shares each line's gradient equally among its greatest or least elements.
Array AmongExtremes(Grad grad, AxisSet axes, const Array& x, bool greatest);

// exp(x). What is masked out later gets the gradient 0, even if it is NaN.
Array Probabilities(const Array& log_probabilities);

Array LogSoftmaxGradient(Grad grad, Value result, AxisSet axes);

// For each element, the product of those before it along the axis. It divides by nothing, so its
// derivatives hold where a factor is 0.
Array ProductsBefore(const Array& x, int axis);

struct ReductionCall : Call {
  const Array* x = nullptr;
  std::optional<Dims> axis;
  bool keepdims = false;

  // Fails unless x has one of these dtypes.
  Lines LinesOf(DTypeSet dtypes) const {
    RequireDType(x->dtype(), dtypes, "x");
    return {*x, axis, keepdims};
  }

  // As Tape::SetBackward() for x, with gradient(grad, axes, needs...). The gradient is at least
  // float32, and has the reduced axes back, with size one.
  template <class Gradient, class... Needs>
  void SetBackward(Tape& tape, const Gradient& gradient, const Needs&... needs) const {
    const auto with_axes = [gradient, named = axis, shape = x->shape()](Grad grad,
                                                                        const auto&... values) {
      const AxisSet axes = AxesOf(named, shape.size());
      return gradient(nd::Reshape(AtLeastFloat32(grad), KeptShape(shape, axes)), axes,
                      AtLeastFloat32(values)...);
    };
    tape.SetBackward(*x, with_axes, needs...);
  }
};

// A call of a reduction, for its function in ops.h.
template <class T>
T ReductionOf(const Array& x, const decltype(T::axis)& axis, bool keepdims) {
  T call;
  call.x = &x;
  call.axis = axis;
  call.keepdims = keepdims;
  return call;
}

inline constexpr const char* kKeepdimsDoc = "Whether the reduced axes stay, with size one.";

template <class T>
void OverAxes(OpBuilder<T>& op) {
  op.Required("x", &T::x, "The values.")
      .Optional("axis", &T::axis, "The axis or axes to reduce. By default all of them.")
      .Optional("keepdims", &T::keepdims, kKeepdimsDoc);
}

}  // namespace ndforge
