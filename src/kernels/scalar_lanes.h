// The primitives that formulas are written in, for lanes of one element: what a CUDA thread runs.
// cpu/simd_lanes-inl.h supplies the same names for vectors, where many are Highway's own.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "base/arithmetic.h"
#include "base/inline.h"
#include "kernels/convert.h"
#include "kernels/noinline.h"

namespace ndforge::scalar {

template <class V>
using LaneOf = V;

template <class V>
concept Real = std::is_arithmetic_v<V>;

template <class V>
inline constexpr bool kIs32Bit = sizeof(V) == 4;

// `value` in every lane of a V.
template <class V, class Number>
NDF_INLINE V Like(V /*model*/, Number value) {
  return static_cast<V>(value);
}

// ---- Bits ----

template <int kBits, class U>
NDF_INLINE U ShiftLeft(U x) {
  return static_cast<U>(x << kBits);
}

template <int kBits, class U>
NDF_INLINE U ShiftRight(U x) {
  return static_cast<U>(x >> kBits);
}

template <class V>
NDF_INLINE WordOf<V> Bits(V x) {
  return BitCast<WordOf<V>>(x);
}

// The same bits as the lanes of `model`.
template <class V, class U>
NDF_INLINE V Reinterpret(V /*model*/, U x) {
  return BitCast<V>(x);
}

template <class U>
NDF_INLINE U ShiftRightSame(U x, int count) {
  return static_cast<U>(x >> count);
}

// The upper half of the product of unsigned numbers.
template <class U>
NDF_INLINE U MulHigh(U a, U b) {
  using Wide = std::conditional_t<sizeof(U) == 8, Uint128, uint64_t>;
  return static_cast<U>(static_cast<Wide>(a) * b >> (8 * sizeof(U)));
}

NDF_INLINE float FromBits(uint32_t bits) { return BitCast<float>(bits); }
NDF_INLINE double FromBits(uint64_t bits) { return BitCast<double>(bits); }

// Reads the word as a signed integer.
NDF_INLINE float SignedToFloat(uint32_t x) { return static_cast<float>(static_cast<int32_t>(x)); }
NDF_INLINE double SignedToFloat(uint64_t x) { return static_cast<double>(static_cast<int64_t>(x)); }

NDF_INLINE uint64_t MultiplyLowHalves(uint64_t x, uint32_t factor) {
  return (x & 0xffffffff) * factor;
}

NDF_INLINE uint64_t XorWithKey(uint64_t a, uint64_t b, uint32_t key) { return a ^ b ^ key; }

// ---- Arithmetic, with the same bits on every device ----

template <class V>
NDF_INLINE V Fma(V a, V b, V c) {
  return std::fma(a, b, c);
}

// The correctly rounded root of zero, or of a finite number above 2^-99.
template <class V>
NDF_INLINE V SqrtOfModerate(V x) {
#ifdef __CUDA_ARCH__
  if constexpr (kIs32Bit<V>) {
    // The steps of CUDA's own sqrtf for this range, without its branch for the others.
    float inverse;
    asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(fmaxf(x, 0x1p-99F)));
    const float root = x * inverse;
    return Fma(Fma(-root, root, x), inverse * 0.5F, root);
  }
#endif
  return std::sqrt(x);
}

// These give b on a tie, and if either is NaN.
template <class V>
NDF_INLINE V LargerOrSecond(V a, V b) {
  return a > b ? a : b;
}

template <class V>
NDF_INLINE V SmallerOrSecond(V a, V b) {
  return a < b ? a : b;
}

// The type in which V's arithmetic wraps. Small integers would otherwise become int, and overflow.
template <class V>
using Wrapping = std::conditional_t<std::is_floating_point_v<V>, V, decltype(WordOf<V>() + 0U)>;

template <Real V>
NDF_INLINE V Add(V a, V b) {
  return static_cast<V>(static_cast<Wrapping<V>>(a) + static_cast<Wrapping<V>>(b));
}

template <Real V>
NDF_INLINE V Sub(V a, V b) {
  return static_cast<V>(static_cast<Wrapping<V>>(a) - static_cast<Wrapping<V>>(b));
}

template <Real V>
NDF_INLINE V Mul(V a, V b) {
  return static_cast<V>(static_cast<Wrapping<V>>(a) * static_cast<Wrapping<V>>(b));
}

// Integers truncate. Their divisor is not 0, and the quotient does not overflow.
template <Real V>
NDF_INLINE V Div(V a, V b) {
  return static_cast<V>(a / b);
}

template <Real V>
NDF_INLINE V Negate(V x) {
  return static_cast<V>(-static_cast<Wrapping<V>>(x));
}

template <Real V>
NDF_INLINE V Abs(V x) {
  if constexpr (std::is_floating_point_v<V>) {
    return std::fabs(x);
  } else {
    return x < 0 ? Negate(x) : x;
  }
}

// Whether MulByFloorPow2(x, n), which is x 2^n, is one instruction, as are Mantissa and
// GetExponent. Formulas use them only where they give the same bits as the portable steps.
inline constexpr bool kHasScaleInstruction = false;

NDF_INLINE uint64_t Gather(const uint64_t* table, uint64_t index) { return table[index]; }

// The count is less than the width.
template <class V>
NDF_INLINE V Shl(V x, V count) {
  return static_cast<V>(static_cast<Wrapping<V>>(x) << count);
}

template <class V>
NDF_INLINE V Shr(V x, V count) {
  return static_cast<V>(x >> count);
}

// clang-format off
template <class V> NDF_INLINE V Sqrt(V x) { return std::sqrt(x); }
template <class V> NDF_INLINE V Floor(V x) { return std::floor(x); }
template <class V> NDF_INLINE V Ceil(V x) { return std::ceil(x); }
template <class V> NDF_INLINE V Trunc(V x) { return std::trunc(x); }
template <class V> NDF_INLINE V Round(V x) { return std::rint(x); }
template <class V> NDF_INLINE V CopySign(V size, V sign) { return std::copysign(size, sign); }

// ---- Masks, which comparisons give. And, Or, Xor and Not also take integers. ----

template <class V> NDF_INLINE V IfThenElse(bool mask, V yes, V no) { return mask ? yes : no; }
template <class V> NDF_INLINE V And(V a, V b) { return static_cast<V>(a & b); }
template <class V> NDF_INLINE V Or(V a, V b) { return static_cast<V>(a | b); }
template <class V> NDF_INLINE V Xor(V a, V b) { return static_cast<V>(a ^ b); }
template <class V> NDF_INLINE V Not(V x) { return static_cast<V>(~x); }
NDF_INLINE bool Not(bool mask) { return !mask; }

template <class V> NDF_INLINE bool IsNaN(V x) { return x != x; }
template <class V> NDF_INLINE bool IsEitherNaN(V a, V b) { return IsNaN(a) || IsNaN(b); }
template <class V> NDF_INLINE bool IsInf(V x) { return std::isinf(x); }
template <class V> NDF_INLINE bool IsFinite(V x) { return std::isfinite(x); }

// Whether a mask over V is true in every lane, or in none.
template <class V> NDF_INLINE bool InAllLanes(V /*model*/, bool mask) { return mask; }
template <class V> NDF_INLINE bool InNoLane(V /*model*/, bool mask) { return !mask; }
// clang-format on

// Runs a function of single elements, which gives an array of them, in the lanes that want it. The
// others get zeros. It is for rare work that has no vector form, and at least one lane wants it.
template <auto kFunction, class... V>
NDF_NOINLINE auto LaneByLane(bool /*is_wanted*/, V... inputs) {
  return kFunction(inputs...);
}

}  // namespace ndforge::scalar
