// The less common functions of real floats.

// ---- Logarithms ----

// ln(1 + t), where t tends to 2 x. Past the limit that is ln x + ln 2, and t may have overflowed.
template <class V>
NDF_INLINE V HyperbolicArea(V x, V t) {
  const auto is_huge = x > Like(x, 0x1p56);
  return math::Log1p(IfThenElse(is_huge, x, t)) +
         IfThenElse(is_huge, Like(x, std::numbers::ln2), Like(x, 0));
}

struct AsinhFn : CostlyOn<1, kFloatTypes> {
  template <class V>
  NDF_INLINE V operator()(V x) const {
    const V a = Abs(x);
    // sqrt(a^2 + 1) - 1. Where that cancels, the equation that it solves restores the digits.
    const V rough = Sqrt(Fma(a, a, Like(x, 1))) - Like(x, 1);
    const V refined = Fma(Fma(Negate(rough), rough, a * a), Like(x, 0.5), a);
    const V t = IfThenElse(a < Like(x, 1), refined, a + rough);
    return CopySign(HyperbolicArea(a, t), x);
  }
};

struct AcoshFn : CostlyOn<1, kFloatTypes> {
  template <class V>
  NDF_INLINE V operator()(V x) const {
    const V t = x - Like(x, 1);
    return IfThenElse(t < Like(x, 0), NotANumber(x), HyperbolicArea(x, t + Sqrt(Fma(t, t, t + t))));
  }
};

struct AtanhFn : CostlyOn<1, kFloatTypes> {
  template <class V>
  NDF_INLINE V operator()(V x) const {
    const V a = Abs(x);
    // Past 1 the quotient is under -1, so its logarithm is NaN.
    return CopySign(Like(x, 0.5) * math::Log1p((a + a) / (Like(x, 1) - a)), x);
  }
};

// NOLINTBEGIN(modernize-use-std-numbers): it takes more digits to be exact at the powers of ten.
struct Log10Fn : CostlyOn<1, kFloatTypes> {
  template <class V>
  NDF_INLINE V operator()(V x) const {
    constexpr auto kLog10E = kIs32Bit<V> ? std::array{0.4342944920063019, -1.0103050052231683e-08}
                                         : std::array{0.4342944819032518, 1.098319650216765e-17};
    // Both parts are positive, so that an infinite n stays so.
    constexpr auto kLog10Of2 = kIs32Bit<V> ? std::array{0.3010299801826477, 1.548133349e-08}
                                           : std::array{0.30102999566398114, 5.270742310347266e-17};
    const auto [n, m] = Split(x);
    const V f = m - Like(x, 1);
    const V excess = Horner(LogExcess(f), kLog10E[0], kLog10E[1]);
    const V rest = Fma(f, Like(x, kLog10E[0]), Fma(f, excess, n * Like(x, kLog10Of2[1])));
    return Fma(n, Like(x, kLog10Of2[0]), rest);
  }
};  // NOLINTEND(modernize-use-std-numbers)

struct LogAddExpFn : CostlyOn<2, kFloatTypes> {
  template <class V>
  NDF_INLINE V operator()(V a, V b) const {
    // In these orders, a NaN in either operand reaches the gap.
    const V high = LargerOrSecond(a, b);
    const V low = SmallerOrSecond(b, a);
    const V gap = low - high;
    // The exponential would magnify the gap's rounding error, so that is put back.
    const V lost = IfThenElse(gap > Like(a, -64), (low - gap) - high, Like(a, 0));
    const V ratio = math::Exp(gap);
    // Equal infinities have no gap.
    return high +
           IfThenElse(a == b, Like(a, std::numbers::ln2), math::Log1p(Fma(ratio, lost, ratio)));
  }
};

// ---- Roots ----

