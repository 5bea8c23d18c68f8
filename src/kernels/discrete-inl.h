// Samplers of whole numbers. docs/random.md specifies them.

inline constexpr DTypeSet kWordTypes{DType::kUInt32, DType::kUInt64};

struct RawBits {
  static constexpr DTypeSet kTypes = kWordTypes;

  uint64_t offset;

  template <class U>
  NDF_INLINE U Sample(U word) const {
    return Add(word, Like(word, offset));
  }
};

// Lemire's method. Its marker is low + range, the one value that it cannot give.
struct BoundedInteger {
  static constexpr DTypeSet kTypes = kWordTypes;
  static constexpr bool kRejects = true;

  uint64_t low;
  uint64_t range;
  uint64_t surplus;  // 2^bits mod range

  template <class U>
  NDF_INLINE U Sample(U word) const {
    const U size = Like(word, range);
    const auto is_rejected = Mul(word, size) < Like(word, surplus);
    return Add(IfThenElse(is_rejected, size, MulHigh(word, size)), Like(word, low));
  }
};

struct Bernoulli {
  static constexpr DTypeSet kTypes = kWordTypes;

  uint64_t threshold;  // p 2^(bits - 1)
  uint64_t one;        // Its bits, so that a float result needs no conversion.

  template <class U>
  NDF_INLINE U Sample(U word) const {
    return IfThenElse(ShiftRight<1>(word) < Like(word, threshold), Like(word, one), Like(word, 0));
  }
};

// Walker's alias method. An entry has a threshold in its upper half, and the alias in its lower.
struct Categorical {
  static constexpr DTypeSet kTypes{DType::kUInt64};

  const uint64_t* table;
  uint64_t count;

  template <class U>
  NDF_INLINE U Sample(U word) const {
    const U column = MulHigh(word, Like(word, count));
    const U entry = Gather(table, column);
    const auto stays = ShiftRight<32>(Mul(word, Like(word, count))) < ShiftRight<32>(entry);
    return IfThenElse(stays, column, And(entry, Like(word, UINT32_MAX)));
  }
};

// For small rates: counts the steps of the distribution function that a uniform is past.
struct PoissonByInversion {
  static constexpr DTypeSet kTypes{DType::kFloat64};

  double lam;
  double chance_of_zero;

  template <class U>
  NDF_INLINE auto operator()(U first, U second) const {
    const std::array u{UnitInterval(first), UnitInterval(second)};
    const auto largest = LargerOrSecond(u[0], u[1]);
    std::array counts{Like(largest, 0), Like(largest, 0)};
    double chance = chance_of_zero;
    double total = chance;
    // The bound on the chance ends it even if rounding keeps the total under 1.
    for (double k = 1; chance > 0x1p-64 && !InAllLanes(largest, largest < Like(largest, total));
         ++k) {
      for (int i = 0; i < 2; ++i)
        counts[i] = IfThenElse(u[i] < Like(largest, total), counts[i], Like(largest, k));
      chance *= lam / k;
      total += chance;
    }
    return counts;
  }
};

// For large rates: Hormann's transformed rejection, PTRS.
struct PoissonByRejection {
  static constexpr DTypeSet kTypes{DType::kFloat64};
  static constexpr int kSets = 2;
  static constexpr bool kRejects = true;

  double lam;
  double a;
  double b;
  double inverse_alpha;

  template <class U>
  NDF_INLINE auto Sample(U proposal, U test) const {
    const auto v = PositiveUnitInterval(test);
    const auto number = [&](double value) NDF_INLINE_LAMBDA { return Like(v, value); };
    const auto u = PositiveUnitInterval(proposal) - number(0.5);
    const auto inverse_edge = number(1) / (number(0.5) - Abs(u));
    const auto k = Floor(Fma(Fma(inverse_edge, number(2 * a), number(b)), u, number(lam + 0.43)));

    // With n = k + 1, Stirling's series makes the chance of k
    //   (lam / n)^k exp(n - lam - 1 / (12 n) + ...) / sqrt(2 pi n).
    const auto n = AtLeast(k, 0) + number(1);
    const auto inverse_n = number(1) / n;
    const auto excess = (number(lam) - n) * inverse_n;
    const auto ratio = AtLeast(excess + number(1), 0x1p-200);
    // What the ratio lost in rounding, k would magnify.
    const auto log_ratio =
        Fma(MinusTwoLog(ratio), number(-0.5), (excess - (ratio - number(1))) * n * number(1 / lam));
    const auto series = inverse_n * Horner(inverse_n * inverse_n, 1.0 / 1260, -1.0 / 360, 1.0 / 12);
    const auto log_chance = Fma(k, log_ratio, n - number(lam)) - series;
    const auto hat =
        v * number(inverse_alpha) / Fma(inverse_edge * inverse_edge, number(a), number(b));
    const auto log_hat = MinusTwoLog(hat * hat * n * number(2 * std::numbers::pi)) * number(-0.25);
    return IfAccepted(And(k >= number(0), log_hat <= log_chance), k);
  }
};

using DiscreteSamplers = TypeList<RawBits, BoundedInteger, Bernoulli, Categorical,
                                  PoissonByInversion, PoissonByRejection>;
