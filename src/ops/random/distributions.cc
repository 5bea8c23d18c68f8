#include "ops/random/distributions.h"

#include <cmath>

#include "base/error.h"
#include "ops/random/sampler_parameters.h"

namespace ndforge {

Sampler NormalSampler(double loc, double scale, DType dtype) {
  RequireDType(dtype, kInexactTypes, "the result");
  const DType part = RealType(dtype);
  if (part == dtype) {
    return {scalar::Normal{.loc = RoundParameter(loc, dtype, "loc"),
                           .scale = RoundParameter(scale, dtype, "scale")},
            dtype};
  }
  // The variance is shared between the parts.
  return {scalar::Normal{.loc = RoundParameter(loc, part, "loc"),
                         .scale = RoundParameter(scale * (std::numbers::sqrt2 / 2), part, "scale"),
                         .odd_loc = 0},
          part};
}

scalar::Uniform UniformParameters(double low, double high, DType dtype) {
  RequireOrdered(low, high);
  const double start = RoundParameter(low, dtype, "low");
  const double end = RoundParameter(high, dtype, "high");
  // A width of -0 is the one that leaves even the sign of a zero as it is.
  if (low == high) return {.low = start, .width = -0.0, .factor = 1, .values = {start, start}};
  const scalar::Interval values = ValuesIn(low, high, dtype);
  if (values.least > values.greatest) {
    Refuse("no {} value lies in [low, high), which is [{}, {})", dtype, low, high);
  }
  const auto width = [&](double factor) -> double {
    if (dtype == DType::kFloat64) return end / factor - start / factor;
    return static_cast<float>(end / factor) - static_cast<float>(start / factor);
  };
  const double factor = std::isfinite(width(1)) ? 1 : 2;
  return {.low = start / factor, .width = width(factor), .factor = factor, .values = values};
}

Sampler UniformSampler(double low, double high, DType dtype) {
  RequireDType(dtype, kFloatTypes, "the result");
  return {UniformParameters(low, high, dtype), dtype};
}

Sampler BernoulliSampler(double p, DType dtype) {
  RequireDType(dtype, kRealTypes, "the result");
  const DType word = WordType(dtype);
  return {scalar::Bernoulli{.threshold = static_cast<uint64_t>(
                                std::rint(p * (word == DType::kUInt64 ? 0x1p63 : 0x1p31))),
                            .one = kWideFloatTypes.Has(dtype) ? BitsOf(1, dtype) : 1},
          word};
}

Sampler PoissonSampler(double lam, DType dtype) {
  RequireDType(dtype, kRealNumberTypes, "the result");
  // A sample beyond this has a chance under 10^-20.
  RequireRoomFor(static_cast<int64_t>(lam + 10 * std::sqrt(lam) + 20), dtype);
  if (lam < 30)
    return {scalar::PoissonByInversion{.lam = lam, .chance_of_zero = scalar::math::Exp(-lam)},
            DType::kFloat64};
  const double b = 0.931 + 2.53 * std::sqrt(lam);
  return {scalar::PoissonByRejection{.lam = lam,
                                     .a = -0.059 + 0.02483 * b,
                                     .b = b,
                                     .inverse_alpha = 1.1239 + 1.1328 / (b - 3.4)},
          DType::kFloat64,
          {.fallback = BitsOf(std::floor(lam), DType::kFloat64)}};
}

Sampler ExponentialSampler(double scale, DType dtype) {
  RequireDType(dtype, kFloatTypes, "the result");
  return {
      scalar::ExponentialSampler{.half_scale = RoundParameter(scale / 2, dtype, "half of scale"),
                                 .least = scale > 0 ? LeastPositive(dtype) : 0},
      dtype};
}

Sampler LogNormalSampler(double mean, double sigma, DType dtype) {
  RequireDType(dtype, kFloatTypes, "the result");
  return {scalar::LogNormal{{.loc = RoundParameter(mean, dtype, "mean"),
                             .scale = RoundParameter(sigma, dtype, "sigma")}},
          ComputeType(dtype)};
}

Sampler GammaSampler(double alpha, double scale, DType dtype) {
  RequireDType(dtype, kFloatTypes, "the result");
  const double d = (alpha < 1 ? alpha + 1 : alpha) - 1.0 / 3;
  const auto make = [&]<bool kIsBoosted>() -> Sampler {
    const scalar::Gamma<kIsBoosted> gamma{
        .c = RoundParameter(1 / std::sqrt(9 * d), dtype, "alpha"),
        .minus_six_d = RoundParameter(-6 * d, dtype, "-6 alpha"),
        .d_times_scale = RoundParameter(d * scale, dtype, "alpha * scale"),
        .boost_power = RoundParameter(std::max(-0.5 / alpha, -1e30), dtype, "alpha"),
        .least = scale > 0 ? LeastPositive(dtype) : 0};
    return {gamma, ComputeType(dtype), {.fallback = BitsOf(gamma.d_times_scale, dtype)}};
  };
  return alpha < 1 ? make.operator()<true>() : make.operator()<false>();
}

}  // namespace ndforge