struct CbrtFn : CostlyOn<1, kFloatTypes> {
  template <class V>
  NDF_INLINE V operator()(V x) const {
    const auto is_tiny = Abs(x) < Like(x, 0x1p-60);
    const V a = IfThenElse(is_tiny, x * Like(x, 0x1p90), x);
    // A third of the bits is about a third of the logarithm, which gives 1 / cbrt|a| within 4%. The
    // large term leaves those bits at the low end of the sum.
    constexpr int kShift = kIs32Bit<V> ? 9 : 12;
    const V sum = Horner(SignedToFloat(Bits(Abs(a))), -1.0 / (3 << kShift),
                         kIs32Bit<V> ? 0x1p23 + 0x2a510f : 0x1p52 + 0x553eee5000000);
    const V guess = FromBits(ShiftLeft<kShift>(Bits(sum)));
    // From that to a^(-2/3), by a fit of (1 + error)^(-2/3).
    V factor = guess * guess;
    V error = Fma(Abs(a) * guess, factor, Like(x, -1));
    factor *= Horner(error, -0.498026758F, 0.560349822F, -0.666660547F, 0.999993682F);
    if constexpr (!kIs32Bit<V>) {
      error = Fma(Negate(a * factor * factor), a * factor, Like(x, 1));
      factor = Fma(factor * error, Horner(error, 2.0 / 9, 1.0 / 3), factor);
    }
    // One step of Newton's. It errs by under half a place before it rounds, so a cube gives its
    // root.
    const V near = a * factor;
    const V square = near * near;
    V excess = Fma(square, near, Negate(a));
    if constexpr (!kIs32Bit<V>) excess = Fma(Fma(near, near, Negate(square)), near, excess);
    const V root = Fma(excess, factor * Like(x, -1.0 / 3), near);
    return IfThenElse(IsInf(x), x, IfThenElse(is_tiny, root * Like(x, 0x1p-30), root));
  }
};

struct HypotFn : CostlyOn<2, kFloatTypes> {
  template <class V>
  NDF_INLINE V operator()(V a, V b) const {
    return math::Hypot(a, b);
  }
};

// erfinv(x) / x is smooth in w = -ln(1 - x^2), and in the tails in its root. These are fits of it.
struct ErfinvFn : CostlyOn<1, kFloatTypes> {
  template <class V>
  NDF_INLINE V operator()(V x) const {
    const V w = Negate(math::Log(Fma(Negate(x), x, Like(x, 1))));
    const V centred = w - Like(x, 2.5);
    V ratio = kIs32Bit<V>
                  ? Horner(centred, -8.93192631e-09F, 2.33359678e-08F, 4.68131361e-07F,
                           -3.46398519e-06F, -4.9724199e-06F, 0.000218349393F, -0.00125272642F,
                           -0.00417739293F, 0.24664028F, 1.50140941F)
                  : Horner(centred, 1.64533799430872e-19, 2.538203868845463e-18,
                           -2.6645648809770092e-17, -1.0138086192836234e-16, 1.8941456297431503e-15,
                           -3.177077584174987e-15, -7.610626530191807e-14, 5.3717803411669e-13,
                           9.114669783363668e-13, -3.110795974484731e-11, 1.1960729171935375e-10,
                           9.073147838739175e-10, -1.0861169521763927e-08, 1.3416788811913557e-08,
                           4.78725219198754e-07, -3.416619584862394e-06, -4.996079599279791e-06,
                           0.00021825026433935945, -0.0012527079078109066, -0.004177317724382887,
                           0.246640276744167, 1.501409351110792);
    const auto is_central = w < Like(x, 5);
    if (!InAllLanes(x, is_central)) ratio = IfThenElse(is_central, ratio, InTails(Sqrt(w)));
    return x * ratio;
  }

 private:
  template <class V>
  NDF_INLINE static V InTails(V root) {
    V ratio;
    if constexpr (kIs32Bit<V>) {
      ratio = Horner(root - Like(root, 3), 0.000129998283F, -0.000320954801F, -7.66999365e-05F,
                     0.00149837299F, -0.00358768622F, 0.00568227423F, -0.0076391343F,
                     0.00944578927F, 1.00167501F, 2.83297682F);
    } else {
      const V near = Horner(root - Like(root, 3), 4.385881232583466e-09, -8.342054628457057e-09,
                            -4.179532453523345e-08, 1.652940258748409e-07, -1.0942179927730941e-07,
                            -6.325478404541435e-07, 2.0218126973360638e-06, -1.6640724164135013e-06,
                            -5.957368945859402e-06, 2.194060914155398e-05, -2.2870442950754322e-05,
                            -4.646227419459271e-05, 0.00020551614713862712, -0.0002831240887773541,
                            -0.0001488980585082441, 0.0014837373106631954, -0.0035587940183666824,
                            0.005685182419553505, -0.007643805569996795, 0.009445522011957879,
                            1.0016752766933994, 2.832976798728271);
      const V far = Horner(root - Like(root, 5), 3.9631459246580846e-11, -2.2772394472761293e-11,
                           -4.240191708466189e-10, 1.4902433047498932e-09, -3.494653368877176e-09,
                           7.64410733347763e-09, -1.523376897450945e-08, 2.9123821685986172e-08,
                           -6.756725498741952e-08, 2.2901618092413998e-07, -9.930261373154388e-07,
                           4.526059693479695e-06, -1.9681771203726043e-05, 7.599527739461002e-05,
                           -0.00021503011979298579, -0.0001387193183536735, 1.0103004648645446,
                           4.849906401408584);
      ratio = IfThenElse(root < Like(root, 4), near, far);
    }
    return IfThenElse(IsInf(root), root, ratio);
  }
};

