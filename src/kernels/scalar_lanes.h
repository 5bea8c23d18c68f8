// The primitives that formulas are written in, for lanes of one element: what a CUDA thread runs.
// cpu/simd_lanes-inl.h supplies the same names for vectors, where many are Highway's own.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "base/inline.h"
#include "kernels/convert.h"

namespace ndforge::scalar {

template <class V>
using LaneOf = V;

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
  return x << kBits;
}

template <int kBits, class U>
NDF_INLINE U ShiftRight(U x) {
  return x >> kBits;
}

template <class V>
NDF_INLINE WordOf<V> Bits(V x) {
  return BitCast<WordOf<V>>(x);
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

// ---- Arithmetic with the same bits on every device ----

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

// Returns x itself, sign of zero included, unless it is outside the bounds. None may be NaN.
template <class V>
NDF_INLINE V KeepWithin(V x, V least, V greatest) {
  x = x < least ? least : x;
  return x > greatest ? greatest : x;
}

// ---- Arithmetic that agrees to rounding ----

// Fused wherever the hardware can.
template <class V>
NDF_INLINE V MulAdd(V a, V b, V c) {
  return Fma(a, b, c);
}

}  // namespace ndforge::scalar
