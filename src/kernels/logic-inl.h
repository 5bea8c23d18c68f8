// Comparisons, choices and bits.

template <class V>
NDF_INLINE auto AreEqual(V a, V b) {
  if constexpr (kIsComplex<V>) {
    return And(a.real == b.real, a.imag == b.imag);
  } else {
    return a == b;
  }
}

struct EqualFn : TakesEitherSign<2, kAllTypes> {
  template <class V>
  NDF_INLINE auto operator()(V a, V b) const {
    return AreEqual(a, b);
  }
};

struct NotEqualFn : TakesEitherSign<2, kAllTypes> {
  template <class V>
  NDF_INLINE auto operator()(V a, V b) const {
    return Not(AreEqual(a, b));
  }
};

struct LessFn : Takes<2, kRealTypes> {
  template <class V>
  NDF_INLINE auto operator()(V a, V b) const {
    return a < b;
  }
};

struct LessEqualFn : Takes<2, kRealTypes> {
  template <class V>
  NDF_INLINE auto operator()(V a, V b) const {
    return a <= b;
  }
};

// The sign of a - b, where b holds the bits of a uint64. No dtype holds both, to compare them in.
struct OrderAcrossSignsFn : Takes<2, DTypeSet{DType::kInt64}> {
  template <class V>
  NDF_INLINE V operator()(V a, V b) const {
    const auto is_less = Or(Or(a, b) < Like(a, 0), a < b);
    return IfThenElse(is_less, Like(a, -1), IfThenElse(a == b, Like(a, 0), Like(a, 1)));
  }
};

struct IsCloseFn : Takes<2, kFloatTypes> {
  double rtol;
  double atol;
  bool equal_nan;

  template <class V>
  NDF_INLINE auto operator()(V a, V b) const {
    const auto is_near = Abs(a - b) <= Like(a, atol) + Like(a, rtol) * Abs(b);
    const auto is_close = Or(a == b, And(is_near, And(IsFinite(a), IsFinite(b))));
    return equal_nan ? Or(is_close, And(IsNaN(a), IsNaN(b))) : is_close;
  }
};

struct IsNaNFn : Takes<1, kFloatTypes> {
  template <class V>
  NDF_INLINE auto operator()(V x) const {
    return IsNaN(x);
  }
};

struct IsInfFn : Takes<1, kFloatTypes> {
  template <class V>
  NDF_INLINE auto operator()(V x) const {
    return IsInf(x);
  }
};

struct IsFiniteFn : Takes<1, kFloatTypes> {
  template <class V>
  NDF_INLINE auto operator()(V x) const {
    return IsFinite(x);
  }
};

// Whether a float64 total may owe its value to overflow, underflow or the rounding of a center: its
// size is not from least + ratio * center^2 to greatest.
struct IsInaccurateFn : Takes<2, DTypeSet{DType::kFloat64}> {
  double least = 0;
  double ratio = 0;
  double greatest = std::numeric_limits<double>::max();

  template <class V>
  NDF_INLINE auto operator()(V total, V center) const {
    const V bound = Like(total, least) + Like(total, ratio) * center * center;
    return Not(And(bound <= Abs(total), Abs(total) <= Like(total, greatest)));
  }
};

// 1 where the two are equal or both NaN, and 0 elsewhere.
struct MatchesFn : Takes<2, kWideFloatTypes> {
  template <class V>
  NDF_INLINE V operator()(V a, V b) const {
    return IfThenElse(Or(a == b, And(IsNaN(a), IsNaN(b))), Like(a, 1), Like(a, 0));
  }
};

// The condition arrives as 0 or 1 in the dtype of the others.
struct WhereFn : TakesEitherSign<3, kAllTypes> {
  template <class V>
  NDF_INLINE V operator()(V condition, V yes, V no) const {
    if constexpr (kIsComplex<V>) {
      return {(*this)(condition.real, yes.real, no.real),
              (*this)(condition.real, yes.imag, no.imag)};
    } else {
      return IfThenElse(condition == Like(condition, 0), no, yes);
    }
  }
};

struct MaximumFn : Takes<2, kRealTypes> {
  template <class V>
  NDF_INLINE V operator()(V a, V b) const {
    return Maximum(a, b);
  }
};

struct MinimumFn : Takes<2, kRealTypes> {
  template <class V>
  NDF_INLINE V operator()(V a, V b) const {
    return Minimum(a, b);
  }
};

struct ClipFn : Takes<3, kRealTypes> {
  template <class V>
  NDF_INLINE V operator()(V x, V least, V greatest) const {
    return Minimum(Maximum(x, least), greatest);
  }
};

struct ReluFn : Takes<1, kSignedTypes | kFloatTypes> {
  template <class V>
  NDF_INLINE V operator()(V x) const {
    return IfThenElse(x <= Like(x, 0), Like(x, 0), x);  // A NaN stays.
  }
};

struct AndFn : TakesEitherSign<2, kIntegerTypes | kBoolType> {
  template <class V>
  NDF_INLINE V operator()(V a, V b) const {
    return And(a, b);
  }
};

struct OrFn : TakesEitherSign<2, kIntegerTypes | kBoolType> {
  template <class V>
  NDF_INLINE V operator()(V a, V b) const {
    return Or(a, b);
  }
};

struct XorFn : TakesEitherSign<2, kIntegerTypes | kBoolType> {
  template <class V>
  NDF_INLINE V operator()(V a, V b) const {
    return Xor(a, b);
  }
};

struct InvertFn : TakesEitherSign<1, kIntegerTypes> {
  template <class V>
  NDF_INLINE V operator()(V x) const {
    return Not(x);
  }
};

// A negative count, or one past the width, shifts everything out.
template <bool kLeft>
struct ShiftFn : Takes<2, kIntegerTypes> {
  template <class V>
  NDF_INLINE V operator()(V x, V count) const {
    const V last = Like(x, 8 * sizeof(LaneOf<V>) - 1);
    const V inside = And(count, last);
    const V zero = Like(x, 0);
    if constexpr (kLeft) {
      return IfThenElse(count == inside, Shl(x, inside), zero);
    } else {
      return IfThenElse(count == inside, Shr(x, inside), IfThenElse(x < zero, Not(zero), zero));
    }
  }
};

using LogicFormulas =
    TypeList<EqualFn, NotEqualFn, LessFn, LessEqualFn, OrderAcrossSignsFn, IsCloseFn, IsNaNFn,
             IsInfFn, IsFiniteFn, IsInaccurateFn, MatchesFn, WhereFn, MaximumFn, MinimumFn, ClipFn,
             ReluFn, AndFn, OrFn, XorFn, InvertFn, ShiftFn<true>, ShiftFn<false>>;
