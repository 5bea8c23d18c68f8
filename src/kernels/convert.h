// Conversions between element types, one element at a time, with the same result on every device.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "base/dtype.h"
#include "base/inline.h"

namespace ndforge {

template <class To, class From>
NDF_INLINE To BitCast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  __builtin_memcpy(&to, &from, sizeof(to));
  return to;
}

// The unsigned integer of T's size.
template <class T>
using WordOf =
    std::conditional_t<sizeof(T) == 8, uint64_t,
                       std::conditional_t<sizeof(T) == 4, uint32_t,
                                          std::conditional_t<sizeof(T) == 2, uint16_t, uint8_t>>>;

NDF_INLINE float Widen(BFloat16 x) { return BitCast<float>(static_cast<uint32_t>(x) << 16); }

NDF_INLINE float Widen(Float16 x) {
#ifdef __CUDA_ARCH__
  float wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(static_cast<uint16_t>(x)));
  return wide;
#else
  const auto bits = static_cast<uint32_t>(x);
  const uint32_t magnitude = (bits & 0x7fff) << 13;
  // The product moves the exponent from one bias to the other, and normalizes subnormals.
  const auto finite = BitCast<uint32_t>(BitCast<float>(magnitude) * 0x1p112F);
  const uint32_t wide = (bits & 0x7c00) == 0x7c00 ? magnitude | 0x7f800000 : finite;
  return BitCast<float>(wide | (bits & 0x8000) << 16);
#endif
}

// These round to nearest, with ties to even.
NDF_INLINE BFloat16 ToBFloat16(float x) {
#if __CUDA_ARCH__ >= 800
  uint16_t narrow;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(narrow) : "f"(x));
  return BFloat16{narrow};
#else
  const auto bits = BitCast<uint32_t>(x);
  const uint32_t rounded = bits + 0x7fff + ((bits >> 16) & 1);
  return static_cast<BFloat16>((x != x ? bits | 0x400000 : rounded) >> 16);
#endif
}

NDF_INLINE Float16 ToFloat16(float x) {
#ifdef __CUDA_ARCH__
  uint16_t narrow;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(narrow) : "f"(x));
  return Float16{narrow};
#else
  const auto bits = BitCast<uint32_t>(x);
  const uint32_t magnitude = bits & 0x7fffffff;
  const auto size = BitCast<float>(magnitude);
  // Adding 0.5 leaves a float32 whose last place is that of a subnormal float16.
  const uint32_t subnormal = BitCast<uint32_t>(size + 0.5F) - BitCast<uint32_t>(0.5F);
  const uint32_t normal = (magnitude - (112U << 23) + 0xfff + ((magnitude >> 13) & 1)) >> 13;
  uint32_t narrow = size < 0x1p-14F ? subnormal : normal;
  narrow = size >= 0x1p16F ? 0x7c00 : narrow;
  narrow = x != x ? 0x7e00 : narrow;
  return static_cast<Float16>(narrow | ((bits >> 16) & 0x8000));
#endif
}

// A float32 that rounds to the same 16-bit float as x itself would. Rounding twice to nearest does
// not, so an inexact result is truncated and gets an odd last bit.
template <class From>
NDF_INLINE float ToFloatForHalf(From x) {
  if constexpr (sizeof(From) <= 2 || std::is_same_v<From, float>) {
    return static_cast<float>(x);
  } else {
    const auto exact = static_cast<double>(x);
    const auto nearest = static_cast<float>(exact);
    const double back = nearest;
    const bool overshot = (exact < 0 ? -back : back) > (exact < 0 ? -exact : exact);
    const uint32_t truncated = BitCast<uint32_t>(nearest) - static_cast<uint32_t>(overshot);
    return BitCast<float>(truncated | static_cast<uint32_t>(back != exact));
  }
}

template <class T>
inline constexpr T kLowest = std::numeric_limits<T>::lowest();
template <class T>
inline constexpr T kHighest = std::numeric_limits<T>::max();

// Truncates. Values out of range give the nearest integer, and NaN gives 0.
template <class To, class From>
NDF_INLINE To SaturateToInteger(From x) {
  constexpr auto kLow = static_cast<From>(kLowest<To>);
  constexpr From kPastHigh = static_cast<From>((kHighest<To> >> 1) + 1) * 2;
  const auto inside = static_cast<To>(x > kLow && x < kPastHigh ? x : 0);
  const To low_or_inside = x <= kLow ? kLowest<To> : inside;
  return x >= kPastHigh ? kHighest<To> : low_or_inside;
}

// Integers wrap, floats saturate into integers, and a complex number gives its real part.
template <class To, class From>
NDF_INLINE To Convert(From x) {
  if constexpr (std::is_same_v<To, From>) {
    return x;
  } else if constexpr (std::is_same_v<From, Bool>) {
    return Convert<To>(std::min<uint8_t>(static_cast<uint8_t>(x), 1));
  } else if constexpr (kIsHalf<From>) {
    return Convert<To>(Widen(x));
  } else if constexpr (kIsComplex<From> && kIsComplex<To>) {
    return {Convert<decltype(To::real)>(x.real), Convert<decltype(To::real)>(x.imag)};
  } else if constexpr (kIsComplex<From> && std::is_same_v<To, Bool>) {
    return static_cast<Bool>(x.real != 0 || x.imag != 0);
  } else if constexpr (kIsComplex<From>) {
    return Convert<To>(x.real);
  } else if constexpr (kIsComplex<To>) {
    return {Convert<decltype(To::real)>(x), 0};
  } else if constexpr (std::is_same_v<To, Bool>) {
    return static_cast<Bool>(x != 0);
  } else if constexpr (std::is_same_v<To, Float16>) {
    return ToFloat16(ToFloatForHalf(x));
  } else if constexpr (std::is_same_v<To, BFloat16>) {
    return ToBFloat16(ToFloatForHalf(x));
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    return SaturateToInteger<To>(x);
  } else {
    return static_cast<To>(x);  // NOLINT(bugprone-signed-char-misuse): int8_t is a number here.
  }
}

template <class T>
struct RealPart {
  using Type = T;
};
template <class T>
struct RealPart<Complex<T>> {
  using Type = T;
};

template <class T>
using RealOf = RealPart<T>::Type;

// The type in which formulas see an element that is stored as T.
template <class T>
using ComputeTypeOf =
    std::conditional_t<kIsHalf<T>, float, std::conditional_t<std::is_same_v<T, Bool>, uint8_t, T>>;

}  // namespace ndforge
