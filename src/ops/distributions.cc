#include "ops/distributions.h"

#include <cmath>

#include "base/error.h"
#include "kernels/convert.h"

namespace ndforge {
namespace {

double RoundParameter(double value, DType dtype, std::string_view name) {
  const double rounded = dtype == DType::kFloat64 ? value : static_cast<float>(value);
  if (!std::isfinite(rounded)) {
    Refuse("{} is {}, which overflows {}", name, value, ComputeType(dtype));
  }
  return rounded;
}

// The next T up or down. Floats of one sign are ordered as their bits are.
template <class T>
double Neighbour(T x, bool upward) {
  using Word = WordOf<T>;
  const auto value = Convert<double>(x);
  if (value == 0) return (upward ? 1 : -1) * Convert<double>(BitCast<T>(Word{1}));
  return Convert<double>(
      BitCast<T>(static_cast<Word>(BitCast<Word>(x) + ((value > 0) == upward ? 1 : -1))));
}

struct Interval {
  double least;
  double greatest;
};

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

Interval ValuesIn(double low, double high, DType dtype) {
  switch (dtype) {
    case DType::kFloat16: return ValuesIn<Float16>(low, high);
    case DType::kBFloat16: return ValuesIn<BFloat16>(low, high);
    case DType::kFloat32: return ValuesIn<float>(low, high);
    default: return ValuesIn<double>(low, high);
  }
}

}  // namespace

Sampler NormalSampler(double loc, double scale, DType dtype) {
  RequireDType(dtype, scalar::Normal::kTypes, "the result");
  return Sampler(scalar::Normal{.loc = RoundParameter(loc, dtype, "loc"),
                                .scale = RoundParameter(scale, dtype, "scale")});
}

Sampler UniformSampler(double low, double high, DType dtype) {
  RequireDType(dtype, scalar::Uniform::kTypes, "the result");
  if (low > high) Refuse("low must not exceed high, but low is {} and high is {}", low, high);
  const double start = RoundParameter(low, dtype, "low");
  const double end = RoundParameter(high, dtype, "high");
  if (low == high) {
    // A width of -0 is the one that leaves even the sign of a zero as it is.
    return Sampler(scalar::Uniform{
        .low = start, .width = -0.0, .factor = 1, .least = start, .greatest = start});
  }
  const Interval values = ValuesIn(low, high, dtype);
  if (values.least > values.greatest) {
    Refuse("no {} value lies in [low, high), which is [{}, {})", dtype, low, high);
  }
  const auto width = [&](double factor) -> double {
    if (dtype == DType::kFloat64) return end / factor - start / factor;
    return static_cast<float>(end / factor) - static_cast<float>(start / factor);
  };
  const double factor = std::isfinite(width(1)) ? 1 : 2;
  return Sampler(scalar::Uniform{.low = start / factor,
                                 .width = width(factor),
                                 .factor = factor,
                                 .least = values.least,
                                 .greatest = values.greatest});
}

}  // namespace ndforge
