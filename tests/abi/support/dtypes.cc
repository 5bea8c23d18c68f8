#include "support/dtypes.h"

#include <fmt/ranges.h>
#include <openssl/sha.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <stdexcept>

namespace ndforge::test {
namespace {

// A 16-bit float, converted by arithmetic on its definition rather than by bit tricks.
template <int kFractionBits>
class ShortFloat {
 public:
  ShortFloat() = default;

  explicit ShortFloat(double value) {
    int magnitude = std::isnan(value) ? kInfinity + (kOne / 2) : kInfinity;
    if (std::isfinite(value)) {
      const int exponent = value == 0 ? kMinExponent : std::max(std::ilogb(value), kMinExponent);
      const auto steps = std::lrint(std::ldexp(std::abs(value), kFractionBits - exponent));
      magnitude = std::min(((exponent - kMinExponent) * kOne) + static_cast<int>(steps), kInfinity);
    }
    bits_ = magnitude | (std::signbit(value) ? kSign : 0);
  }

  explicit operator double() const {
    const int magnitude = bits_ & ~kSign;
    const int binade = std::max((magnitude / kOne) - 1, 0);
    double value = std::ldexp(magnitude - (binade * kOne), binade + kMinExponent - kFractionBits);
    if (magnitude >= kInfinity) value = magnitude == kInfinity ? INFINITY : NAN;
    return (bits_ & kSign) != 0 ? -value : value;
  }

  static double Next(double value, double toward) {
    ShortFloat next(value == 0 ? std::copysign(0.0, toward) : value);
    next.bits_ += value == 0 || (toward > value) == (value > 0) ? 1 : -1;
    return static_cast<double>(next);
  }

 private:
  static constexpr int kSign = 0x8000;
  static constexpr int kOne = 1 << kFractionBits;
  static constexpr int kInfinity = kSign - kOne;
  static constexpr int kMinExponent = 2 - (1 << (14 - kFractionBits));

  uint16_t bits_ = 0;
};

using Float16 = ShortFloat<10>;
using BFloat16 = ShortFloat<7>;

template <class T>
double ToDouble(T element) {
  if constexpr (requires { element.real(); }) {
    return element.real();
  } else {
    return static_cast<double>(element);
  }
}

struct Codec {
  const char* name;
  size_t size;
  double (*round)(double value);
  void (*store)(double value, void* element);
  double (*load)(const uint8_t* element);
};

template <class T>
constexpr Codec CodecFor(const char* name) {
  return {
      .name = name,
      .size = sizeof(T),
      .round = [](double value) { return ToDouble(static_cast<T>(value)); },
      .store = [](double value, void* element) { new (element) T(static_cast<T>(value)); },
      .load =
          [](const uint8_t* element) { return ToDouble(*reinterpret_cast<const T*>(element)); }};
}

// Indexed by NDFDType.
constexpr std::array kCodecs = {
    CodecFor<float>("float32"),
    CodecFor<double>("float64"),
    CodecFor<Float16>("float16"),
    CodecFor<uint8_t>("uint8"),
    CodecFor<int32_t>("int32"),
    CodecFor<int8_t>("int8"),
    CodecFor<int64_t>("int64"),
    CodecFor<bool>("bool"),
    CodecFor<int16_t>("int16"),
    CodecFor<uint16_t>("uint16"),
    CodecFor<uint32_t>("uint32"),
    CodecFor<uint64_t>("uint64"),
    CodecFor<BFloat16>("bfloat16"),
    CodecFor<std::complex<float>>("complex64"),
    CodecFor<std::complex<double>>("complex128"),
};

}  // namespace

const char* NameOf(NDFDType dtype) { return kCodecs.at(dtype).name; }

size_t SizeOf(NDFDType dtype) { return kCodecs.at(dtype).size; }

NDFDType DTypeNamed(std::string_view name) {
  for (const NDFDType dtype : kAllDTypes) {
    if (name == NameOf(dtype)) return dtype;
  }
  throw std::invalid_argument(fmt::format("no dtype is named '{}'", name));
}

Bytes Encode(NDFDType dtype, const Values& values) {
  const Codec& codec = kCodecs.at(dtype);
  Bytes bytes(values.size() * codec.size);
  for (size_t i = 0; i < values.size(); ++i) codec.store(values[i], &bytes[i * codec.size]);
  return bytes;
}

Values Decode(NDFDType dtype, const Bytes& bytes) {
  const Codec& codec = kCodecs.at(dtype);
  Values values(bytes.size() / codec.size);
  for (size_t i = 0; i < values.size(); ++i) values[i] = codec.load(&bytes[i * codec.size]);
  return values;
}

double RoundTo(NDFDType dtype, double value) { return kCodecs.at(dtype).round(value); }

double NextAfter(NDFDType dtype, double value, double toward) {
  switch (dtype) {
    case NDF_FLOAT16: return Float16::Next(value, toward);
    case NDF_BFLOAT16: return BFloat16::Next(value, toward);
    case NDF_FLOAT32: return std::nexttoward(static_cast<float>(value), toward);
    default: return std::nextafter(value, toward);
  }
}

int64_t CountOf(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

std::string Sha256(const Bytes& bytes) {
  std::array<uint8_t, SHA256_DIGEST_LENGTH> digest{};
  SHA256(bytes.data(), bytes.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace ndforge::test
