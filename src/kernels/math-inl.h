// The functions of namespace `math`, which stand in for the C library's. They are made of exactly
// specified operations, so they give the same bits for every lane type. A branch on a whole vector
// only skips work: each lane's result is the same on either side of it.

#include "kernels/power-inl.h"
#include "kernels/trigonometry-inl.h"

// e^a / 2 for a >= 0, which is finite a little further than e^a is.
template <class V>
NDF_INLINE V HalfExp(V a) {
  return Exponential(AtMost(a, kExpBeyond<V>)).Times(Like(a, 0.5));
}

// A remainder is exact, so every library gives the same one.
template <class T>
NDF_INLINE std::array<T, 1> LibraryFmod(T a, T b) {
  return {std::fmod(a, b)};
}

namespace math {

template <class V>
NDF_INLINE V Expm1(V x) {
  const V result = CopySign(Exponential(AtLeast(x, -80)).MinusOne(), x);
  const auto is_huge = x > Like(x, kExpLimit<V>);
  if (InNoLane(x, is_huge)) [[likely]]
    return result;
  return IfThenElse(is_huge, Exp(x), result);
}

template <class V>
NDF_INLINE V Sinh(V x) {
  const V a = Abs(x);
  const Exponential e(a);
  const V half = Like(x, 0.5);
  const V power = e.Scale(half);
  const V rise = Fma(power, e.q, power - half);  // (e^a - 1) / 2
  V size = Fma(half, rise / (rise + half), rise);
  const auto is_huge = a > Like(x, kExpLimit<V>);
  if (!InNoLane(x, is_huge)) [[unlikely]]
    size = IfThenElse(is_huge, HalfExp(a), size);
  return CopySign(size, x);
}

template <class V>
NDF_INLINE V Cosh(V x) {
  const V rising = HalfExp(Abs(x));
  return rising + Like(x, 0.25) / rising;
}

template <class V>
NDF_INLINE V Tanh(V x) {
  const V t = Exponential(AtMost(Abs(x), 20) * Like(x, -2)).MinusOne();
  return CopySign(t / (t + Like(x, 2)), x);
}

template <class V>
NDF_INLINE V Log(V x) {
  const auto [n, m] = Split(x);
  const V f = m - Like(x, 1);
  return Fma(n, Like(x, kLn2High<V>), f + Fma(f, LogExcess(f), n * Like(x, kLn2Low<V>)));
}

template <class V>
NDF_INLINE V Log1p(V x) {
  const V one = Like(x, 1);
  const V sum = x + one;
  const auto [n, m] = Split(sum);
  const V f = m - one;
  // What rounding the sum loses is put back. The bound drops the NaN that this is if n is infinite.
  const V lost = SmallerOrSecond((x - (sum - one)) / sum, one);
  return CopySign(Fma(n, Like(x, std::numbers::ln2), f + Fma(f, LogExcess(f), lost)), x);
}

template <class V>
NDF_INLINE V Log2(V x) {
  const auto [n, m] = Split(x);
  const V f = m - Like(x, 1);
  return Fma(Fma(f, LogExcess(f), f), Like(x, std::numbers::log2e), n);
}

template <class V>
NDF_INLINE V Hypot(V a, V b) {
  // Where the squares neither overflow nor lose digits, the plain formula is good to one ULP.
  const V sum = Fma(a, a, b * b);
  const auto is_large = sum > Like(a, kIs32Bit<V> ? 0x1p-100 : 0x1p-960);
  const auto is_zero = And(a == Like(a, 0), b == Like(a, 0));
  const auto is_plain = Or(is_zero, And(is_large, sum < Infinity(a)));
  if (InAllLanes(a, is_plain)) [[likely]]
    return Sqrt(sum);
  const V shrink = Like(a, kIs32Bit<V> ? 0x1p-70 : 0x1p-600);
  const V grow = Like(a, kIs32Bit<V> ? 0x1p100 : 0x1p700);
  const V scale = IfThenElse(is_plain, Like(a, 1), IfThenElse(is_large, shrink, grow));
  const V root = Sqrt(Fma(a * scale, a * scale, (b * scale) * (b * scale))) / scale;
  return IfThenElse(Or(IsInf(a), IsInf(b)), Infinity(a), root);
}

template <class V>
NDF_INLINE V Fmod(V a, V b) {
  // While the quotient is exact as an integer, so is the remainder. Rounding can make it one too
  // many.
  const V divisor = Abs(b);
  const V quotient = Trunc(Abs(a) / divisor);
  const V rest = Fma(Negate(quotient), divisor, Abs(a));
  const V remainder = CopySign(IfThenElse(rest < Like(a, 0), rest + divisor, rest), a);
  const auto is_exact =
      And(quotient < Like(a, kIs32Bit<V> ? 0x1p23 : 0x1p52), divisor < Infinity(a));
  if (InAllLanes(a, is_exact)) [[likely]]
    return remainder;
  return IfThenElse(is_exact, remainder,
                    LaneByLane<LibraryFmod<LaneOf<V>>>(Not(is_exact), a, b)[0]);
}

}  // namespace math
