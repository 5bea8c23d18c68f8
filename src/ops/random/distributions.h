// Checks a distribution's parameters against the output's dtype, and rounds them once.
#pragma once

#include <optional>

#include "launch/sample.h"

namespace ndforge {

Sampler NormalSampler(double loc, double scale, DType dtype);
Sampler UniformSampler(double low, double high, DType dtype);

Sampler BernoulliSampler(double p, DType dtype);
Sampler ExponentialSampler(double scale, DType dtype);
Sampler LogNormalSampler(double mean, double sigma, DType dtype);
Sampler PoissonSampler(double lam, DType dtype);
Sampler GammaSampler(double alpha, double scale, DType dtype);

// For a float dtype.
scalar::Uniform UniformParameters(double low, double high, DType dtype);

// The bounds are absolute, included, and may be infinite. Each defaults to two `scale`s from `loc`.
Sampler TruncatedNormalSampler(double loc, double scale, std::optional<double> low,
                               std::optional<double> high, DType dtype);

}  // namespace ndforge
