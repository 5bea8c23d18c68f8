// The pieces of a logarithm, and a precise one for formulas that would magnify its error.

template <class V>
NDF_INLINE auto IsPositiveNormal(V x) {
  return And(x >= Like(x, std::numeric_limits<LaneOf<V>>::min()), x < Infinity(x));
}

// {n, m}, where x = 2^n m and m is in [least, 2 least). x is positive and normal.
template <class V>
NDF_INLINE std::array<V, 2> SplitNormal(V x, double least) {
  const auto exponent = (Bits(x) - Bits(Like(x, least))) & Bits(Negate(Infinity(x)));
  return {SignedToFloat(exponent) * Like(x, std::numeric_limits<LaneOf<V>>::epsilon()),
          FromBits(Bits(x) - exponent)};
}

// The same for any x, with m in [3/4, 3/2). Where the logarithm is not finite, n is that value, and
// m, which then differs between lane types, has no effect on it.
template <class V>
NDF_INLINE std::array<V, 2> Split(V x) {
  if constexpr (kHasScaleInstruction) {
    const V m = Mantissa(x);
    return {GetExponent(x) - GetExponent(m), m};
  }
  const auto is_normal = IsPositiveNormal(x);
  if (InAllLanes(x, is_normal)) [[likely]]
    return SplitNormal(x, 0.75);
  // Zeros and negative numbers are common, and need not wait for a subnormal's scaling.
  auto [n, m] = SplitNormal(x, 0.75);
  const auto is_subnormal = And(x > Like(x, 0), x < Like(x, std::numeric_limits<LaneOf<V>>::min()));
  V outside = IfThenElse(x == Like(x, 0), Negate(Infinity(x)),
                         IfThenElse(x < Like(x, 0), NotANumber(x), x));
  if (!InNoLane(x, is_subnormal)) [[unlikely]] {
    const auto scaled = SplitNormal(x * Like(x, 0x1p64), 0.75);
    outside = IfThenElse(is_subnormal, scaled[0] - Like(x, 64), outside);
    m = IfThenElse(is_subnormal, scaled[1], m);
  }
  return {IfThenElse(is_normal, n, outside), m};
}

// ln(1 + f) / f - 1, for f in [-1/4, 1/2].
template <class V>
NDF_INLINE V LogExcess(V f) {
  if constexpr (kIs32Bit<V>) {
    return f * Horner(f, -0.0451212041F, 0.104697376F, -0.131639972F, 0.144782528F, -0.166469872F,
                      0.199908212F, -0.250001043F, 0.333334506F, -0.5F);
  } else {
    // ln(1 + f) = 2 atanh(s) = f (1 - s) (1 + s^2 p(s^2)).
    const V s = f / (f + Like(f, 2));
    const V square = s * s;
    const V p =
        Horner(square, 0.076841164543313, 0.07625091236594779, 0.09093178211070202,
               0.11111069245671626, 0.1428571469772178, 0.19999999998080284, 0.33333333333336357);
    return Fma(Fma(Negate(s), square, square), p, Negate(s));
  }
}

// ln(2^exponent m) as a sum of two numbers, with about 8 more bits than one holds. m is within a
// factor of sqrt(2) of 1. In float32 the second may reach 2^-14 of the first.
template <class V>
NDF_INLINE std::array<V, 2> PreciseLogOfParts(V exponent, V m) {
  constexpr bool kSingle = kIs32Bit<V>;

  // ln m = 2 s + 2/3 s^3 + s^5 p(s^2), where s = (m - 1) / (m + 1). `low` gathers the
  // rounding errors, from that of the division on.
  const V one = Like(m, 1);
  const V f = m - one;
  const V s = f / (m + one);
  const V square = s * s;
  const V cube = square * s;
  const V remainder = Fma(s, one - m, f - (s + s));
  V low = Fma(exponent, Like(m, kLn2Low<V>), remainder / (one + s));

  // From the largest term down, so that what each addition loses is exactly known.
  V high = exponent * Like(m, kLn2High<V>);
  const auto add = [&](V term) NDF_INLINE_LAMBDA {
    const V before = std::exchange(high, high + term);
    return (before - high) + term;
  };
  const V lost = add(s + s);
  if constexpr (kSingle) {
    // A multiple of the cube stands in for the series, so that a power need not wait for it.
    constexpr double kRough = 0.6765F;
    const V sum = Fma(cube, Like(m, kRough), high);
    const V p = Horner(square, 0.234304324F, 0.285465747F, 0.400001585F, 2.0 / 3 - kRough);
    return {sum, Fma(cube, p, Fma(cube, Like(m, kRough), high - sum) + (low + lost))};
  } else {
    // A float64 power can magnify the error eight times as much, so the cube's roundings count too.
    const V two_thirds = Like(m, 2.0 / 3);
    const V cube_low = Fma(Fma(s, s, Negate(square)), s, Fma(square, s, Negate(cube)));
    const V p =
        Horner(square, 0.13202150523111494, 0.132561560535871, 0.15386787573987357,
               0.18181783660315645, 0.22222222528754548, 0.28571428570044294, 0.4000000000000239,
               3.700743415417188e-17);  // The last is what 2/3 lost.
    const V rest = two_thirds * cube;
    low += Fma(cube, p, Fma(two_thirds, cube_low, Fma(two_thirds, cube, Negate(rest))));
    low = add(add(rest) + lost + low);
    return {high, low};
  }
}

// For a positive, normal x.
template <class V>
NDF_INLINE std::array<V, 2> PreciseLog(V x) {
  const auto [exponent, m] = SplitNormal(x, std::numbers::sqrt2 / 2);
  return PreciseLogOfParts(exponent, m);
}

// For a subnormal x too.
template <class V>
NDF_INLINE std::array<V, 2> PreciseLogOfPositive(V x) {
  const auto is_subnormal = x < Like(x, std::numeric_limits<LaneOf<V>>::min());
  const auto [exponent, m] =
      SplitNormal(IfThenElse(is_subnormal, x * Like(x, 0x1p64), x), std::numbers::sqrt2 / 2);
  return PreciseLogOfParts(IfThenElse(is_subnormal, exponent - Like(x, 64), exponent), m);
}
