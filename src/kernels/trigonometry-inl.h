// The circular functions and their inverses.

// {r, flip}, where x = m steps + r for the nearest whole m, and flip is -0 if m is odd and else 0.
// kIsAdvanced first adds half a step to x.
template <int kStepsPerTurn, bool kIsAdvanced = false, class V>
NDF_INLINE std::array<V, 2> ReduceAngle(V x) {
  // NOLINTBEGIN(modernize-use-std-numbers): pi in parts. All are positive, so that -0 stays so.
  constexpr auto kPi =
      kIs32Bit<V> ? std::array{0x1.921fb4p+1, 0x1.4442dp-23, 0x1.84698ap-47}
                  : std::array{0x1.921fb54442d18p+1, 0x1.1a62633145c06p-53, 0x1.c1cd129024e09p-106};
  // NOLINTEND(modernize-use-std-numbers)
  // Adding this rounds to a whole number, and leaves its parity in the last bit.
  const V rounder = Like(x, kIs32Bit<V> ? 0x1.8p23 : 0x1.8p52);
  const V per_radian = Like(x, kStepsPerTurn * std::numbers::inv_pi / 2);
  const V half = Like(x, 0.5);
  const V rounded = kIsAdvanced ? Fma(x, per_radian, half) + rounder : Fma(x, per_radian, rounder);
  const V steps = kIsAdvanced ? (rounded - rounder) - half : rounded - rounder;
  V r = x;
  for (const double part : kPi) r = Fma(steps, Like(x, part * -2 / kStepsPerTurn), r);
  const V flip = FromBits(ShiftLeft<kIs32Bit<V> ? 31 : 63>(Bits(rounded)));

  // Up to here, three parts of pi keep enough digits even next to a root.
  const auto is_huge = Abs(x) > Like(x, kIs32Bit<V> ? 39000 : 0x1p32);
  if (InNoLane(x, is_huge)) [[likely]]
    return {r, flip};
  const auto huge = LaneByLane<ReduceHugeAngle<kStepsPerTurn, kIsAdvanced, LaneOf<V>>>(is_huge, x);
  return {IfThenElse(is_huge, huge[0], r), IfThenElse(is_huge, huge[1], flip)};
}

// The sine of x, or of x + pi/2.
template <bool kIsAdvanced, class V>
NDF_INLINE V Sine(V x) {
  const auto [r, flip] = ReduceAngle<2, kIsAdvanced>(x);
  const V square = r * r;
  V p;
  if constexpr (kIs32Bit<V>) {
    p = Horner(square, 2.60574961e-06F, -0.00019809659F, 0.00833306834F, -0.166666597F);
  } else {
    p = Fma(Estrin(square, 2.721522210439039e-15, -7.643027990816894e-13, 1.6058941283001922e-10,
                   -2.5052106908831855e-08, 2.755731921160266e-06, -0.00019841269841212574,
                   0.008333333333333207),
            square, Like(x, -0.16666666666666666));
  }
  // Near a right angle, rounding errors could take it past 1.
  const V size = AtMost(Fma(Abs(r) * square, p, Abs(r)), 1);
  return CopySign(size, FromBits(Bits(r) ^ Bits(flip)));
}

// asin(y) / y - 1, from y^2, which is at most 1/4.
template <class V>
NDF_INLINE V AsinExcess(V square) {
  if constexpr (kIs32Bit<V>) {
    return square *
           Estrin(square, 0.0421583802F, 0.0241847448F, 0.0454691537F, 0.0749530941F, 0.166667521F);
  } else {
    return square * Estrin(square, 0.031912385172817505, -0.01622443759992197, 0.01952839642531435,
                           0.006527920973535205, 0.012169226103954664, 0.013885232883418506,
                           0.017359705075662472, 0.022371758025087552, 0.030381959138305638,
                           0.04464285682828525, 0.07500000000337088, 0.16666666666665408);
  }
}

// For t in [0, 1].
template <class V>
NDF_INLINE V AtanOfFraction(V t) {
  const V square = t * t;
  V p;
  if constexpr (kIs32Bit<V>) {
    p = Estrin(square, 0.00292033004F, -0.0163664315F, 0.0432093292F, -0.0755198896F, 0.106658921F,
               -0.142110243F, 0.199937686F, -0.333331525F);
  } else {
    p = Fma(Estrin(square, -2.02626981086625e-05, 0.00022306203920669708, -0.0011642463144260064,
                   0.0038564441912860587, -0.009185420229080029, 0.016979177451085882,
                   -0.02582792654496575, 0.034068660828230464, -0.04092687254894405,
                   0.04673971334216298, -0.05239240359048198, 0.05877309654018397,
                   -0.06665860720312244, 0.07692212979318781, -0.09090901239982592,
                   0.11111110679027256, -0.14285714271344668, 0.199999999997552),
            square, Like(t, -0.3333333333333186));
  }
  return Fma(t * square, p, t);
}

