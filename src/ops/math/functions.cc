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
  Multiply(Only(operands), Only(operands), out);
}

void Reciprocal(Operands operands, Output& out) {
  OnFloats<DivideFn>({Scalar(1.0), Only(operands)}, out);
}

constexpr UnaryGradient kPassedOn = FromGradAlone([](Grad g, Value) { return g; });
constexpr UnaryGradient kStepwise = FromGradAlone([](Grad g, Value) { return ZeroGradient(g); });

Array AsinGradient(Grad g, Value x) { return g * Rsqrt((1.0 - x) * (1.0 + x)); }

// As in PyTorch, it still depends on the input, with a slope of 0.
Array ReluGradient(Grad g, Value y) {
  return Fused([&] { return Where(y, g, 0.0); }, [&] { return Masked(Sign(y), g); });
}

Array GeluGradient(Grad g, Value x) {
  const Array t = x * (std::numbers::sqrt2 / 2);
  const Array density = Exp(-t * t) * std::numbers::inv_sqrtpi;
  return g * (0.5 + 0.5 * Erf(t) + t * density);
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
  AddUnary(ops, "math.exp", OnFloats<ExpFn>, "e to the power `x`.",
           FromResult([](Grad g, Value y) { return g * y; }));
  AddUnary(ops, "math.expm1", OnFloats<Expm1Fn>, "`exp(x) - 1`, accurate near 0.",
           FromInput([](Grad g, Value x) { return g * Exp(x); }));
  AddUnary(ops, "math.log", OnFloats<LogFn>, "The natural logarithm.",
           FromInput([](Grad g, Value x) { return g / x; }));
  AddUnary(ops, "math.log1p", OnFloats<Log1pFn>, "`log(1 + x)`, accurate near 0.",
           FromInput([](Grad g, Value x) { return g / (1.0 + x); }));
  AddUnary(ops, "math.log2", OnFloats<Log2Fn>, "The logarithm to base 2.",
           FromInput([](Grad g, Value x) { return g / (x * std::numbers::ln2); }));
  AddUnary(ops, "math.sin", OnFloats<SinFn>, "The sine of an angle in radians.",
           FromInput([](Grad g, Value x) { return g * Cos(x); }));
  AddUnary(ops, "math.cos", OnFloats<CosFn>, "The cosine of an angle in radians.",
           FromInput([](Grad g, Value x) { return -g * Sin(x); }));
  AddUnary(ops, "math.tan", OnFloats<TanFn>, "The tangent of an angle in radians.",
           FromResult([](Grad g, Value y) { return g * (1.0 + y * y); }));
  AddUnary(ops, "math.asin", OnFloats<AsinFn>, "The inverse sine, in radians.",
           FromInput(AsinGradient));
  AddUnary(ops, "math.acos", OnFloats<AcosFn>, "The inverse cosine, in radians.",
           FromInput([](Grad g, Value x) { return -AsinGradient(g, x); }));
  AddUnary(ops, "math.atan", OnFloats<AtanFn>, "The inverse tangent, in radians.",
           FromInput([](Grad g, Value x) { return g / (1.0 + x * x); }));
  AddUnary(ops, "math.sinh", OnFloats<SinhFn>, "The hyperbolic sine.",
           FromInput([](Grad g, Value x) { return g * Cosh(x); }));
  AddUnary(ops, "math.cosh", OnFloats<CoshFn>, "The hyperbolic cosine.",
           FromInput([](Grad g, Value x) { return g * Sinh(x); }));
  AddUnary(ops, "math.tanh", OnFloats<TanhFn>, "The hyperbolic tangent.",
           FromResult([](Grad g, Value y) { return g * (1.0 - y * y); }));
  AddUnary(ops, "math.erf", OnFloats<ErfFn>, "The error function.", FromInput([](Grad g, Value x) {
             return g * (2 * std::numbers::inv_sqrtpi) * Exp(-x * x);
           }));
  AddUnary(ops, "math.sqrt", OnFloats<SqrtFn>, "The square root.",
           FromResult([](Grad g, Value y) { return g / (2.0 * y); }));
  AddUnary(ops, "math.rsqrt", OnFloats<RsqrtFn>, "`1 / sqrt(x)`.",
           FromResult([](Grad g, Value y) { return g * -0.5 * y * y * y; }));
  AddUnary(ops, "math.reciprocal", Reciprocal, "`1 / x`. Integers give float32.",
           FromResult([](Grad g, Value y) { return -g * y * y; }));
  AddUnary(ops, "math.square", Square, "`x * x`.",
           FromInput([](Grad g, Value x) { return g * (x + x); }));
  AddUnary(ops, "math.negative", OnCommonType<NegativeFn>, "`-x`. Integers wrap.",
           FromGradAlone([](Grad g, Value) { return -g; }));
  AddUnary(ops, "math.sign", OnCommonType<SignFn>, "-1, 0 or 1, as `x` is below, at or above 0.",
           kStepwise);
  AddUnary(ops, "math.abs", UnlessUnchanged<AbsFn, kUnsignedTypes | kBoolType>,
           "The absolute value. That of a complex number is real.",
           FromInput([](Grad g, Value x) { return g * Sign(x); }));
  AddUnary(ops, "math.conj", UnlessUnchanged<ConjugateFn, kRealTypes>, "The complex conjugate.",
           kPassedOn);

  AddUnary(ops, "math.ceil", kRounds<CeilFn>, "Rounds up to a whole number.", kStepwise);
  AddUnary(ops, "math.floor", kRounds<FloorFn>, "Rounds down to a whole number.", kStepwise);
  AddUnary(ops, "math.round", kRounds<RoundFn>,
           "Rounds to the nearest whole number, and ties to even.", kStepwise);
  AddUnary(ops, "math.trunc", kRounds<TruncFn>, "Rounds toward zero.", kStepwise);
  AddUnary(ops, "math.frac", OnFloats<FracFn>, "`x - trunc(x)`.", kPassedOn);

  AddUnary(ops, "math.sigmoid", OnFloats<SigmoidFn>, "`1 / (1 + exp(-x))`.",
           FromResult([](Grad g, Value y) { return g * y * (1.0 - y); }));
  AddUnary(ops, "math.relu", UnlessUnchanged<ReluFn, kUnsignedTypes>, "`maximum(x, 0)`.",
           FromResult(ReluGradient));
  AddUnary(ops, "math.gelu", OnFloats<GeluFn>,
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
