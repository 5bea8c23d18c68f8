// Payne and Hanek's reduction, for angles so large that it takes over a thousand bits of pi.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <numbers>

#include "base/arithmetic.h"
#include "base/inline.h"
#include "kernels/convert.h"
#include "kernels/noinline.h"

namespace ndforge {

// The fractional part of x / (2 pi), in units of 2^-128. x is finite, and its size at least 1.
NDF_INLINE Uint128 FractionOfTurn(double x) {
  // The bits of 1 / (2 pi), from 64 places before the point.
  static constexpr std::array<uint64_t, 20> kBits{
      0x0000000000000000, 0x28be60db9391054a, 0x7f09d5f47d4d3770, 0x36d8a5664f10e410,
      0x7f9458eaf7aef158, 0x6dc91b8e909374b8, 0x01924bba82746487, 0x3f877ac72c4a69cf,
      0xba208d7d4baed121, 0x3a671c09ad17df90, 0x4e64758e60d4ce7d, 0x272117e2ef7e4a0e,
      0xc7fe25fff7816603, 0xfbcbc462d6829b47, 0xdb4d9fb3c9f2c26d, 0xd3d18fd9a797fa8b,
      0x5d49eeb1faf97c5e, 0xcf41ce7de294a4ba, 0x9afed7ec47e35742, 0x1580cc11bf1edaea};
  const auto bits = BitCast<uint64_t>(x);
  const uint64_t significand = (bits & ((uint64_t{1} << 52) - 1)) | uint64_t{1} << 52;
  // The earlier bits of the table would add whole turns.
  const uint64_t first = ((bits >> 52) & 0x7ff) - 1075 + 64;
  std::array<Uint128, 3> products{};
  for (uint64_t i = 0; i < products.size(); ++i) {
    const Uint128 pair = Uint128{kBits[first / 64 + i]} << 64 | kBits[first / 64 + i + 1];
    products[i] = Uint128{significand} * static_cast<uint64_t>(pair >> (64 - first % 64));
  }
  const Uint128 fraction = (products[0] << 64) + products[1] + (products[2] >> 64);
  return x < 0 ? -fraction : fraction;
}

// What ReduceAngle of kernels/trigonometry-inl.h gives, for an x that is too large for that.
template <int kStepsPerTurn, bool kIsAdvanced, class T>
NDF_NOINLINE std::array<T, 2> ReduceHugeAngle(T x) {
  if (std::isinf(x)) return {x * 0, 0};
  constexpr Uint128 kHalfStep = (Uint128{1} << 127) / kStepsPerTurn;
  const Uint128 turn = FractionOfTurn(x) + (kIsAdvanced ? kHalfStep : 0);
  const bool is_odd = ((turn + kHalfStep) & (2 * kHalfStep)) != 0;

  // The signed part of a step that is left, in three pieces that a double holds exactly.
  const auto rest = static_cast<Int128>(turn * kStepsPerTurn);
  constexpr int64_t kPiece = (int64_t{1} << 43) - 1;
  const double top = static_cast<double>(static_cast<int64_t>(rest >> 86)) * 0x1p-42;
  const double middle = static_cast<double>(static_cast<int64_t>(rest >> 43) & kPiece) * 0x1p-85;
  const double bottom = static_cast<double>(static_cast<int64_t>(rest) & kPiece) * 0x1p-128;
  const double high = top + middle;
  const double low = ((top - high) + middle) + bottom;

  constexpr double kPi = std::numbers::pi;
  constexpr double kPiLow = 1.2246467991473532e-16;
  const double r = std::fma(high, kPi, low * kPi + high * kPiLow) * (2.0 / kStepsPerTurn);
  return {static_cast<T>(r), is_odd ? -T{0} : T{0}};
}

}  // namespace ndforge
