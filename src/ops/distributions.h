// Checks a distribution's parameters against the output's dtype, and rounds them once.
#pragma once

#include "runtime/sample.h"

namespace ndforge {

Sampler NormalSampler(double loc, double scale, DType dtype);
Sampler UniformSampler(double low, double high, DType dtype);

}  // namespace ndforge
