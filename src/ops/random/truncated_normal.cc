// Chooses among the four methods for a truncated normal. docs/random.md has the rule.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/error.h"
#include "ops/random/distributions.h"
#include "ops/random/sampler_parameters.h"

namespace ndforge {
namespace {

// erf(z / sqrt 2) for |z| <= 3, by Taylor's series, since libm's last bits vary.
double ChanceWithin(double z) {
  double sum = 0;
  double term = z;
  for (int n = 0; n < 40; ++n) {
    sum += term / (2 * n + 1);
    term *= -z * z / (2 * n + 2);
  }
  return sum * (std::numbers::sqrt2 * std::numbers::inv_sqrtpi);
}

class Truncation {
 public:
  Truncation(double loc, double scale, std::optional<double> low, std::optional<double> high,
             DType dtype)
      : loc_(loc),
        scale_(scale),
        low_(low.value_or(loc - 2 * scale)),
        high_(high.value_or(loc + 2 * scale)),
        a_(low ? (*low - loc) / scale : -2),
        b_(high ? (*high - loc) / scale : 2),
        dtype_(dtype) {}

  Sampler Where() {
    RequireOrdered(low_, high_);
    if (scale_ == 0 && (loc_ < low_ || loc_ > high_)) {
      Refuse("scale is 0, but loc is {}, which is outside [{}, {}]", loc_, low_, high_);
    }
    if (scale_ == 0) return UniformSampler(loc_, loc_, dtype_);
    if (low_ == high_) return UniformSampler(low_, low_, dtype_);
    values_ = ValuesIn(std::max(low_, -kLargest), std::nextafter(high_, INFINITY), dtype_);
    if (values_.least > values_.greatest) {
      Refuse("no {} value lies in [low, high], which is [{}, {}]", dtype_, low_, high_);
    }

    const double width = std::isfinite(high_ - low_) ? (high_ - low_) / scale_ : b_ - a_;
    const double gap = std::max({a_, -b_, 0.0});  // From the mean to the interval.
    if (dtype_ != DType::kFloat64 && a_ >= -3 && b_ <= 3 && width >= 1 && gap <= 1)
      return ByInversion();
    if (gap == 0) return width >= 2.5 ? FromNormal() : FromUniform(width, gap);
    const double rate =
        gap < 1e100 ? (gap + std::sqrt(gap * gap + 4)) / 2 : std::min(gap, kLargest);
    return width * rate <= 1 ? FromUniform(width, gap) : FromExponential(width, rate);
  }

 private:
  static constexpr double kLargest = std::numeric_limits<double>::max();

  double Round(double value, std::string_view name = "a bound") const {
    return RoundParameter(value, dtype_, name);
  }

  // For a limit that may be too far away to matter.
  double RoundLimit(double value) const { return Round(std::clamp(value, -1e30, 1e30)); }

  Rejection FallBackTo(double value) const {
    return {.fallback = BitsOf(values_.Clamp(value), dtype_)};
  }

  Sampler ByInversion() const {
    const double from = ChanceWithin(a_);
    const double to = ChanceWithin(b_);
    return {scalar::TruncatedByInversion{.middle = Round((from + to) / 2),
                                         .per_word = Round((to - from) * 0x1p-32),
                                         .loc = Round(loc_, "loc"),
                                         .scale = Round(scale_, "scale"),
                                         .values = values_},
            dtype_};
  }

  Sampler FromNormal() const {
    return {scalar::TruncatedFromNormal{.z_low = RoundLimit(a_),
                                        .z_high = RoundLimit(b_),
                                        .loc = Round(loc_, "loc"),
                                        .scale = Round(scale_, "scale"),
                                        .values = values_},
            ComputeType(dtype_), FallBackTo(loc_)};
  }

  // It measures up from `low`, unless the interval lies below the mean.
  bool IsMirrored() const { return b_ < 0; }

  Sampler FromBound(bool is_exponential, std::array<double, 3> cost, double y_limit,
                    double per_y) const {
    const double bound = IsMirrored() ? high_ : low_;
    return {scalar::TruncatedFromBound{.is_exponential = is_exponential,
                                       .cost = {Round(cost[0]), Round(cost[1]), Round(cost[2])},
                                       .y_limit = RoundLimit(y_limit),
                                       .bound = Round(bound),
                                       .per_y = Round(IsMirrored() ? -per_y : per_y, "scale"),
                                       .values = values_},
            ComputeType(dtype_), FallBackTo(bound)};
  }

  // The cost is z^2 - gap^2, at z = start + y width.
  Sampler FromUniform(double width, double gap) const {
    const double start = IsMirrored() ? -b_ : a_;
    return FromBound(false, {width * width, 2 * start * width, gap > 0 ? 0 : start * start}, 1,
                     high_ - low_);
  }

  // The cost is (z - rate)^2, at z = gap + y / (2 rate). And rate - gap = 1 / rate.
  Sampler FromExponential(double width, double rate) const {
    const double step = 0.5 / rate;
    const double square = step * step;
    return FromBound(true, {square, -4 * square, 4 * square}, 2 * width * rate, scale_ * step);
  }

  double loc_;
  double scale_;
  double low_;
  double high_;
  double a_;  // The bounds, in standard deviations from the mean.
  double b_;
  DType dtype_;
  scalar::Interval values_{};
};

}  // namespace

Sampler TruncatedNormalSampler(double loc, double scale, std::optional<double> low,
                               std::optional<double> high, DType dtype) {
  RequireDType(dtype, kFloatTypes, "the result");
  if (std::isnan(low.value_or(0))) Refuse("low must be a number, but is nan");
  if (std::isnan(high.value_or(0))) Refuse("high must be a number, but is nan");
  return Truncation(loc, scale, low, high, dtype).Where();
}

}  // namespace ndforge
