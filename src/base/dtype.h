#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>

#include "base/type_list.h"

namespace ndforge {

// In the order of the ABI's codes.
enum class DType : uint8_t {
  kFloat32,
  kFloat64,
  kFloat16,
  kUInt8,
  kInt32,
  kInt8,
  kInt64,
  kBool,
  kInt16,
  kUInt16,
  kUInt32,
  kUInt64,
  kBFloat16,
  kComplex64,
  kComplex128,
};

// Elements with no arithmetic of their own. A Bool from another library may be any byte.
enum class Bool : uint8_t {};
enum class Float16 : uint16_t {};
enum class BFloat16 : uint16_t {};

template <class T>
struct Complex {
  T real;
  T imag;
};

using ElementTypes =
    TypeList<float, double, Float16, uint8_t, int32_t, int8_t, int64_t, Bool, int16_t, uint16_t,
             uint32_t, uint64_t, BFloat16, Complex<float>, Complex<double>>;

inline constexpr int kNumDTypes = ElementTypes::kSize;
inline constexpr int kMaxItemSize = sizeof(Complex<double>);

template <class T>
inline constexpr DType kDTypeOf = static_cast<DType>(ElementTypes::kIndexOf<T>);

template <class T>
inline constexpr bool kIsHalf = std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;

template <class T>
inline constexpr bool kIsComplex = false;
template <class T>
inline constexpr bool kIsComplex<Complex<T>> = true;

// Calls visitor.operator()<T>() with the element type of `dtype`.
template <class Visitor>
decltype(auto) VisitDType(DType dtype, const Visitor& visitor) {
  return ElementTypes::Visit(static_cast<int>(dtype), visitor);
}

inline constexpr auto kItemSizes =
    ElementTypes::Table([]<class T>() -> uint8_t { return sizeof(T); });

constexpr int64_t ItemSize(DType dtype) { return kItemSizes[static_cast<int>(dtype)]; }

// A DTypeSet as a template's argument, where nvcc cannot take a class.
enum class DTypeBits : uint16_t {};

class DTypeSet {
 public:
  constexpr DTypeSet(std::initializer_list<DType> dtypes) {
    for (const DType dtype : dtypes) bits_ |= 1U << static_cast<int>(dtype);
  }
  constexpr DTypeSet(DTypeBits bits) : bits_(static_cast<uint32_t>(bits)) {}
  constexpr operator DTypeBits() const { return static_cast<DTypeBits>(bits_); }

  constexpr bool Has(DType dtype) const { return ((bits_ >> static_cast<int>(dtype)) & 1) != 0; }

  constexpr DTypeSet operator|(DTypeSet other) const {
    other.bits_ |= bits_;
    return other;
  }

 private:
  uint32_t bits_ = 0;
};

inline constexpr DTypeSet kHalfTypes{DType::kFloat16, DType::kBFloat16};
inline constexpr DTypeSet kWideFloatTypes{DType::kFloat32, DType::kFloat64};
inline constexpr DTypeSet kFloatTypes = kHalfTypes | kWideFloatTypes;
inline constexpr DTypeSet kComplexTypes{DType::kComplex64, DType::kComplex128};
inline constexpr DTypeSet kSignedTypes{DType::kInt8, DType::kInt16, DType::kInt32, DType::kInt64};
inline constexpr DTypeSet kUnsignedTypes{DType::kUInt8, DType::kUInt16, DType::kUInt32,
                                         DType::kUInt64};
inline constexpr DTypeSet kIntegerTypes = kSignedTypes | kUnsignedTypes;

inline constexpr DTypeSet kBoolType{DType::kBool};
inline constexpr DTypeSet kRealNumberTypes = kIntegerTypes | kFloatTypes;
inline constexpr DTypeSet kRealTypes = kRealNumberTypes | kBoolType;
inline constexpr DTypeSet kInexactTypes = kFloatTypes | kComplexTypes;
inline constexpr DTypeSet kNumberTypes = kRealNumberTypes | kComplexTypes;
inline constexpr DTypeSet kAllTypes = kNumberTypes | kBoolType;

// The 16-bit floats are computed as float32.
constexpr DType ComputeType(DType dtype) { return kHalfTypes.Has(dtype) ? DType::kFloat32 : dtype; }

// The type of a complex number's parts. Other types stay as they are.
constexpr DType RealType(DType dtype) {
  if (dtype == DType::kComplex64) return DType::kFloat32;
  return dtype == DType::kComplex128 ? DType::kFloat64 : dtype;
}

DType DTypeFromCode(int64_t code);
DType DTypeFromName(std::string_view name);

// Fails unless `dtype` is one of `allowed`. `what` names the array or argument.
void RequireDType(DType dtype, DTypeSet allowed, std::string_view what);

std::string_view format_as(DType dtype);

}  // namespace ndforge
