// A fused multiply-add for instruction sets that lack one, with the same bits as the instruction.
// It follows Boldo and Melquiond: a sum that is first rounded to odd can be rounded again safely.
// Include it inside a target's namespace.

// {sum, error}, which add up to a + b exactly.
template <class V>
NDF_INLINE std::array<V, 2> TwoSum(V a, V b) {
  const V sum = a + b;
  const V from_b = sum - a;
  return {sum, (a - (sum - from_b)) + (b - from_b)};
}

// a + b in float64. An inexact sum is truncated, and gets an odd last bit.
template <class V>
NDF_INLINE V AddRoundingToOdd(V a, V b) {
  const auto [sum, error] = TwoSum(a, b);
  // 1 or 0. The error of an infinite sum is NaN, which gives 0.
  const auto is_inexact = hn::ShiftRight<63>(Bits(hn::VecFromMask(hn::Abs(error) > Like(a, 0))));
  const auto overshot = hn::ShiftRight<63>(Bits(sum) ^ Bits(error)) & is_inexact;
  return FromBits((Bits(sum) - overshot) | is_inexact);
}

// Veltkamp's split of a float64 into two of 26 bits, whose products are exact.
template <class V>
NDF_INLINE std::array<V, 2> SplitDigits(V x) {
  const V scaled = x * Like(x, 0x1p27 + 1);
  const V high = scaled - (scaled - x);
  return {high, x - high};
}

// It is too long to inline. Being static lets callers see which registers it leaves alone.
template <class V>
static HWY_NOINLINE V EmulatedFma(V a, V b, V c) {
  constexpr hn::DFromV<V> kTag;
  if constexpr (kIs32Bit<V>) {
    // float64 holds the product exactly.
    constexpr hn::Repartition<double, hn::DFromV<V>> kWide;
    constexpr hn::Half<hn::DFromV<V>> kHalf;
    const auto lower = [&](V x) NDF_INLINE_LAMBDA { return hn::PromoteLowerTo(kWide, x); };
    const auto upper = [&](V x) NDF_INLINE_LAMBDA { return hn::PromoteUpperTo(kWide, x); };
    return hn::Combine(kTag, hn::DemoteTo(kHalf, AddRoundingToOdd(upper(a) * upper(b), upper(c))),
                       hn::DemoteTo(kHalf, AddRoundingToOdd(lower(a) * lower(b), lower(c))));
  } else {
    const V zero = Like(a, 0);
    const V product = a * b;
    const auto [a_high, a_low] = SplitDigits(a);
    const auto [b_high, b_low] = SplitDigits(b);
    const V product_error =
        (((a_high * b_high - product) + a_high * b_low) + a_low * b_high) + a_low * b_low;
    const auto [sum, sum_error] = TwoSum(product, c);
    const V rest = AddRoundingToOdd(sum_error, product_error);
    const V result = hn::IfThenElse(rest == zero, sum, sum + rest);  // Keeps a zero's sign.

    // Any overflow on the way reaches the result. A tiny product's error underflows.
    const auto is_product_exact =
        hn::Or(hn::Abs(product) > Like(a, 0x1p-960), hn::Or(a == zero, b == zero));
    if (hn::AllTrue(kTag, hn::And(is_product_exact, hn::Abs(result) < Like(a, HUGE_VAL))))
        [[likely]]
      return result;
    std::array<double, hn::MaxLanes(kTag)> lanes{};
    for (size_t i = 0; i < lanes.size(); ++i)
      lanes[i] = std::fma(hn::ExtractLane(a, i), hn::ExtractLane(b, i), hn::ExtractLane(c, i));
    return hn::LoadU(kTag, lanes.data());
  }
}
