// Arithmetic and rounding. Integers wrap, and dividing one by zero gives zero.

#include "kernels/complex-inl.h"

struct AddFn : TakesEitherSign<2, kAllTypes> {
  template <class V>
  NDF_INLINE V operator()(V a, V b) const {
    return Add(a, b);
  }
};

struct SubtractFn : TakesEitherSign<2, kNumberTypes> {
  template <class V>
  NDF_INLINE V operator()(V a, V b) const {
    return Sub(a, b);
  }
};

struct AddScaledFn : TakesEitherSign<3, kNumberTypes> {
  bool subtracts;

  template <class V>
  NDF_INLINE V operator()(V a, V b, V scale) const {
    if constexpr (!kIsComplex<V>) {
      // Fused, since the product alone may overflow.
      if constexpr (kIsFloat<V>) return Fma(b, subtracts ? Negate(scale) : scale, a);
    }
    return subtracts ? Sub(a, Mul(b, scale)) : Add(a, Mul(b, scale));
  }
};

struct MultiplyFn : TakesEitherSign<2, kAllTypes> {
  template <class V>
  NDF_INLINE V operator()(V a, V b) const {
    return Mul(a, b);
  }
};

// A product that is 0 where the first factor is, even if the second is infinite or NaN.
struct MaskedProductFn : Takes<2, kWideFloatTypes> {
  template <class V>
  NDF_INLINE V operator()(V mask, V x) const {
    return IfThenElse(mask == Like(x, 0), Like(x, 0), mask * x);
  }
};

struct DivideFn : Takes<2, kInexactTypes> {
  template <class V>
  NDF_INLINE V operator()(V a, V b) const {
    return Div(a, b);
  }
};

template <class V>
struct Division {
  V quotient;
  V remainder;
};

// Rounds toward zero, so the remainder has the sign of a. A float quotient is only near a whole
// number.
template <class V>
NDF_INLINE Division<V> DivideTruncating(V a, V b) {
  if constexpr (kIsFloat<V>) {
    const V remainder = math::Fmod(a, b);
    return {(a - remainder) / b, remainder};
  } else {
    // The hardware traps on a divisor of 0, and on the lowest integer over -1.
    a = IfThenElse(b == Like(a, 0), b, a);
    b = IfThenElse(b == Like(a, 0), Like(a, 1), b);
    if constexpr (kIsSignedInteger<V>) {
      a = IfThenElse(b == Like(a, -1), Negate(a), a);
      b = IfThenElse(b == Like(a, -1), Like(a, 1), b);
    }
    const V quotient = Div(a, b);
    return {quotient, Sub(a, Mul(quotient, b))};
  }
}

// Rounds down, so the remainder has the sign of b, as in Python.
template <class V>
NDF_INLINE Division<V> DivideFlooring(V a, V b) {
  const V zero = Like(a, 0);
  auto [quotient, remainder] = DivideTruncating(a, b);
  if constexpr (std::is_signed_v<LaneOf<V>>) {
    const auto overshot = And(remainder != zero, Xor(remainder < zero, b < zero));
    quotient = IfThenElse(overshot, Sub(quotient, Like(a, 1)), quotient);
    remainder = IfThenElse(overshot, Add(remainder, b), remainder);
  }
  if constexpr (kIsFloat<V>) {
    const V below = Floor(quotient);
    const V whole = IfThenElse(quotient - below > Like(a, 0.5), below + Like(a, 1), below);
    quotient = IfThenElse(b == zero, a / b, CopySign(whole, a / b));
    remainder = CopySign(remainder, b);
  }
  return {quotient, remainder};
}

// One of the four results above. They share a kernel, since the division is nearly all of the work.
struct DivideWholeFn : CostlyOn<2, kRealNumberTypes> {
  bool floors;
  bool gives_remainder;

  template <class V>
  NDF_INLINE V operator()(V a, V b) const {
    const Division<V> result = floors ? DivideFlooring(a, b) : DivideTruncating(a, b);
    return gives_remainder ? result.remainder : result.quotient;
  }
};

// floor(a / divisor) as a multiplication, for a fixed divisor of at least 2.
struct FloorDivideByConstantFn : Takes<1, kSignedTypes> {
  uint64_t magic;
  int shift;

