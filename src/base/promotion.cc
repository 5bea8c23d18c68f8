#include "base/promotion.h"

#include <algorithm>
#include <array>

namespace ndforge {
namespace {

enum class Kind : uint8_t { kBool, kUnsigned, kSigned, kFloat, kComplex };

constexpr Kind KindOf(DType dtype) {
  if (kFloatTypes.Has(dtype)) return Kind::kFloat;
  if (kSignedTypes.Has(dtype)) return Kind::kSigned;
  if (kUnsignedTypes.Has(dtype)) return Kind::kUnsigned;
  return dtype == DType::kBool ? Kind::kBool : Kind::kComplex;
}

// NumPy's "safe" rule, which lets 64-bit integers into float64.
constexpr bool CastsSafely(DType from, DType to) {
  if (from == to || from == DType::kBool) return true;
  if (KindOf(from) > KindOf(to)) return false;
  const int64_t from_size = ItemSize(RealType(from));
  const int64_t to_size = ItemSize(RealType(to));
  if (kIntegerTypes.Has(from) && kInexactTypes.Has(to) && to_size == 8) return true;
  return from_size < to_size || (RealType(to) == from);
}

constexpr auto kPromotions = [] {
  using enum DType;
  constexpr std::array kRising = {kBool,     kUInt8,   kInt8,    kUInt16,    kInt16,
                                  kUInt32,   kInt32,   kUInt64,  kInt64,     kFloat16,
                                  kBFloat16, kFloat32, kFloat64, kComplex64, kComplex128};
  std::array<std::array<DType, kNumDTypes>, kNumDTypes> table{};
  for (const DType a : kRising) {
    for (const DType b : kRising) {
      table[static_cast<int>(a)][static_cast<int>(b)] = *std::ranges::find_if(
          kRising, [&](DType both) { return CastsSafely(a, both) && CastsSafely(b, both); });
    }
  }
  return table;
}();

}  // namespace

DType PromoteTypes(DType a, DType b) {
  return kPromotions[static_cast<int>(a)][static_cast<int>(b)];
}

DType PromoteWithScalar(DType array, DType scalar) {
  const bool both_are_integers = kIntegerTypes.Has(array) && kIntegerTypes.Has(scalar);
  if (both_are_integers || KindOf(scalar) <= KindOf(array)) return array;
  return kFloatTypes.Has(array) ? PromoteTypes(array, scalar) : scalar;
}

bool CastsWithinKind(DType from, DType to) { return KindOf(from) <= KindOf(to); }

}  // namespace ndforge