// ---- The gamma function. It is fitted around 2, and the recurrence leads there. ----

// ln gamma(2 + r) - subtrahend, for |r| <= 1/2. Little is lost where the two cancel.
template <class V>
NDF_INLINE V LogGammaNearTwo(V r, V subtrahend) {
  constexpr auto kSlope = kIs32Bit<V> ? std::array{0.42278432846069336, 6.637773780018488e-09}
                                      : std::array{0.42278433509846713, 4.942915152430645e-18};
  const V p = kIs32Bit<V>
                  ? Horner(r, -0.000247350457F, 0.000563159178F, -0.00118888717F, 0.0028819656F,
                           -0.00738574611F, 0.0205812398F, -0.0673523024F, 0.322467029F)
                  : Horner(r, 2.708245957688481e-07, -5.72865310850801e-07, 9.282109272701004e-07,
                           -1.982565620739196e-06, 4.381261405000474e-06, -9.452938473714576e-06,
                           2.0506356296054763e-05, -4.492443535898787e-05, 9.945757753419642e-05,
                           -0.00022315489463809116, 0.0005096695221547781, -0.0011927539062598581,
                           0.0028905103307878756, -0.0073855510287714685, 0.020580808427784307,
                           -0.06735230105319759, 0.3224670334241132);
  return Fma(r, Fma(r, p, Like(r, kSlope[1])), Fma(r, Like(r, kSlope[0]), Negate(subtrahend)));
}

// For a whole n and |r| <= 1/2: `scale` times the factor between gamma(n + r) and gamma(2 + r),
// which multiplies the latter if n >= 2 and else divides it. It comes as a sum of two numbers.
template <class V>
NDF_INLINE std::array<V, 2> RecurrenceFactor(V n, V r, V scale) {
  const V one = Like(r, 1);
  const auto is_below = n < Like(r, 2);
  // NOLINTBEGIN(bugprone-float-loop-counter): j is whole. 1 + r is the only factor that rounds.
  V high = scale * IfThenElse(is_below, one + r, one);
  V low = scale * IfThenElse(is_below, r - ((one + r) - one), Like(r, 0));
  const V end = IfThenElse(is_below, one, n);
  for (V j = IfThenElse(is_below, n, Like(r, 2)); !InAllLanes(r, Not(j < end)); j = j + one) {
    const V factor = IfThenElse(j < end, j + r, one);
    const V product = high * factor;
    low = Fma(low, factor, Fma(high, factor, Negate(product)));
    high = product;
  }  // NOLINTEND(bugprone-float-loop-counter)
  return {high, low};
}

struct GammaFn : CostlyOn<1, kFloatTypes> {
  template <class V>
  NDF_INLINE V operator()(V x) const {
    // Past this even number the result is infinite, or a zero whose sign alternates.
    constexpr double kLimit = kIs32Bit<V> ? 46 : 190;
    const V whole = Round(AtMost(x, kLimit));
    const V r = AtMost(x, kLimit) - whole;
    const V parity = whole - Like(x, 2) * Floor(whole * Like(x, 0.5));
    const V n = IfThenElse(whole < Like(x, -kLimit), parity - Like(x, kLimit), whole);
    // Scaled, a long product stays finite.
    const V scale =
        IfThenElse(Abs(n) > Like(x, 16), Like(x, kIs32Bit<V> ? 0x1p-80 : 0x1p-300), Like(x, 1));
    const auto factor = RecurrenceFactor(n, r, scale);
    const V base = math::Exp(LogGammaNearTwo(r, Like(x, 0)));
    const V above = Fma(base, factor[0], base * factor[1]) / scale;
    const V below = base / (factor[0] + factor[1]) * scale;
    const V at_pole = IfThenElse(x == Like(x, 0), CopySign(Infinity(x), x), NotANumber(x));
    return IfThenElse(factor[0] == Like(x, 0), at_pole, IfThenElse(n < Like(x, 2), below, above));
  }
};

// From here on, a few terms of an asymptotic series suffice, and lgamma's reflection cancels
// little.
template <class V>
inline constexpr double kAsymptoticFrom = kIs32Bit<V> ? 16 : 24;

