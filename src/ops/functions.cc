// Elementwise functions of one array.

#include "ops/elementwise.h"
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
  AddUnary(ops, "math.exp", OnFloats<ExpFn>, "e to the power `x`.");
  AddUnary(ops, "math.expm1", OnFloats<Expm1Fn>, "`exp(x) - 1`, accurate near 0.");
  AddUnary(ops, "math.log", OnFloats<LogFn>, "The natural logarithm.");
  AddUnary(ops, "math.log1p", OnFloats<Log1pFn>, "`log(1 + x)`, accurate near 0.");
  AddUnary(ops, "math.log2", OnFloats<Log2Fn>, "The logarithm to base 2.");
  AddUnary(ops, "math.sin", OnFloats<SinFn>, "The sine of an angle in radians.");
  AddUnary(ops, "math.cos", OnFloats<CosFn>, "The cosine of an angle in radians.");
  AddUnary(ops, "math.tan", OnFloats<TanFn>, "The tangent of an angle in radians.");
  AddUnary(ops, "math.asin", OnFloats<AsinFn>, "The inverse sine, in radians.");
  AddUnary(ops, "math.acos", OnFloats<AcosFn>, "The inverse cosine, in radians.");
  AddUnary(ops, "math.atan", OnFloats<AtanFn>, "The inverse tangent, in radians.");
  AddUnary(ops, "math.sinh", OnFloats<SinhFn>, "The hyperbolic sine.");
  AddUnary(ops, "math.cosh", OnFloats<CoshFn>, "The hyperbolic cosine.");
  AddUnary(ops, "math.tanh", OnFloats<TanhFn>, "The hyperbolic tangent.");
  AddUnary(ops, "math.erf", OnFloats<ErfFn>, "The error function.");
  AddUnary(ops, "math.sqrt", OnFloats<SqrtFn>, "The square root.");
  AddUnary(ops, "math.rsqrt", OnFloats<RsqrtFn>, "`1 / sqrt(x)`.");
  AddUnary(ops, "math.reciprocal", Reciprocal, "`1 / x`. Integers give float32.");
  AddUnary(ops, "math.square", Square, "`x * x`.");
  AddUnary(ops, "math.negative", OnCommonType<NegativeFn>, "`-x`. Integers wrap.");
  AddUnary(ops, "math.sign", OnCommonType<SignFn>, "-1, 0 or 1, as `x` is below, at or above 0.");
  AddUnary(ops, "math.abs", UnlessUnchanged<AbsFn, kUnsignedTypes | kBoolType>,
           "The absolute value. That of a complex number is real.");
  AddUnary(ops, "math.conj", UnlessUnchanged<ConjugateFn, kRealTypes>, "The complex conjugate.");

  AddUnary(ops, "math.ceil", kRounds<CeilFn>, "Rounds up to a whole number.");
  AddUnary(ops, "math.floor", kRounds<FloorFn>, "Rounds down to a whole number.");
  AddUnary(ops, "math.round", kRounds<RoundFn>,
           "Rounds to the nearest whole number, and ties to even.");
  AddUnary(ops, "math.trunc", kRounds<TruncFn>, "Rounds toward zero.");
  AddUnary(ops, "math.frac", OnFloats<FracFn>, "`x - trunc(x)`.");

  AddUnary(ops, "math.sigmoid", OnFloats<SigmoidFn>, "`1 / (1 + exp(-x))`.");
  AddUnary(ops, "math.relu", UnlessUnchanged<ReluFn, kUnsignedTypes>, "`maximum(x, 0)`.");
  AddUnary(ops, "math.gelu", OnFloats<GeluFn>,
           "`x` times the standard normal distribution function of `x`: the exact form, not the "
           "one with tanh.");

  ops.Add<ComplexPart<0>>("math.real", "A view of the real parts.")
      .Required("x", &ComplexPart<0>::x, "An array of any dtype.")
      .Result(NDF_RESULT_NEW);
  ops.Add<ComplexPart<1>>("math.imag", "A view of the imaginary parts.")
      .Required("x", &ComplexPart<1>::x, "A complex array.")
      .Result(NDF_RESULT_NEW);
}

}  // namespace ndforge
