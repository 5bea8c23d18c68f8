#include "ops/random/sampler_parameters.h"

#include <cmath>

#include "base/error.h"
#include "core/scalar.h"

namespace ndforge {
namespace {

using scalar::Interval;

// The next T up or down. Floats of one sign are ordered as their bits are.
template <class T>
double Neighbour(T x, bool upward) {
  using Word = WordOf<T>;
  const auto value = Convert<double>(x);
  if (value == 0) return (upward ? 1 : -1) * Convert<double>(BitCast<T>(Word{1}));
  return Convert<double>(
      BitCast<T>(static_cast<Word>(BitCast<Word>(x) + ((value > 0) == upward ? 1 : -1))));
}

// The first and last T in [low, high). Adding 0 makes any zero positive.
template <class T>
Interval ValuesIn(double low, double high) {
  const T near_low = Convert<T>(low);
  const T near_high = Convert<T>(high);
  const auto least = Convert<double>(near_low);
  const auto greatest = Convert<double>(near_high);
  return {.least = (least >= low ? least : Neighbour(near_low, true)) + 0.0,
          .greatest = (greatest < high ? greatest : Neighbour(near_high, false)) + 0.0};
}

}  // namespace

void RequireOrdered(double low, double high) {
  if (low > high) Refuse("low must not exceed high, but low is {} and high is {}", low, high);
}

void RequireRoomFor(int64_t greatest, DType dtype) {
  if (!Scalar(greatest).Fits(dtype))
    Refuse("a sample could be {}, which does not fit in {}", greatest, dtype);
}

double RoundParameter(double value, DType dtype, std::string_view name) {
  const double rounded = dtype == DType::kFloat64 ? value : static_cast<float>(value);
  if (!std::isfinite(rounded)) {
    Refuse("{} is {}, which overflows {}", name, value, ComputeType(dtype));
  }
  return rounded;
}

Interval ValuesIn(double low, double high, DType dtype) {
  switch (dtype) {
    case DType::kFloat16: return ValuesIn<Float16>(low, high);
    case DType::kBFloat16: return ValuesIn<BFloat16>(low, high);
    case DType::kFloat32: return ValuesIn<float>(low, high);
    default: return ValuesIn<double>(low, high);
  }
}

double LeastPositive(DType dtype) {
  return ValuesIn(std::numeric_limits<double>::denorm_min(), 1, dtype).least;
}

uint64_t BitsOf(double value, DType dtype) {
  return dtype == DType::kFloat64 ? BitCast<uint64_t>(value)
                                  : BitCast<uint32_t>(static_cast<float>(value));
}

}  // namespace ndforge
