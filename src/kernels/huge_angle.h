// Payne and Hanek's reduction, for angles so large that it takes over a thousand bits of pi.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>

#include "base/arithmetic.h"
#include "base/inline.h"
#include "kernels/convert.h"

namespace ndforge {

// The fractional part of x / (2 pi), in units of 2^-128. x is finite, and its size at least 1.
template <class T>
NDF_INLINE Uint128 FractionOfTurn(T x) {
  // The bits of 1 / (2 pi), from 64 places before the point.
  static constexpr std::array<uint64_t, 20> kBits{
      0x0000000000000000, 0x28be60db9391054a, 0x7f09d5f47d4d3770, 0x36d8a5664f10e410,
      0x7f9458eaf7aef158, 0x6dc91b8e909374b8, 0x01924bba82746487, 0x3f877ac72c4a69cf,
      0xba208d7d4baed121, 0x3a671c09ad17df90, 0x4e64758e60d4ce7d, 0x272117e2ef7e4a0e,
      0xc7fe25fff7816603, 0xfbcbc462d6829b47, 0xdb4d9fb3c9f2c26d, 0xd3d18fd9a797fa8b,
      0x5d49eeb1faf97c5e, 0xcf41ce7de294a4ba, 0x9afed7ec47e35742, 0x1580cc11bf1edaea};
  constexpr int kPlaces = std::numeric_limits<T>::digits - 1;
  constexpr int kBias = std::numeric_limits<T>::max_exponent - 1;
  constexpr uint64_t kLeadingBit = uint64_t{1} << kPlaces;
  const auto bits = uint64_t{BitCast<WordOf<T>>(std::fabs(x))};
  const uint64_t significand = (bits & (kLeadingBit - 1)) | kLeadingBit;
  // The earlier bits of the table would add whole turns.
  const uint64_t first = (bits >> kPlaces) - kBias - kPlaces + 64;
  const auto product = [&](uint64_t i) NDF_INLINE_LAMBDA {
    const uint64_t word =
        kBits[first / 64 + i] << first % 64 | kBits[first / 64 + i + 1] >> 1 >> (63 - first % 64);
    return Uint128{significand} * word;
  };
  Uint128 fraction = (product(0) << 64) + product(1);
  if constexpr (sizeof(T) == 8) fraction += product(2) >> 64;
  // Negated without a branch, which mixed signs would defeat.
  const auto sign = -static_cast<Uint128>(x < 0);
  return (fraction ^ sign) - sign;
}

// pi times a fraction in units of 2^-128, with the digits that a T needs even if it is tiny.
template <class T>
NDF_INLINE double TimesPi(Int128 fraction) {
  constexpr double kPi = std::numbers::pi;
  if constexpr (sizeof(T) == 4) {
    return static_cast<double>(static_cast<int64_t>(fraction >> 64)) * (0x1p-64 * kPi);
  } else {
    // Three pieces that a double holds exactly.
    constexpr int64_t kPiece = (int64_t{1} << 43) - 1;
    const double top = static_cast<double>(static_cast<int64_t>(fraction >> 86)) * 0x1p-42;
    const double middle =
        static_cast<double>(static_cast<int64_t>(fraction >> 43) & kPiece) * 0x1p-85;
    const double bottom = static_cast<double>(static_cast<int64_t>(fraction) & kPiece) * 0x1p-128;
    const double high = top + middle;
    const double low = ((top - high) + middle) + bottom;
    constexpr double kPiLow = 1.2246467991473532e-16;
    return std::fma(high, kPi, low * kPi + high * kPiLow);
  }
}

// What ReduceAngle of kernels/trigonometry-inl.h gives, for an x that is too large for that.
template <int kStepsPerTurn, bool kIsAdvanced, class T>
NDF_INLINE std::array<T, 2> ReduceHugeAngle(T x) {
  if (std::isinf(x)) return {x * 0, 0};
  constexpr Uint128 kHalfStep = (Uint128{1} << 127) / kStepsPerTurn;
  const Uint128 turn = FractionOfTurn(x) + (kIsAdvanced ? kHalfStep : 0);
  const auto steps = static_cast<WordOf<T>>((turn + kHalfStep) / (2 * kHalfStep));
  const auto flip = BitCast<T>(static_cast<WordOf<T>>(steps << (8 * sizeof(T) - 1)));

  // The signed part of a step that is left.
  const auto rest = static_cast<Int128>(turn * kStepsPerTurn);
  return {static_cast<T>(TimesPi<T>(rest) * (2.0 / kStepsPerTurn)), flip};
}

}  // namespace ndforge
