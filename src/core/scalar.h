#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>

#include "base/arithmetic.h"
#include "base/dtype.h"

namespace ndforge {

// One element of some dtype, in host memory.
struct Element {
  DType dtype;
  alignas(kMaxItemSize) std::array<std::byte, kMaxItemSize> bytes;
};

// A number from the caller, kept exactly. Like a Python number, it has a kind but no width.
class Scalar {
 public:
  Scalar() = default;
  explicit Scalar(bool value) : value_(static_cast<Bool>(value)) {}
  explicit Scalar(int64_t value) : value_(value) {}
  explicit Scalar(uint64_t value) : value_(value) {}
  explicit Scalar(double value) : value_(value) {}
  explicit Scalar(Complex<double> value) : value_(value) {}

  // bool, int64 (uint64 if it needs that), float32 or complex64.
  DType DefaultDType() const;

  // The real part.
  double ToDouble() const;
  float ToFloat() const;

  // Whether it is that real number, of whatever kind.
  bool Equals(double number) const { return ToDouble() == number && Fits(DType::kFloat64); }

  // The whole number that it is, if it is one from -2^64 to 2^64.
  std::optional<Int128> ToWhole() const;

  // Whether As() would succeed.
  bool Fits(DType dtype) const;

  // Rounds to a float type, and truncates to an integer one. Fails if an integer type cannot hold
  // the result, or if an imaginary part would be lost.
  Element As(DType dtype) const;

  // In Python's syntax.
  friend std::string format_as(const Scalar& scalar);

 private:
  std::variant<int64_t, uint64_t, double, Bool, Complex<double>> value_;
};

}  // namespace ndforge
