// x to the power of y, as the exponential of a logarithm with extra digits.

// y ln x as a sum of two numbers, from ln x as one.
template <class V>
NDF_INLINE std::array<V, 2> LogOfPower(std::array<V, 2> log, V y) {
  const V high = y * log[0];
  return {high, Fma(y, log[1], Fma(y, log[0], Negate(high)))};
}

// For any operands, with the special cases of C's pow. Where the short path of Pow applies, this
// takes the same steps, so a lane's result does not depend on which of them its vector took.
template <class V>
NDF_NOINLINE V AnyPow(V x, V y) {
  const V zero = Like(x, 0);
  const V one = Like(x, 1);
  const V a = Abs(x);
  auto log = PreciseLogOfPositive(a);
  log[0] = IfThenElse(a == zero, Negate(Infinity(x)), IfThenElse(a < Infinity(x), log[0], a));
  const auto [high, low] = LogOfPower(log, y);
  const V inside = ClampExponent(high);
  V power = Exponential(inside, IfThenElse(inside == high, low, zero)).Value();
  power = IfThenElse(Or(a == one, y == zero), one, power);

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
  if (!InAllLanes(x, And(IsPositiveNormal(x), Abs(high) <= Like(x, kExpLimit<V>)))) [[unlikely]] {
    factor = AnyPow(x, y);
    high = low = Like(x, 0);
  }
  return Exponential(high, low).Value() * factor;
}

}  // namespace math
