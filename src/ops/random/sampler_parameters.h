// Turns a distribution's float64 parameters into what its sampler uses. Like the samplers, this may
// use only correctly rounded operations.
#pragma once

#include <cstdint>
#include <string_view>

#include "kernels/formulas.h"

namespace ndforge {

void RequireOrdered(double low, double high);

void RequireRoomFor(int64_t greatest, DType dtype);

// The unsigned type in which whole numbers of `dtype` are sampled.
inline DType WordType(DType dtype) {
  return ItemSize(dtype) == 8 ? DType::kUInt64 : DType::kUInt32;
}

// Rounds to the type in which `dtype` is computed, and fails if that overflows.
double RoundParameter(double value, DType dtype, std::string_view name);

// The first and last value of a float dtype in [low, high). They are out of order if there is none.
scalar::Interval ValuesIn(double low, double high, DType dtype);

double LeastPositive(DType dtype);

// In the type in which `dtype` is computed.
uint64_t BitsOf(double value, DType dtype);

}  // namespace ndforge
