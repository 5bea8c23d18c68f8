// The element types, and conversions between their bytes and numbers that owe nothing to ndforge.
#ifndef NDFORGE_TESTS_ABI_SUPPORT_DTYPES_H_
#define NDFORGE_TESTS_ABI_SUPPORT_DTYPES_H_

#include <array>
#include <complex>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "c_api.h"

namespace ndforge::test {

using Bytes = std::vector<uint8_t>;
using Shape = std::vector<int64_t>;
using Values = std::vector<double>;

inline constexpr std::array kFloatDTypes = {NDF_FLOAT16, NDF_BFLOAT16, NDF_FLOAT32, NDF_FLOAT64};
inline constexpr std::array kAllDTypes = {NDF_BOOL,    NDF_INT8,      NDF_INT16,     NDF_INT32,
                                          NDF_INT64,   NDF_UINT8,     NDF_UINT16,    NDF_UINT32,
                                          NDF_UINT64,  NDF_FLOAT16,   NDF_BFLOAT16,  NDF_FLOAT32,
                                          NDF_FLOAT64, NDF_COMPLEX64, NDF_COMPLEX128};

const char* NameOf(NDFDType dtype);
size_t SizeOf(NDFDType dtype);
NDFDType DTypeNamed(std::string_view name);

template <class T>
constexpr NDFDType DTypeOf() {
  if constexpr (std::is_same_v<T, int8_t>) return NDF_INT8;
  if constexpr (std::is_same_v<T, int16_t>) return NDF_INT16;
  if constexpr (std::is_same_v<T, int32_t>) return NDF_INT32;
  if constexpr (std::is_same_v<T, int64_t>) return NDF_INT64;
  if constexpr (std::is_same_v<T, uint8_t>) return NDF_UINT8;
  if constexpr (std::is_same_v<T, uint16_t>) return NDF_UINT16;
  if constexpr (std::is_same_v<T, uint32_t>) return NDF_UINT32;
  if constexpr (std::is_same_v<T, uint64_t>) return NDF_UINT64;
  if constexpr (std::is_same_v<T, float>) return NDF_FLOAT32;
  if constexpr (std::is_same_v<T, double>) return NDF_FLOAT64;
  if constexpr (std::is_same_v<T, std::complex<float>>) return NDF_COMPLEX64;
  if constexpr (std::is_same_v<T, std::complex<double>>) return NDF_COMPLEX128;
}

template <class T>
Bytes BytesOf(const std::vector<T>& elements) {
  const auto* first = reinterpret_cast<const uint8_t*>(elements.data());
  return Bytes(first, first + (elements.size() * sizeof(T)));
}

template <class T>
std::vector<T> ElementsOf(const Bytes& bytes) {
  std::vector<T> elements(bytes.size() / sizeof(T));
  if (!bytes.empty()) std::memcpy(static_cast<void*>(elements.data()), bytes.data(), bytes.size());
  return elements;
}

// Floats are rounded to nearest, ties to even. Integers must be in range.
Bytes Encode(NDFDType dtype, const Values& values);

// Gives the real parts of complex numbers.
Values Decode(NDFDType dtype, const Bytes& bytes);

// The nearest value of a float type, and the one next to such a value in the direction of `toward`.
double RoundTo(NDFDType dtype, double value);
double NextAfter(NDFDType dtype, double value, double toward);

int64_t CountOf(const Shape& shape);

// In lowercase hexadecimal.
std::string Sha256(const Bytes& bytes);

}  // namespace ndforge::test

#endif  // NDFORGE_TESTS_ABI_SUPPORT_DTYPES_H_