  // With l = ceil(log2 divisor), ceil(2^(bits - 1 + l) / divisor) is exact for every dividend in
  // [0, 2^(bits - 1)).
  static FloorDivideByConstantFn For(uint64_t divisor, int64_t bits) {
    const int l = std::bit_width(divisor - 1);
    return {{}, static_cast<uint64_t>(((Uint128{1} << (bits - 1 + l)) - 1) / divisor + 1), l - 1};
  }

  template <class V>
  NDF_INLINE V operator()(V a) const {
    // For a negative a, the result is ~(~a / divisor).
    const V sign = ShiftRight<8 * sizeof(LaneOf<V>) - 1>(a);
    const auto size = Bits(Xor(a, sign));
    return Xor(Reinterpret(a, ShiftRightSame(MulHigh(size, Like(size, magic)), shift)), sign);
  }
};

struct IntegerPowerFn : CostlyOn<2, kIntegerTypes> {
  template <class V>
  NDF_INLINE V operator()(V base, V exponent) const {
    const V zero = Like(base, 0);
    const V one = Like(base, 1);
    V result = one;
    if constexpr (kIsSignedInteger<V>) {
      // A negative power truncates to 0, unless the base is 1 or -1, where only its parity matters.
      result = IfThenElse(And(exponent < zero, Abs(base) != one), zero, one);
      exponent = IfThenElse(exponent < zero, And(exponent, one), exponent);
    }
    for (; !InAllLanes(base, exponent == zero); exponent = ShiftRight<1>(exponent)) {
      result = IfThenElse(And(exponent, one) == one, Mul(result, base), result);
      base = Mul(base, base);
    }
    return result;
  }
};

struct NegativeFn : TakesEitherSign<1, kNumberTypes> {
  template <class V>
  NDF_INLINE V operator()(V x) const {
    return Negate(x);
  }
};

struct AbsFn : Takes<1, kSignedTypes | kInexactTypes> {
  template <class V>
  NDF_INLINE auto operator()(V x) const {
    return Abs(x);
  }
};

struct ConjugateFn : Takes<1, kComplexTypes> {
  template <class V>
  NDF_INLINE V operator()(V x) const {
    return {x.real, Negate(x.imag)};
  }
};

struct SignFn : Takes<1, kRealNumberTypes> {
  template <class V>
  NDF_INLINE V operator()(V x) const {
    const V zero = Like(x, 0);
    const V rest = IfThenElse(x == zero, zero, x);  // A NaN stays.
    return IfThenElse(x > zero, Like(x, 1), IfThenElse(x < zero, Negate(Like(x, 1)), rest));
  }
};

struct SqrtFn : Takes<1, kFloatTypes> {
  template <class V>
  NDF_INLINE V operator()(V x) const {
    return Sqrt(x);
  }
};

struct RsqrtFn : Takes<1, kFloatTypes> {
  template <class V>
  NDF_INLINE V operator()(V x) const {
    return Like(x, 1) / Sqrt(x);
  }
};

struct CeilFn : Takes<1, kFloatTypes> {
  template <class V>
  NDF_INLINE V operator()(V x) const {
    return Ceil(x);
  }
};

struct FloorFn : Takes<1, kFloatTypes> {
  template <class V>
  NDF_INLINE V operator()(V x) const {
    return Floor(x);
  }
};

struct RoundFn : Takes<1, kFloatTypes> {
  template <class V>
  NDF_INLINE V operator()(V x) const {
    return Round(x);
  }
};

struct TruncFn : Takes<1, kFloatTypes> {
  template <class V>
  NDF_INLINE V operator()(V x) const {
    return Trunc(x);
  }
};

struct FracFn : Takes<1, kFloatTypes> {
  template <class V>
  NDF_INLINE V operator()(V x) const {
    return x - Trunc(x);
  }
};

using ArithmeticFormulas =
    TypeList<AddFn, SubtractFn, AddScaledFn, MultiplyFn, MaskedProductFn, DivideFn, DivideWholeFn,
             FloorDivideByConstantFn, IntegerPowerFn, NegativeFn, AbsFn, ConjugateFn, SignFn,
             SqrtFn, RsqrtFn, CeilFn, FloorFn, RoundFn, TruncFn, FracFn>;
