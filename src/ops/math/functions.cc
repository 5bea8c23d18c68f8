// Elementwise functions of one array.

#include <numbers>

#include "ops/math/elementwise.h"
#include "ops/native_ops.h"

namespace ndforge {
namespace {

using namespace scalar;

const Array& Only(Operands operands) { return *operands.begin()->array; }

// For a formula that would change nothing in the `kUnchanged` dtypes.
template <class F, DTypeBits kUnchanged>
void UnlessUnchanged(Operands operands, Output& out) {
  const Array& x = Only(operands);
  if (DTypeSet(kUnchanged).Has(x.dtype())) return CopyThrough(x, out);
  RequireDType(x.dtype(), F::kTypes | kUnchanged, "x");
  Apply(F(), {x.dtype(), std::is_same_v<F, AbsFn> ? RealType(x.dtype()) : x.dtype()}, operands,
        out);
}

template <class F>
constexpr ElementwiseFunction kRounds = UnlessUnchanged<F, kIntegerTypes | kBoolType>;

void Square(Operands operands, Output& out) {
  RequireDType(Only(operands).dtype(), kNumberTypes, "x");
  OnCommonType<MultiplyFn>({Only(operands), Only(operands)}, out);
}

void Reciprocal(Operands operands, Output& out) {
  OnFloats<DivideFn>({Scalar(1.0), Only(operands)}, out);
}

constexpr UnaryGradient kPassedOn = FromGradAlone([](Grad g, Value) { return g; });
constexpr UnaryGradient kStepwise = FromGradAlone([](Grad g, Value) { return ZeroGradient(g); });

Array AsinGradient(Grad g, Value x) { return g * nd::Rsqrt((1.0 - x) * (1.0 + x)); }

// As in PyTorch, it still depends on the input, with a slope of 0.
Array ReluGradient(Grad g, Value y) {
  return Fused([&] { return nd::Where(y, g, 0.0); }, [&] { return Masked(nd::Sign(y), g); });
}

Array GeluGradient(Grad g, Value x) {
  const Array t = x * (std::numbers::sqrt2 / 2);
  const Array density = nd::Exp(-t * t) * std::numbers::inv_sqrtpi;
  return g * (0.5 + 0.5 * nd::Erf(t) + t * density);
}

template <int kWhich>
struct ComplexPart : Call {
  const Array* x = nullptr;

