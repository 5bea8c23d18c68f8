// The less common elementwise functions.

#include <numbers>

#include "ops/math/elementwise.h"
#include "ops/native_ops.h"

namespace ndforge {
namespace {

using namespace scalar;

void HypotGradient(Tape& tape, const ArrayOrScalar& x1, const ArrayOrScalar& x2) {
  const auto of_first = [](Grad g, Value a, Value b) {
    const Array length = Hypot(a, b);
    return Where(length, g * (a / length), 0.0);
  };
  PullWide(tape, x1, of_first, x1, x2);
  PullWide(tape, x2, of_first, x2, x1);
}

void LogAddExpGradient(Tape& tape, const ArrayOrScalar& x1, const ArrayOrScalar& x2) {
  const auto of_first = [](Grad g, Value a, Value b) {
    // Equal infinities share the gradient, as other equal operands do.
    const Array gap = a - b;
    return g * Sigmoid(Fused([&] { return Where(IsEqual(a, b), 0.0, gap); },
                             [&] { return Array(gap); }));
  };
  PullWide(tape, x1, of_first, x1, x2);
  PullWide(tape, x2, of_first, x2, x1);
}

Array RefuseGradient(Grad /*g*/, Value /*unused*/) { Refuse("digamma has no gradient"); }

}  // namespace

void RegisterSpecialFunctionOps(OpRegistry& ops) {
  AddUnary(ops, "math.asinh", OnFloats<AsinhFn>, "The inverse hyperbolic sine.",
           FromInput([](Grad g, Value x) { return g / Hypot(x, 1.0); }));
  AddUnary(ops, "math.acosh", OnFloats<AcoshFn>, "The inverse hyperbolic cosine.",
           FromInput([](Grad g, Value x) { return g * Rsqrt(x - 1.0) * Rsqrt(x + 1.0); }));
  AddUnary(ops, "math.atanh", OnFloats<AtanhFn>, "The inverse hyperbolic tangent.",
           FromInput([](Grad g, Value x) { return g / ((1.0 - x) * (1.0 + x)); }));
  AddUnary(ops, "math.log10", OnFloats<Log10Fn>, "The logarithm to base 10.",
           FromInput([](Grad g, Value x) { return g * std::numbers::log10e / x; }));
  AddBinary(ops, "math.logaddexp", OnFloats<LogAddExpFn>,
            "`log(exp(x1) + exp(x2))`, without overflow or underflow on the way.",
            LogAddExpGradient);
  AddUnary(ops, "math.cbrt", OnFloats<CbrtFn>, "The real cube root.",
           FromResult([](Grad g, Value y) { return g / (3.0 * y * y); }));
  AddBinary(ops, "math.hypot", OnFloats<HypotFn>,
            "`sqrt(x1 * x1 + x2 * x2)`, without overflow or underflow on the way.", HypotGradient);
  AddUnary(ops, "math.erfinv", OnFloats<ErfinvFn>, "The inverse of the error function.",
           FromResult(
               [](Grad g, Value y) { return g * (0.5 / std::numbers::inv_sqrtpi) * Exp(y * y); }));
  AddUnary(ops, "math.gamma", OnFloats<GammaFn>, "The gamma function: `(x - 1)!` for a whole `x`.",
           FromInput([](Grad g, Value x) { return g * ndforge::Gamma(x) * Digamma(x); }));
  AddUnary(ops, "math.lgamma", OnFloats<LgammaFn>, "`log(abs(gamma(x)))`, without overflow.",
           FromInput([](Grad g, Value x) { return g * Digamma(x); }));
  AddUnary(ops, "math.digamma", OnFloats<DigammaFn>,
           "The derivative of `lgamma`. It has no gradient itself.", FromGradAlone(RefuseGradient));
}

}  // namespace ndforge
