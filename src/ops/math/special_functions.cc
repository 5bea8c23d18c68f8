// The less common elementwise functions.

#include <array>
#include <numbers>

#include "ops/math/elementwise.h"
#include "ops/native_ops.h"

namespace ndforge {
namespace {

using namespace scalar;

void HypotBackward(Grad g, InputGrad d1, InputGrad d2, Value a, Value b) {
  const Array length = nd::Hypot(a, b);
  if (d1) d1.Set(nd::Where(length, g * (a / length), 0.0));
  if (d2) d2.Set(nd::Where(length, g * (b / length), 0.0));
}

void LogAddExpBackward(Grad g, InputGrad d1, InputGrad d2, Value a, Value b) {
  // Equal infinities share the gradient, as other equal operands do.
  const Array difference = a - b;
  const Array gap =
      WithGradientOf(difference, [&] { return nd::Where(nd::Equal(a, b), 0.0, difference); });
  if (d1) d1.Set(g * nd::Sigmoid(gap));
  if (d2) d2.Set(g * nd::Sigmoid(-gap));
}

// The derivative of digamma. It is written in ops, so that it has derivatives of its own.
Array Trigamma(const Array& input) {
  const Array x = nd::AsType(input, DType::kFloat64);
  const Array is_reflected = nd::Less(x, 0.0);
  const Array z = nd::Where(is_reflected, 1.0 - x, x);

  // The asymptotic series, whose coefficients are Bernoulli's numbers, is exact from here on.
  constexpr int kShift = 12;
  constexpr std::array kBernoulli = {7.0 / 6,  -691.0 / 2730, 5.0 / 66, -1.0 / 30,
                                     1.0 / 42, -1.0 / 30,     1.0 / 6};
  const Array inverse = 1.0 / (z + kShift);
  const Array square = inverse * inverse;
  Array sum = square * kBernoulli[0];
  for (size_t k = 1; k < kBernoulli.size(); ++k) sum = square * (sum + kBernoulli[k]);
  sum = inverse * (1.0 + 0.5 * inverse + sum);
  for (int k = kShift - 1; k >= 0; --k) sum = sum + nd::Square(1.0 / (z + k));

  const Array angle = std::numbers::pi * nd::Where(is_reflected, x - nd::Round(x), 0.5);
  return nd::Where(is_reflected, nd::Square(std::numbers::pi / nd::Sin(angle)) - sum, sum);
}

}  // namespace

void RegisterSpecialFunctionOps(OpRegistry& ops) {
  nd::Asinh = AddUnary(ops, "math.asinh", OnFloats<AsinhFn>, "The inverse hyperbolic sine.",
                       FromInput([](Grad g, Value x) { return g / nd::Hypot(x, 1.0); }));
  nd::Acosh = AddUnary(
      ops, "math.acosh", OnFloats<AcoshFn>, "The inverse hyperbolic cosine.",
      FromInput([](Grad g, Value x) { return g * nd::Rsqrt(x - 1.0) * nd::Rsqrt(x + 1.0); }));
  nd::Atanh = AddUnary(ops, "math.atanh", OnFloats<AtanhFn>, "The inverse hyperbolic tangent.",
                       FromInput([](Grad g, Value x) { return g / ((1.0 - x) * (1.0 + x)); }));
  nd::Log10 = AddUnary(ops, "math.log10", OnFloats<Log10Fn>, "The logarithm to base 10.",
                       FromInput([](Grad g, Value x) { return g * std::numbers::log10e / x; }));
  AddBinary(ops, "math.logaddexp", OnFloats<LogAddExpFn>,
            "`log(exp(x1) + exp(x2))`, without overflow or underflow on the way.",
            FromInputs<LogAddExpBackward>);
  nd::Cbrt = AddUnary(ops, "math.cbrt", OnFloats<CbrtFn>, "The real cube root.",
                      FromResult([](Grad g, Value y) { return g / (3.0 * y * y); }));
  nd::Hypot = AddBinary(ops, "math.hypot", OnFloats<HypotFn>,
                        "`sqrt(x1 * x1 + x2 * x2)`, without overflow or underflow on the way.",
                        FromInputs<HypotBackward>);
  nd::Erfinv = AddUnary(ops, "math.erfinv", OnFloats<ErfinvFn>,
                        "The inverse of the error function.", FromResult([](Grad g, Value y) {
                          return g * (0.5 / std::numbers::inv_sqrtpi) * nd::Exp(y * y);
                        }));
  nd::Gamma = AddUnary(
      ops, "math.gamma", OnFloats<GammaFn>, "The gamma function: `(x - 1)!` for a whole `x`.",
      FromInput([](Grad g, Value x) { return g * nd::Gamma(x) * nd::Digamma(x); }));
  nd::Lgamma =
      AddUnary(ops, "math.lgamma", OnFloats<LgammaFn>, "`log(abs(gamma(x)))`, without overflow.",
               FromInput([](Grad g, Value x) { return g * nd::Digamma(x); }));
  nd::Digamma = AddUnary(ops, "math.digamma", OnFloats<DigammaFn>, "The derivative of `lgamma`.",
                         FromInput([](Grad g, Value x) { return g * Trigamma(x); }));
}

}  // namespace ndforge
