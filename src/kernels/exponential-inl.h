// The exponential from correctly rounded operations. Samplers use it, so its bits never change.

// ln 2. In two parts. The first is short enough for its product with any exponent to be exact.
template <class V>
// NOLINTNEXTLINE(modernize-use-std-numbers): only the leading bits of ln 2.
inline constexpr double kLn2High = kIs32Bit<V> ? 0.693145751953125 : 0x1.62e42feep-1;
template <class V>
inline constexpr double kLn2Low = kIs32Bit<V> ? 1.4286068203094173e-06 : 1.9082149292705877e-10;

// e^x = 2^n (1 + q), with n a whole number. Tanh, Pow and others work with these pieces.
template <class V>
struct Exponential {
  // `x_low`, if given, is a correction to x, of a few thousandths at most.
  template <class... Low>
  NDF_INLINE explicit Exponential(V x, Low... x_low) {
    n = Round(x * Like(x, std::numbers::log2e));
    const V r = (Fma(n, Like(x, -kLn2Low<V>), Fma(n, Like(x, -kLn2High<V>), x)) + ... + x_low);
    const V p =
        kIs32Bit<V>
            ? Horner(r, 0.00138624327F, 0.00836667977F, 0.0416675247F, 0.16666542F, 0.49999997F)
            : Horner(r, 2.5057163509011717e-08, 2.7626294119862927e-07, 2.7557396576458956e-06,
                     2.480150453376314e-05, 0.00019841269731653684, 0.0013888888932305293,
                     0.0083333333333835, 0.04166666666657381, 0.166666666666666,
                     0.5000000000000006);
    q = Fma(r * r, p, r);
  }

  // For a whole number whose power is normal. Adding the constant leaves its biased exponent in the
  // low bits.
  NDF_INLINE static V PowerOfTwo(V whole) {
    const V biased = whole + Like(whole, kIs32Bit<V> ? 0x1p23 + 127 : 0x1p52 + 1023);
    return FromBits(ShiftLeft<kIs32Bit<V> ? 23 : 52>(Bits(biased)));
  }

  // y 2^n. It overflows and underflows as it should, for an x that is a little beyond either. The
  // first product is exact, so both forms round once.
  NDF_INLINE V Scale(V y) const {
    if constexpr (kHasScaleInstruction) return MulByFloorPow2(y, n);
    const V half = Floor(n * Like(n, 0.5));
    return y * PowerOfTwo(half) * PowerOfTwo(n - half);
  }

  NDF_INLINE V Value() const { return Scale(q + Like(q, 1)); }
  NDF_INLINE V Times(V factor) const { return Scale(Fma(factor, q, factor)); }
  NDF_INLINE V MinusOne() const { return Fma(PowerOfTwo(n), q, PowerOfTwo(n) - Like(q, 1)); }

  V n;
  V q;
};

// These keep a NaN.
template <class V>
NDF_INLINE V AtLeast(V x, double least) {
  return LargerOrSecond(Like(x, least), x);
}

template <class V>
NDF_INLINE V AtMost(V x, double greatest) {
  return SmallerOrSecond(Like(x, greatest), x);
}

// A little short of where e^x overflows or turns subnormal, and a little past where it vanishes.
template <class V>
inline constexpr double kExpLimit = kIs32Bit<V> ? 87 : 706;
template <class V>
inline constexpr double kExpBeyond = kIs32Bit<V> ? 105 : 750;

// Brings x into the range of an Exponential, without changing what e^x rounds to.
template <class V>
NDF_INLINE V ClampExponent(V x) {
  return AtMost(AtLeast(x, -kExpBeyond<V>), kExpBeyond<V>);
}

namespace math {

template <class V>
NDF_INLINE V Exp(V x) {
  return Exponential(ClampExponent(x)).Value();
}

}  // namespace math
