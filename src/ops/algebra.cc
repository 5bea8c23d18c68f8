#include "ops/algebra.h"

#include "launch/reduce.h"
#include "ops/math/elementwise.h"

namespace ndforge {

using namespace scalar;

Array Evaluate(const Formula& formula, Operands operands, bool gives_bool) {
  const DType dtype = CommonInexactDType(operands);
  return Computed([&](Output& out) {
    Apply(formula, kFloatTypes, {dtype, gives_bool ? DType::kBool : dtype}, operands, out);
  });
}

Array operator+(const Term& a, const Term& b) { return Evaluate<AddFn>(a, b); }
Array operator-(const Term& a, const Term& b) { return Evaluate<SubtractFn>(a, b); }
Array operator*(const Term& a, const Term& b) { return Evaluate<MultiplyFn>(a, b); }
Array operator/(const Term& a, const Term& b) { return Evaluate<DivideFn>(a, b); }
Array operator-(const Array& x) { return Evaluate<NegativeFn>(x); }

Array IsEqual(const Term& a, const Term& b) {
  return Evaluate(Elementwise(EqualFn()), {a, b}, true);
}
Array IsLess(const Term& a, const Term& b) { return Evaluate(Elementwise(LessFn()), {a, b}, true); }

Array Choose(const Array& condition, const Term& yes, const Term& no) {
  const DType dtype = CommonDType({yes, no});
  return Computed([&](Output& out) {
    condition.dtype() == dtype ? Apply(WhereFn(), dtype, {condition, yes, no}, out)
                               : Where(condition, yes, no, out);
  });
}

Array Masked(const Array& mask, const Array& x) {
  const DType dtype = ComputeType(CommonInexactDType({mask, x}));
  return Computed([&](Output& out) { Apply(MaskedProductFn(), dtype, {mask, x}, out); });
}

Array Zeros(const Dims& shape, DType dtype, Device device) {
  Array zeros(shape, dtype, device);
  Fill(zeros, Scalar(false).As(dtype));
  return zeros;
}

Array ZeroGradient(const Array& grad) { return Zeros({}, grad.dtype(), grad.device()); }

Array AsDType(const Array& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  return Computed(
      [&](Output& out) { Copy(out.PrepareOrCast(x.shape(), dtype, x.device(), &x), x); });
}

Array AsArray(const ArrayOrScalar& x, DType dtype, const Array& neighbour) {
  if (x.array != nullptr) return AsDType(*x.array, dtype);
  Array number({}, dtype, neighbour.device());
  Fill(number, x.scalar.As(dtype));
  return number;
}

Array SumOver(const Array& x, AxisSet axes) {
  return AsDType(Reduce(Reduction::Of<SumReduction>(x.dtype()), x, axes), x.dtype());
}

Array MeanOver(const Array& x, AxisSet axes) {
  const Array sums = Reduce(Reduction::Of<SumReduction>(x.dtype()), x, axes);
  Array means(sums.shape(), x.dtype(), x.device());
  Map(DivideFn(), sums.dtype(), means, {sums, Scalar(CountOver(x.shape(), axes))});
  return means;
}

int64_t CountOver(const Dims& shape, AxisSet axes) {
  int64_t count = 1;
  for (int axis = 0; axis < shape.size(); ++axis) count *= axes[axis] ? shape[axis] : 1;
  return count;
}

Dims KeptShape(Dims shape, AxisSet axes) {
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (axes[axis]) shape[axis] = 1;
  }
  return shape;
}

}  // namespace ndforge
