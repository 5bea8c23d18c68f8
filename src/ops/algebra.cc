#include "ops/algebra.h"

#include "launch/reduce.h"
#include "ops/math/elementwise.h"

namespace ndforge {

using namespace scalar;

namespace {

// A formula, with the gradient of the op that has this name.
template <class F, class... Terms>
Array AsOp(const char* name, const Terms&... terms) {
  return Recorded([&](Tape& tape) { DifferentiateAs(name, tape, terms...); },
                  [&] { return Evaluate<F>(terms...); });
}

// For a copy or a sum, whose gradient is the result's, converted or stretched.
template <class Run>
Array PassingThrough(const Array& x, const Run& run) {
  return Recorded([&](Tape& tape) { tape.PassTo(x); }, run);
}

}  // namespace

Array Evaluate(const Formula& formula, Operands operands, bool gives_bool) {
  const DType dtype = CommonInexactDType(operands);
  return Computed([&](Output& out) {
    Apply(formula, kFloatTypes, {dtype, gives_bool ? DType::kBool : dtype}, operands, out);
  });
}

Array Abs(const Array& x) { return AsOp<AbsFn>("math.abs", x); }
Array Cos(const Array& x) { return AsOp<CosFn>("math.cos", x); }
Array Cosh(const Array& x) { return AsOp<CoshFn>("math.cosh", x); }
Array Digamma(const Array& x) { return AsOp<DigammaFn>("math.digamma", x); }
Array Erf(const Array& x) { return AsOp<ErfFn>("math.erf", x); }
Array Exp(const Array& x) { return AsOp<ExpFn>("math.exp", x); }
Array Gamma(const Array& x) { return AsOp<GammaFn>("math.gamma", x); }
Array Log(const Array& x) { return AsOp<LogFn>("math.log", x); }
Array Rsqrt(const Array& x) { return AsOp<RsqrtFn>("math.rsqrt", x); }
Array Sigmoid(const Array& x) { return AsOp<SigmoidFn>("math.sigmoid", x); }
Array Sign(const Array& x) { return AsOp<SignFn>("math.sign", x); }
Array Sin(const Array& x) { return AsOp<SinFn>("math.sin", x); }
Array Sinh(const Array& x) { return AsOp<SinhFn>("math.sinh", x); }
Array Hypot(const Term& a, const Term& b) { return AsOp<HypotFn>("math.hypot", a, b); }
Array Pow(const Term& a, const Term& b) { return AsOp<PowFn>("math.pow", a, b); }

Array operator+(const Term& a, const Term& b) {
  const auto differentiate = [&](Tape& tape) {
    tape.PassTo(a);
    tape.PassTo(b);
  };
  return Recorded(differentiate, [&] { return Evaluate<AddFn>(a, b); });
}

Array operator-(const Term& a, const Term& b) {
  const auto differentiate = [&](Tape& tape) {
    tape.PassTo(a);
    tape.Pull(b, [](Grad g) { return -g; });
  };
  return Recorded(differentiate, [&] { return Evaluate<SubtractFn>(a, b); });
}

Array operator*(const Term& a, const Term& b) { return AsOp<MultiplyFn>("math.multiply", a, b); }
Array operator/(const Term& a, const Term& b) { return AsOp<DivideFn>("math.divide", a, b); }
Array operator-(const Array& x) { return AsOp<NegativeFn>("math.negative", x); }

Array IsEqual(const Term& a, const Term& b) {
  return Evaluate(Elementwise(EqualFn()), {a, b}, true);
}
Array IsLess(const Term& a, const Term& b) { return Evaluate(Elementwise(LessFn()), {a, b}, true); }

Array Where(const Term& condition, const Term& yes, const Term& no) {
  const auto run = [&](Output& out) {
    const DType dtype = CommonDType({yes, no});
    const bool has_same_dtype = condition.array != nullptr && condition.array->dtype() == dtype;
    has_same_dtype ? Apply(WhereFn(), dtype, {condition, yes, no}, out)
                   : Where(condition, yes, no, out);
  };
  return Recorded([&](Tape& tape) { WhereGradient(tape, condition, yes, no); },
                  [&] { return Computed(run); });
}

Array Masked(const Array& mask, const Array& x) {
  const auto differentiate = [&](Tape& tape) {
    tape.Pull(mask, [](Grad g, Value other) { return Masked(g, other); }, x);
    tape.Pull(x, [](Grad g, Value other) { return Masked(other, g); }, mask);
  };
  return Recorded(differentiate, [&] {
    const DType dtype = ComputeType(CommonInexactDType({mask, x}));
    return Computed([&](Output& out) { Apply(MaskedProductFn(), dtype, {mask, x}, out); });
  });
}

Array Zeros(const Dims& shape, DType dtype, Device device) {
  Array zeros(shape, dtype, device);
  Fill(zeros, Scalar(false).As(dtype));
  return zeros;
}

Array ZeroGradient(const Array& grad) { return Zeros({}, grad.dtype(), grad.device()); }

Array Reshape(const Array& x, const Dims& shape) {
  return Recorded([&](Tape& tape) { ReshapeGradient(tape, x); },
                  [&] { return Reshaped(x, shape); });
}

void ReshapeGradient(Tape& tape, const Array& x) {
  tape.Pull(x, [original = x.shape()](Grad g) { return Reshape(g, original); });
}

Array AsDType(const Array& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  const auto run = [&](Output& out) {
    Copy(out.PrepareOrCast(x.shape(), dtype, x.device(), &x), x);
  };
  return PassingThrough(x, [&] { return Computed(run); });
}

Array AsArray(const ArrayOrScalar& x, DType dtype, const Array& neighbour) {
  if (x.array != nullptr) return AsDType(*x.array, dtype);
  Array number({}, dtype, neighbour.device());
  Fill(number, x.scalar.As(dtype));
  return number;
}

Array SumOver(const Array& x, AxisSet axes) {
  return PassingThrough(x, [&] {
    return AsDType(Reduce(Reduction::Of<SumReduction>(x.dtype()), x, axes), x.dtype());
  });
}

Array MeanOver(const Array& x, AxisSet axes) {
  const Scalar count(CountOver(x.shape(), axes));
  const auto differentiate = [&](Tape& tape) {
    tape.Pull(x, [count](Grad g) { return g / count; });
  };
  return Recorded(differentiate, [&] {
    const Array sums = Reduce(Reduction::Of<SumReduction>(x.dtype()), x, axes);
    Array means(sums.shape(), x.dtype(), x.device());
    Map(DivideFn(), sums.dtype(), means, {sums, count});
    return means;
  });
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
