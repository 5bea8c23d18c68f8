#include "core/scalar.h"

#include <cmath>
#include <cstring>
#include <utility>

#include "base/error.h"
#include "kernels/convert.h"

namespace ndforge {
namespace {

template <class To, class From>
bool Holds(From value) {
  if constexpr (kIsComplex<From>) {
    return kIsComplex<To> || std::is_same_v<To, Bool> || (value.imag == 0 && Holds<To>(value.real));
  } else if constexpr (std::is_integral_v<To> && std::is_integral_v<From>) {
    return std::in_range<To>(value);
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    const From whole = std::trunc(value);
    return whole >= static_cast<From>(kLowest<To>) && whole < static_cast<From>(kHighest<To>) + 1;
  } else {
    return true;
  }
}

}  // namespace

DType Scalar::DefaultDType() const {
  if (std::holds_alternative<double>(value_)) return DType::kFloat32;
  if (std::holds_alternative<Bool>(value_)) return DType::kBool;
  if (std::holds_alternative<Complex<double>>(value_)) return DType::kComplex64;
  const auto* large = std::get_if<uint64_t>(&value_);
  return large != nullptr && !std::in_range<int64_t>(*large) ? DType::kUInt64 : DType::kInt64;
}

double Scalar::ToDouble() const {
  return std::visit([](auto value) { return Convert<double>(value); }, value_);
}

float Scalar::ToFloat() const {
  return std::visit([](auto value) { return Convert<float>(value); }, value_);
}

std::optional<Int128> Scalar::ToWhole() const {
  if (const auto* value = std::get_if<int64_t>(&value_)) return *value;
  if (const auto* value = std::get_if<uint64_t>(&value_)) return *value;
  const double real = ToDouble();
  if (!Equals(std::trunc(real)) || std::abs(real) > 0x1p64) return std::nullopt;
  return static_cast<Int128>(real);
}

bool Scalar::Fits(DType dtype) const {
  return VisitDType(dtype, [&]<class T>() {
    return std::visit([](auto value) { return Holds<T>(value); }, value_);
  });
}

Element Scalar::As(DType dtype) const {
  Element element{.dtype = dtype, .bytes = {}};
  VisitDType(dtype, [&]<class T>() {
    const auto store = [&](auto value) {
      if (!Holds<T>(value)) Refuse("the value {} does not fit in {}", *this, dtype);
      const T converted = Convert<T>(value);
      std::memcpy(element.bytes.data(), &converted, sizeof(T));
    };
    std::visit(store, value_);
  });
  return element;
}

std::string format_as(const Scalar& scalar) {
  const auto show = []<class T>(T value) -> std::string {
    if constexpr (std::is_same_v<T, Bool>) {
      return value == Bool{} ? "False" : "True";
    } else if constexpr (kIsComplex<T>) {
      return fmt::format("({}{:+}j)", value.real, value.imag);
    } else {
      const std::string text = fmt::format("{}", value);
      const bool looks_whole = text.find_first_not_of("-0123456789") == std::string::npos;
      return std::is_floating_point_v<T> && looks_whole ? text + ".0" : text;
    }
  };
  return std::visit(show, scalar.value_);
}

}  // namespace ndforge