  void Run(Output& out) const override {
    if (kWhich == 0 && !kComplexTypes.Has(x->dtype())) return out.Set(*x);
    RequireDType(x->dtype(), kComplexTypes, "x");
    out.Set(x->Part(kWhich));
  }
};

}  // namespace

void RegisterFunctionOps(OpRegistry& ops) {
  nd::Exp = AddUnary(ops, "math.exp", OnFloats<ExpFn>, "e to the power `x`.",
                     FromResult([](Grad g, Value y) { return g * y; }));
  nd::Expm1 = AddUnary(ops, "math.expm1", OnFloats<Expm1Fn>, "`exp(x) - 1`, accurate near 0.",
                       FromInput([](Grad g, Value x) { return g * nd::Exp(x); }));
  nd::Log = AddUnary(ops, "math.log", OnFloats<LogFn>, "The natural logarithm.",
                     FromInput([](Grad g, Value x) { return g / x; }));
  nd::Log1p = AddUnary(ops, "math.log1p", OnFloats<Log1pFn>, "`log(1 + x)`, accurate near 0.",
                       FromInput([](Grad g, Value x) { return g / (1.0 + x); }));
  nd::Log2 = AddUnary(ops, "math.log2", OnFloats<Log2Fn>, "The logarithm to base 2.",
                      FromInput([](Grad g, Value x) { return g / (x * std::numbers::ln2); }));
  nd::Sin = AddUnary(ops, "math.sin", OnFloats<SinFn>, "The sine of an angle in radians.",
                     FromInput([](Grad g, Value x) { return g * nd::Cos(x); }));
  nd::Cos = AddUnary(ops, "math.cos", OnFloats<CosFn>, "The cosine of an angle in radians.",
                     FromInput([](Grad g, Value x) { return -g * nd::Sin(x); }));
  nd::Tan = AddUnary(ops, "math.tan", OnFloats<TanFn>, "The tangent of an angle in radians.",
                     FromResult([](Grad g, Value y) { return g * (1.0 + y * y); }));
  nd::Asin = AddUnary(ops, "math.asin", OnFloats<AsinFn>, "The inverse sine, in radians.",
                      FromInput(AsinGradient));
  nd::Acos = AddUnary(ops, "math.acos", OnFloats<AcosFn>, "The inverse cosine, in radians.",
                      FromInput([](Grad g, Value x) { return -AsinGradient(g, x); }));
  nd::Atan = AddUnary(ops, "math.atan", OnFloats<AtanFn>, "The inverse tangent, in radians.",
                      FromInput([](Grad g, Value x) { return g / (1.0 + x * x); }));
  nd::Sinh = AddUnary(ops, "math.sinh", OnFloats<SinhFn>, "The hyperbolic sine.",
                      FromInput([](Grad g, Value x) { return g * nd::Cosh(x); }));
  nd::Cosh = AddUnary(ops, "math.cosh", OnFloats<CoshFn>, "The hyperbolic cosine.",
                      FromInput([](Grad g, Value x) { return g * nd::Sinh(x); }));
  nd::Tanh = AddUnary(ops, "math.tanh", OnFloats<TanhFn>, "The hyperbolic tangent.",
                      FromResult([](Grad g, Value y) { return g * (1.0 - y * y); }));
  nd::Erf = AddUnary(ops, "math.erf", OnFloats<ErfFn>, "The error function.",
                     FromInput([](Grad g, Value x) {
                       return g * (2 * std::numbers::inv_sqrtpi) * nd::Exp(-x * x);
                     }));
  nd::Sqrt = AddUnary(ops, "math.sqrt", OnFloats<SqrtFn>, "The square root.",
                      FromResult([](Grad g, Value y) { return g / (2.0 * y); }));
  nd::Rsqrt = AddUnary(ops, "math.rsqrt", OnFloats<RsqrtFn>, "`1 / sqrt(x)`.",
                       FromResult([](Grad g, Value y) { return g * -0.5 * y * y * y; }));
  nd::Reciprocal = AddUnary(ops, "math.reciprocal", Reciprocal, "`1 / x`. Integers give float32.",
                            FromResult([](Grad g, Value y) { return -g * y * y; }));
  nd::Square = AddUnary(ops, "math.square", Square, "`x * x`.",
                        FromInput([](Grad g, Value x) { return g * (x + x); }));
  nd::Negative = AddUnary(ops, "math.negative", OnCommonType<NegativeFn>, "`-x`. Integers wrap.",
                          FromGradAlone([](Grad g, Value) { return -g; }));
  nd::Sign = AddUnary(ops, "math.sign", OnCommonType<SignFn>,
                      "-1, 0 or 1, as `x` is below, at or above 0.", kStepwise);
  nd::Abs = AddUnary(ops, "math.abs", UnlessUnchanged<AbsFn, kUnsignedTypes | kBoolType>,
                     "The absolute value. That of a complex number is real.",
                     FromInput([](Grad g, Value x) { return g * nd::Sign(x); }));
  AddUnary(ops, "math.conj", UnlessUnchanged<ConjugateFn, kRealTypes>, "The complex conjugate.",
           kPassedOn);

  nd::Ceil = AddUnary(ops, "math.ceil", kRounds<CeilFn>, "Rounds up to a whole number.", kStepwise);
  nd::Floor =
      AddUnary(ops, "math.floor", kRounds<FloorFn>, "Rounds down to a whole number.", kStepwise);
  nd::Round = AddUnary(ops, "math.round", kRounds<RoundFn>,
                       "Rounds to the nearest whole number, and ties to even.", kStepwise);
  nd::Trunc = AddUnary(ops, "math.trunc", kRounds<TruncFn>, "Rounds toward zero.", kStepwise);
  AddUnary(ops, "math.frac", OnFloats<FracFn>, "`x - trunc(x)`.", kPassedOn);

  nd::Sigmoid = AddUnary(ops, "math.sigmoid", OnFloats<SigmoidFn>, "`1 / (1 + exp(-x))`.",
                         FromResult([](Grad g, Value y) { return g * y * (1.0 - y); }));
  nd::Relu = AddUnary(ops, "math.relu", UnlessUnchanged<ReluFn, kUnsignedTypes>, "`maximum(x, 0)`.",
                      FromResult(ReluGradient));
  nd::Gelu = AddUnary(
      ops, "math.gelu", OnFloats<GeluFn>,
      "`x` times the standard normal distribution function of `x`: the exact form, not the "
      "one with tanh.",
      FromInput(GeluGradient));

  ops.Add<ComplexPart<0>>("math.real", "A view of the real parts.")
      .Required("x", &ComplexPart<0>::x, "An array of any dtype.")
      .Result(NDF_RESULT_NEW);
  ops.Add<ComplexPart<1>>("math.imag", "A view of the imaginary parts.")
      .Required("x", &ComplexPart<1>::x, "A complex array.")
      .Result(NDF_RESULT_NEW);
}

}  // namespace ndforge
