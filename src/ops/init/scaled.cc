// Initializers whose noise is scaled to a weight's fan-in and fan-out.
#include <array>
#include <cmath>

#include "ops/init/fillers.h"

namespace ndforge {
namespace {

using namespace init;

// The standard deviation of a standard normal that is cut off at -2 and 2.
constexpr double kTruncatedDeviation = 0.87962566103423978;

double FactorOf(const FanScaled& noise, const Dims& shape) {
  if (!noise.in_axes || !noise.out_axes) RequireNdim(shape, 2);
  const Dims in = noise.in_axes.value_or(Dims{1});
  const Dims out = noise.out_axes.value_or(Dims{0});
  const AxisSet is_in = WithContext("in_axes", [&] { return NormalizeAxes(in, shape.size()); });
  const AxisSet is_out = WithContext("out_axes", [&] { return NormalizeAxes(out, shape.size()); });
  if ((is_in & is_out).any()) {
    Refuse("in_axes {} and out_axes {} must not share an axis of shape {}", in, out, shape);
  }
  double fan_in = 1;
  double fan_out = 1;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (!is_out[axis]) fan_in *= static_cast<double>(shape[axis]);
    if (!is_in[axis]) fan_out *= static_cast<double>(shape[axis]);
  }
  return std::array{(fan_in + fan_out) / 2, fan_in, fan_out}[static_cast<int>(noise.factor_type)];
}

Sampler SamplerOf(Distribution rnd_type, double scale, DType dtype) {
  if (rnd_type == Distribution::kUniform) return UniformSampler(0 - scale, scale, dtype);
  if (rnd_type == Distribution::kGaussian || scale == 0) return NormalSampler(0, scale, dtype);
  return TruncatedNormalSampler(0, scale / kTruncatedDeviation, std::nullopt, std::nullopt, dtype);
}

// The bound or the standard deviation is sqrt(magnitude / factor).
Filler WithMagnitude(const FanScaled& noise, double magnitude, const Dims& shape, DType dtype) {
  const double factor = FactorOf(noise, shape);
  const double scale = factor > 0 ? std::sqrt(magnitude / factor) : 0;  // 0 only if it is empty.
  return Sampled(SamplerOf(noise.rnd_type, scale, dtype), shape);
}

// The variance is scale / factor.
Filler WithVariance(const FanScaled& noise, double scale, const Dims& shape, DType dtype) {
  const bool is_uniform = noise.rnd_type == Distribution::kUniform;
  return WithMagnitude(noise, is_uniform ? 3 * scale : scale, shape, dtype);
}

struct Kaiming : FanScaled {
  Kaiming() : FanScaled(Distribution::kGaussian, Factor::kIn) {}

  double slope = 0;
  std::optional<double> gain;

  Filler Resolve(const Dims& shape, DType dtype) const override {
    if (gain && slope != 0) Refuse("give slope or gain, not both: the slope only sets the gain");
    return WithVariance(*this, gain ? *gain * *gain : 2 / (1 + slope * slope), shape, dtype);
  }
};

struct Lecun : FanScaled {
  Lecun() : FanScaled(Distribution::kGaussian, Factor::kIn) {}

  Filler Resolve(const Dims& shape, DType dtype) const override {
    return WithVariance(*this, 1, shape, dtype);
  }
};

struct VarianceScaling : FanScaled {
  VarianceScaling() : FanScaled(Distribution::kTruncatedGaussian, Factor::kIn) {}

  double scale = 1;

  Filler Resolve(const Dims& shape, DType dtype) const override {
    return WithVariance(*this, scale, shape, dtype);
  }
};

template <class T>
void AnyDistribution(OpBuilder<T>& op) {
  op.Choice("rnd_type", &T::rnd_type, {"uniform", "gaussian", "truncated_gaussian"},
            "The distribution. A truncated one ends at two of its own deviations, and is widened "
            "so that the variance is the same.");
}

template <class T>
void FactorType(OpBuilder<T>& op) {
  op.Choice("factor_type", &T::factor_type, {"avg", "in", "out"},
            "The factor: the mean of the two fans, or one of them.");
}

template <class T>
void AxesOfFans(OpBuilder<T>& op) {
  op.Optional("in_axes", &T::in_axes, "The axes of the inputs. By default axis 1.")
      .Optional(
          "out_axes", &T::out_axes,
          "The axes of the outputs. By default axis 0. The remaining axes count in both fans.")
      .With(AsInitializer);
}

}  // namespace

Filler FanScaled::ResolveTransposed(const Dims& shape, int64_t groups, DType dtype) const {
  if (in_axes || out_axes) return Resolve(shape, dtype);
  RequireNdim(shape, 2);
  if (shape[0] % groups != 0) {
    Refuse("{} groups do not divide the first size of shape {}", groups, shape);
  }
  Dims outputs_first = shape;
  outputs_first[0] = CountElements({shape[1], groups});
  outputs_first[1] = shape[0] / groups;
  return Resolve(outputs_first, dtype);
}

Filler Xavier::Resolve(const Dims& shape, DType dtype) const {
  return WithMagnitude(*this, magnitude, shape, dtype);
}

void RegisterScaledInitializers(OpRegistry& ops) {
  ops.Add<Xavier>(
         "init.xavier",
         "Fills a weight with noise scaled to its fan-in and fan-out.\n\n"
         "The scale is `sqrt(magnitude / factor)`. For shape `(out, in, ...)`, the fans are "
         "`in` and `out` times the product of the other sizes.")
      .Choice("rnd_type", &Xavier::rnd_type, {"uniform", "gaussian"},
              "Uniform on `[-scale, scale)`, or normal with mean 0 and standard deviation `scale`.")
      .With(FactorType)
      .Optional("magnitude", &Xavier::magnitude, "The square of the scale when the factor is 1.",
                kNonNegative)
      .With(AxesOfFans);

  ops.Add<Kaiming>("init.kaiming",
                   "Fills a rectifier's weight with noise of variance `gain**2 / factor`.\n\n"
                   "It is also known as He or MSRA initialization.")
      .With(AnyDistribution)
      .With(FactorType)
      .Optional("slope", &Kaiming::slope, "The rectifier's slope below zero.", kFinite)
      .Optional("gain", &Kaiming::gain, "The gain. By default `sqrt(2 / (1 + slope**2))`.",
                kNonNegative)
      .With(AxesOfFans);

  ops.Add<Lecun>("init.lecun", "Fills a weight with noise whose variance is 1 over its fan-in.")
      .With(AnyDistribution)
      .With(AxesOfFans);

  ops.Add<VarianceScaling>("init.variance_scaling",
                           "Fills a weight with noise of variance `scale / factor`.")
      .Optional("scale", &VarianceScaling::scale, "The variance when the factor is 1.",
                kNonNegative)
      .With(FactorType)
      .With(AnyDistribution)
      .With(AxesOfFans);
}

}  // namespace ndforge
