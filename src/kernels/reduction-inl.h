// Reductions. Each is a struct with
//   kTypes        the dtypes that it reads; drivers convert others to one of them,
//   Total<T>      the type in which it accumulates a T,
//   kIdentity<A>  its result for no elements,
//   Term          what an element adds, given its line's entry in an optional `center` array,
//   Combine       which joins two totals, and
//   Merger        the reduction that joins its partial results.
//
// Where Combine rounds, every backend groups the terms as backend/pairwise.h says.

// A float32 total would lose count at 2^24.
template <class T>
using Widened = std::conditional_t<std::is_integral_v<T>, T, double>;

struct OfElements {
  template <class V>
  NDF_INLINE static V Term(V x, V /*center*/) {
    return x;
  }
};

struct SumReduction : OfElements {
  static constexpr DTypeSet kTypes = kFloatTypes | DTypeSet{DType::kInt64};
  using Merger = SumReduction;
  template <class T>
  using Total = Widened<T>;
  template <class A>
  static constexpr A kIdentity = 0;

  template <class V>
  NDF_INLINE static V Combine(V a, V b) {
    return Add(a, b);
  }
};

// A sum that adds nothing in float32.
struct WideSum : SumReduction {
  static constexpr DTypeSet kTypes = {DType::kFloat32};
};

struct ProductReduction : OfElements {
  static constexpr DTypeSet kTypes = kWideFloatTypes | DTypeSet{DType::kInt64};
  using Merger = ProductReduction;
  template <class T>
  using Total = Widened<T>;
  template <class A>
  static constexpr A kIdentity = 1;

  template <class V>
  NDF_INLINE static V Combine(V a, V b) {
    return Mul(a, b);
  }
};

struct SquaredDistanceSum : SumReduction {
  static constexpr DTypeSet kTypes = kWideFloatTypes;

  template <class V>
  NDF_INLINE static V Term(V x, V center) {
    return (x - center) * (x - center);
  }
};

struct AbsSum : SumReduction {
  static constexpr DTypeSet kTypes = kWideFloatTypes;

  template <class V>
  NDF_INLINE static V Term(V x, V /*center*/) {
    return Abs(x);
  }
};

struct ExpSum : SumReduction {
  static constexpr DTypeSet kTypes = kWideFloatTypes;
  // Its terms are at most 1 and its runs are short, so float32 does until partial results merge.
  template <class T>
  using Total = T;

  template <class V>
  NDF_INLINE static V Term(V x, V center) {
    return math::Exp(x - center);
  }
};

template <bool kGreatest>
struct ExtremeReduction : OfElements {
  static constexpr DTypeSet kTypes = kWideFloatTypes | kIntegerTypes;
  static constexpr bool kCanLocate = true;
  using Merger = ExtremeReduction;
  template <class T>
  using Total = T;
  template <class A>
  static constexpr A kIdentity = [] {
    if constexpr (std::is_floating_point_v<A>) {
      return (kGreatest ? -1 : 1) * std::numeric_limits<A>::infinity();
    } else {
      return kGreatest ? kLowest<A> : kHighest<A>;
    }
  }();

  template <class V>
  NDF_INLINE static V Combine(V a, V b) {
    return kGreatest ? Maximum(a, b) : Minimum(a, b);
  }

  // Whether x, which comes later, takes the place of the best so far. The first NaN wins.
  template <class T>
  NDF_INLINE static bool Beats(T x, T best) {
    return best == best && (x != x || (kGreatest ? x > best : x < best));
  }
};

using MaxReduction = ExtremeReduction<true>;
using MinReduction = ExtremeReduction<false>;

using Reductions = TypeList<SumReduction, WideSum, ProductReduction, SquaredDistanceSum, AbsSum,
                            ExpSum, MaxReduction, MinReduction>;

// Whether the order of the terms matters, for elements of type T.
template <class R, class T>
inline constexpr bool kIsOrdered = kFloatTypes.Has(kDTypeOf<T>) && !requires { R::kCanLocate; };

// Whether the first levels of the pairwise order are in float32, since widening is most of the
// cost.
template <class R, class T>
inline constexpr bool kStartsNarrow =
    std::is_same_v<R, SumReduction> && std::is_same_v<ComputeTypeOf<T>, float>;

// Those that also run cumulatively, on their Total types.
using Scans = TypeList<SumReduction, ProductReduction>;

// -0 is the number that changes no float when added.
template <class R, class A>
inline constexpr A kScanStart =
    R::template kIdentity<A> == 0 ? static_cast<A>(-0.0) : R::template kIdentity<A>;