struct LgammaFn : CostlyOn<1, kFloatTypes> {
  template <class V>
  NDF_INLINE V operator()(V x) const {
    const V r = x - Round(x);
    const auto is_small = Abs(x) < Like(x, kAsymptoticFrom<V>);
    const V n = IfThenElse(is_small, Round(x), Like(x, 2));
    const auto factor = RecurrenceFactor(n, r, Like(x, 1));
    const auto log = PreciseLogOfPositive(Abs(factor[0]));
    const V sign = IfThenElse(n < Like(x, 2), Like(x, 1), Like(x, -1));
    V result = LogGammaNearTwo(r, sign * log[0]) - sign * (log[1] + factor[1] / factor[0]);
    if (!InAllLanes(x, is_small)) result = IfThenElse(is_small, result, OfLarge(x, r));
    const auto is_pole = And(x <= Like(x, 0), r == Like(x, 0));
    return IfThenElse(Or(is_pole, IsInf(x)), Infinity(x), result);
  }

 private:
  template <class V>
  NDF_INLINE static V OfLarge(V x, V r) {
    constexpr double kConstant = 0.4189385332046727;  // (ln(2 pi) - 1) / 2
    const V a = Abs(x);
    const V inverse = Like(x, 1) / a;
    const V series = Horner(inverse * inverse, -1.0 / 1680, 1.0 / 1260, -1.0 / 360, 1.0 / 12);
    const auto log_a = PreciseLog(a);
    const V rest = Fma(a - Like(x, 0.5), log_a[1], Fma(inverse, series, Like(x, kConstant)));
    const V stirling = Fma(a - Like(x, 0.5), log_a[0] - Like(x, 1), rest);
    if (InAllLanes(x, x > Like(x, 0))) return stirling;
    // The reflection formula, in which pi / sin(pi r) is gamma(2 + r) gamma(2 - r) / (r - r^3).
    const V log = math::Log(Abs(a * r * Fma(Negate(r), r, Like(x, 1))));
    const V reflected = LogGammaNearTwo(r, log) + LogGammaNearTwo(Negate(r), stirling);
    return IfThenElse(x > Like(x, 0), stirling, reflected);
  }
};

struct DigammaFn : CostlyOn<1, kFloatTypes> {
  template <class V>
  NDF_INLINE V operator()(V x) const {
    const V one = Like(x, 1);
    const auto is_direct = x > Like(x, -0.5);
    const V result = OfAboveMinusHalf(IfThenElse(is_direct, x, one - x));
    if (InAllLanes(x, is_direct)) return result;
    const V r = x - Round(x);
    const V pi = Like(x, std::numbers::pi);
    const V reflected = IfThenElse(r == Like(x, 0), NotANumber(x), result - pi / math::Tan(pi * r));
    return IfThenElse(is_direct, result, reflected);
  }

 private:
  template <class V>
  NDF_INLINE static V OfAboveMinusHalf(V x) {
    const V one = Like(x, 1);
    const V zero = Like(x, 0);
    const auto is_small = x < Like(x, kAsymptoticFrom<V>);
    const V n = IfThenElse(is_small, Round(x), zero);
    const V r = x - n;
    // NOLINTBEGIN(bugprone-float-loop-counter): j is whole. The recurrence's least term is first.
    V sum = IfThenElse(n < Like(x, 2), Negate(one / (one + r)), zero);
    for (V j = n - one; !InAllLanes(x, j <= one); j = j - one) {
      sum = sum + IfThenElse(j > one, one / (j + r), zero);
    }  // NOLINTEND(bugprone-float-loop-counter)
    const V inverse = one / x;
    const V base =
        kIs32Bit<V>
            ? Horner(r, -0.00231445511F, 0.00469311094F, -0.00829016976F, 0.0172241591F,
                     -0.0369319133F, 0.0823315978F, -0.202056825F, 0.644933939F, 0.422784328F)
            : Horner(r, -2.5861773625857027e-06, 5.17334585434095e-06, -7.278587670411483e-06,
                     1.4564976260589657e-05, -3.068902288655258e-05, 6.144972571559871e-05,
                     -0.0001226967064798969, 0.00024605326824719294, -0.0004941902550788927,
                     0.0009945784300194591, -0.002008392730204003, 0.00407735600617157,
                     -0.008349277384931816, 0.017343061990467628, -0.03692775514332708,
                     0.08232323371105249, -0.20205690315959446, 0.6449340668482267,
                     0.42278433509846713);
    const V small = (base + sum) - IfThenElse(n == zero, inverse, zero);
    if (InAllLanes(x, is_small)) return small;
    const V series =
        Horner(inverse * inverse, 1.0 / 132, -1.0 / 240, 1.0 / 252, -1.0 / 120, 1.0 / 12);
    return IfThenElse(is_small, small, math::Log(x) - inverse * Fma(inverse, series, Like(x, 0.5)));
  }
};

using SpecialFormulas = TypeList<AsinhFn, AcoshFn, AtanhFn, Log10Fn, LogAddExpFn, CbrtFn, HypotFn,
                                 ErfinvFn, GammaFn, LgammaFn, DigammaFn>;
