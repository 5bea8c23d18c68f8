// What several families of formulas share. Include it before them.

// The polynomial in x with these coefficients, highest power first.
template <class V, class... Rest>
NDF_INLINE V Horner(V x, double highest, Rest... rest) {
  V sum = Like(x, highest);
  ((sum = Fma(sum, x, Like(x, rest))), ...);
  return sum;
}

// Joins neighboring terms of a polynomial in x, which leaves one in x^2, until one term is left.
template <class V, size_t kCount>
NDF_INLINE V JoinPairs(V x, const std::array<V, kCount>& terms) {
  constexpr size_t kOdd = kCount % 2;
  std::array<V, kCount / 2 + kOdd> pairs{terms[0]};
  NDF_UNROLL
  for (size_t i = kOdd; i < pairs.size(); ++i)
    pairs[i] = Fma(terms[2 * i - kOdd], x, terms[2 * i + 1 - kOdd]);
  if constexpr (kCount == 2) {
    return pairs[0];
  } else {
    return JoinPairs(x * x, pairs);
  }
}

// As Horner, by Estrin's scheme: a little less accurate, but few steps wait for each other.
template <class V, class... Coefficients>
NDF_INLINE V Estrin(V x, Coefficients... coefficients) {
  return JoinPairs(x, std::array<V, sizeof...(coefficients)>{Like(x, coefficients)...});
}

template <class V>
inline constexpr bool kIsFloat = std::is_floating_point_v<LaneOf<V>>;

template <class V>
inline constexpr bool kIsSignedInteger = !kIsFloat<V> && std::is_signed_v<LaneOf<V>>;

template <class V>
NDF_INLINE V Infinity(V model) {
  return Like(model, std::numeric_limits<LaneOf<V>>::infinity());
}

template <class V>
NDF_INLINE V NotANumber(V model) {
  return Like(model, std::numeric_limits<LaneOf<V>>::quiet_NaN());
}

// These two keep a NaN, and put -0 below +0.
template <class V>
NDF_INLINE V Maximum(V a, V b) {
  if constexpr (kIsFloat<V>) {
    return IfThenElse(IsEitherNaN(a, b), a + b,
                      FromBits(Bits(LargerOrSecond(a, b)) & Bits(LargerOrSecond(b, a))));
  } else {
    return LargerOrSecond(a, b);
  }
}

template <class V>
NDF_INLINE V Minimum(V a, V b) {
  if constexpr (kIsFloat<V>) {
    // NaN | x is a NaN.
    return FromBits(Bits(SmallerOrSecond(a, b)) | Bits(SmallerOrSecond(b, a)));
  } else {
    return SmallerOrSecond(a, b);
  }
}

#include "kernels/exponential-inl.h"
#include "kernels/logarithm-inl.h"
