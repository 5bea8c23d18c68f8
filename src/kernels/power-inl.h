// x to the power of y, as the exponential of a logarithm with extra digits.

// y ln x as a sum of two numbers, from ln x as one.
template <class V>
NDF_INLINE std::array<V, 2> LogOfPower(std::array<V, 2> log, V y) {
  const V high = y * log[0];
  return {high, Fma(y, log[1], Fma(y, log[0], Negate(high)))};
}

// Whether x is positive and normal, and its power, which has this logarithm, is normal too.
template <class V>
NDF_INLINE auto IsPowerNormal(V x, V log_of_power) {
  return And(IsPositiveNormal(x), Abs(log_of_power) <= Like(x, kExpLimit<V>));
}

// For any operands, with the special cases of C's pow. Where the short path of Pow applies, this
// takes the same steps, so a lane's result does not depend on which of them its vector took.
template <class V>
NDF_NOINLINE V AnyPow(V x, V y) {
  const V zero = Like(x, 0);
  const V one = Like(x, 1);
  const V a = Abs(x);
  auto [high, low] = LogOfPower(PreciseLog(a), y);
  // Negative bases and zeros are common, and need none of this.
  const auto is_zero = And(a == zero, y > zero);
  if (!InAllLanes(x, Or(is_zero, IsPowerNormal(a, high)))) [[unlikely]] {
    auto log = PreciseLogOfPositive(a);
    log[0] = IfThenElse(a == zero, Negate(Infinity(x)), IfThenElse(a < Infinity(x), log[0], a));
    const auto product = LogOfPower(log, y);
    high = IfThenElse(Or(a == one, y == zero), zero, ClampExponent(product[0]));
    low = IfThenElse(Abs(product[0]) < Like(x, kExpBeyond<V>), product[1], zero);
  }
  const V power = IfThenElse(is_zero, zero, Exponential(high, low).Value());

  const V half = y * Like(x, 0.5);
  const V of_whole = IfThenElse(Round(half) == half, power, CopySign(power, x));
  const V of_fraction = IfThenElse(And(x < zero, a < Infinity(x)), NotANumber(x), power);
  return IfThenElse(Round(y) == y, of_whole, of_fraction);
}

namespace math {

template <class V>
NDF_INLINE V Pow(V x, V y) {
  auto [high, low] = LogOfPower(PreciseLog(x), y);
  V factor = Like(x, 1);
  // The rare path rejoins before the exponential, which can then overlap the next logarithm.
  if (!InAllLanes(x, IsPowerNormal(x, high))) [[unlikely]] {
    factor = AnyPow(x, y);
    high = low = Like(x, 0);
  }
  return Exponential(high, low).Value() * factor;
}

}  // namespace math
