// Samplers of real numbers beyond normal and uniform. docs/random.md specifies them.

// x, or else the marker of a rejected float.
template <class V, class Mask>
NDF_INLINE V IfAccepted(Mask is_accepted, V x) {
  return IfThenElse(is_accepted, x, FromBits(Like(Bits(x), UINT64_MAX)));
}

// Twice a standard exponential sample.
template <class U>
NDF_INLINE auto TwiceExponential(U word) {
  return MinusTwoLog(PositiveUnitInterval(word));
}

struct ExponentialSampler {
  static constexpr DTypeSet kTypes = kFloatTypes;

  double half_scale;
  double least;  // Keeps it above 0, which the float32 logarithm can give.

  template <class U>
  NDF_INLINE auto Sample(U word) const {
    const auto e = TwiceExponential(word);
    return AtLeast(e * Like(e, half_scale), least);
  }
};

struct LogNormal {
  static constexpr DTypeSet kTypes = kWideFloatTypes;

  Normal normal;

  template <class U>
  NDF_INLINE auto operator()(U first, U second) const {
    const auto [x, y] = normal(first, second);
    return std::array{math::Exp(x), math::Exp(y)};
  }
};

// The usual truncated normal: the inverse distribution function, within 3 standard deviations. It
// never rejects, which a GPU would pay for in every warp.
struct TruncatedByInversion {
  static constexpr DTypeSet kTypes = kHalfTypes | DTypeSet{DType::kFloat32};

  // v = erf(z / sqrt 2) is uniform around `middle`.
  double middle;
  double per_word;
  double loc;
  double scale;
  Interval values;

  template <class U>
  NDF_INLINE auto Sample(U word) const {
    const auto whole = SignedToFloat(word);
    const auto v = Fma(whole, Like(whole, per_word), Like(whole, middle));
    const auto w = MinusTwoLog(Fma(Negate(v), v, Like(v, 1))) - Like(v, 5);
    const auto z =
        v * Horner(w, 1.04754733e-10F, 3.66699071e-09F, -7.55114939e-08F, -1.88897118e-07F,
                   1.92865809e-05F, -0.000221689013F, -0.00147688179F, 0.174401507F, 2.12331343F);
    return values.Clamp(Fma(z, Like(z, scale), Like(z, loc)));
  }
};

// For a wide interval around the mean: normals, until one is inside.
struct TruncatedFromNormal {
  static constexpr DTypeSet kTypes = kWideFloatTypes;
  static constexpr bool kRejects = true;

  double z_low;
  double z_high;
  double loc;
  double scale;
  Interval values;

  template <class U>
  NDF_INLINE auto operator()(U first, U second) const {
    auto pair = StandardNormals(first, second);
    for (auto& z : pair) {
      const auto is_inside = And(z >= Like(z, z_low), z <= Like(z, z_high));
      z = IfAccepted(is_inside, values.Clamp(Fma(z, Like(z, scale), Like(z, loc))));
    }
    return pair;
  }
};

// For a narrow interval or a tail: Robert's uniform and exponential proposals. A proposal y is a
// distance from one bound, so that no digits are lost however far out that is.
struct TruncatedFromBound {
  static constexpr DTypeSet kTypes = kWideFloatTypes;
  static constexpr int kSets = 2;
  static constexpr bool kRejects = true;

  bool is_exponential;
  std::array<double, 3> cost;  // -2 ln of the chance to accept, as a polynomial in y.
  double y_limit;
  double bound;
  double per_y;
  Interval values;

  template <class U>
  NDF_INLINE auto Sample(U proposal, U test) const {
    const auto y = is_exponential ? TwiceExponential(proposal) : UnitInterval(proposal);
    const auto is_accepted =
        And(y <= Like(y, y_limit), Horner(y, cost[0], cost[1], cost[2]) <= TwiceExponential(test));
    return IfAccepted(is_accepted, values.Clamp(Fma(y, Like(y, per_y), Like(y, bound))));
  }
};

// Marsaglia and Tsang's method. A shape under 1 is sampled one higher, and scaled down by a third
// set.
template <bool kIsBoosted>
struct Gamma {
  static constexpr DTypeSet kTypes = kWideFloatTypes;
  static constexpr int kSets = kIsBoosted ? 3 : 2;
  static constexpr bool kRejects = true;

  double c;
  double minus_six_d;
  double d_times_scale;
  double boost_power;  // -1 / (2 alpha)
  double least;

  template <class U, class... Boost>
  NDF_INLINE auto operator()(std::array<U, 2> normal, std::array<U, 2> test, Boost... boost) const {
    const auto [x, y] = StandardNormals(normal[0], normal[1]);
    return std::array{Try(x, test[0], boost[0]...), Try(y, test[1], boost[1]...)};
  }

  template <class V, class U, class... Boost>
  NDF_INLINE V Try(V z, U test, Boost... boost) const {
    const V y = z * Like(z, c);
    const V root = AtLeast(y + Like(z, 1), 0x1p-40);
    // Their test, with the terms that cancel taken out: what ln(1 + y) has beyond its first three.
    const V direct = Fma(MinusTwoLog(root), Like(z, -0.5), y * Horner(y, -1.0 / 3, 0.5, -1));
    const V series =
        (y * y) * (y * y) *
        Horner(y, 1.0 / 11, -1.0 / 10, 1.0 / 9, -1.0 / 8, 1.0 / 7, -1.0 / 6, 1.0 / 5, -1.0 / 4);
    const auto is_small = Abs(y) < Like(z, 0.125);
    const V cost = IfThenElse(is_small, series, direct) * Like(z, minus_six_d);
    // Rounding 1 + y first would skip two floats in three.
    const V unit = Like(z, d_times_scale);
    V sample =
        IfThenElse(is_small, Fma(y * Horner(y, 1, 3, 3), unit, unit), root * root * root * unit);
    ((sample = sample * math::Exp(TwiceExponential(boost) * Like(z, boost_power))), ...);
    return IfAccepted(And(y > Like(z, -1), cost <= TwiceExponential(test)), AtLeast(sample, least));
  }
};

using ContinuousSamplers =
    TypeList<ExponentialSampler, LogNormal, TruncatedByInversion, TruncatedFromNormal,
             TruncatedFromBound, Gamma<false>, Gamma<true>>;