namespace math {

template <class V>
NDF_INLINE V Sin(V x) {
  return Sine<false>(x);
}

template <class V>
NDF_INLINE V Cos(V x) {
  const V cosine = Sine<true>(x);
  if constexpr (kIs32Bit<V>) {
    return cosine;
  } else {
    // The polynomial can fall an ULP short of 1.
    return IfThenElse(Abs(x) <= Like(x, 0x1p-27), Like(x, 1), cosine);
  }
}

// A sine over a cosine would err by more than 4 ULPs.
template <class V>
NDF_INLINE V Tan(V x) {
  const auto [r, flip] = ReduceAngle<4>(x);
  const V square = r * r;
  V p;
  if constexpr (kIs32Bit<V>) {
    p = Horner(square, 0.00945055392F, 0.00301539083F, 0.0244917497F, 0.0533949733F, 0.133389875F,
               0.333331496F);
  } else {
    p = Horner(square, 2.1248970038490252e-05, -4.6470410768553124e-05, 9.238569142207921e-05,
               -2.9556667182073883e-05, 0.0001387598620016008, 0.0002213021057465695,
               0.000595428135111168, 0.001454672010284429, 0.0035923031816814006,
               0.008863217602261053, 0.021869489720305432, 0.053968253921966074,
               0.13333333333424763, 0.333333333333327);
  }
  const V near = Fma(r * square, p, r);
  return IfThenElse(CopySign(Like(x, 1), flip) < Like(x, 0), Like(x, -1) / near, near);
}

// Past 1/2, these two use acos a = 2 asin sqrt((1 - a) / 2).
template <class V>
NDF_INLINE V Asin(V x) {
  const V a = Abs(x);
  const V half = Like(x, 0.5);
  const V folded = Fma(a, Like(x, -0.5), half);
  const auto is_small = a < half;
  const V y = IfThenElse(is_small, a, Sqrt(folded));
  const V angle = Fma(y, AsinExcess(SmallerOrSecond(x * x, folded)), y);
  const V unfolded = Fma(angle, Like(x, -2), Like(x, std::numbers::pi / 2));
  return CopySign(IfThenElse(is_small, angle, unfolded), x);
}

template <class V>
NDF_INLINE V Acos(V x) {
  const V half = Like(x, 0.5);
  const V right_angle = Like(x, std::numbers::pi / 2);
  const V folded = Fma(Abs(x), Like(x, -0.5), half);
  const auto is_small = Abs(x) < half;
  const V y = IfThenElse(is_small, Negate(x), Sqrt(folded) * CopySign(Like(x, 2), x));
  const V base = IfThenElse(is_small, right_angle, right_angle - CopySign(right_angle, x));
  return base + Fma(y, AsinExcess(SmallerOrSecond(x * x, folded)), y);
}

template <class V>
NDF_INLINE V Atan(V x) {
  const V a = Abs(x);
  const V angle = AtanOfFraction(SmallerOrSecond(Like(x, 1) / a, a));
  return CopySign(IfThenElse(a > Like(x, 1), Like(x, std::numbers::pi / 2) - angle, angle), x);
}

template <class V>
NDF_INLINE V Atan2(V y, V x) {
  const V zero = Like(x, 0);
  const V right_angle = Like(x, std::numbers::pi / 2);
  const V rise = Abs(y);
  const V run = Abs(x);
  // In these orders, a NaN in either operand reaches the ratio. Two zeros or infinities have none.
  const V ratio = SmallerOrSecond(run, rise) / LargerOrSecond(rise, run);
  const V t = IfThenElse(rise == run, IfThenElse(run == zero, zero, Like(x, 1)), ratio);
  // The angle from the nearest axis.
  const V angle = CopySign(AtanOfFraction(t), x);
  const V horizontal = right_angle - CopySign(right_angle, x);
  return CopySign(IfThenElse(rise > run, right_angle - angle, horizontal + angle), y);
}

}  // namespace math
