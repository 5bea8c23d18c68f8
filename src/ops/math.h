// The math ops that other ops are built from. Each does exactly what its op does.
#pragma once

#include <optional>

#include "launch/arg_values.h"
#include "registry/op.h"

namespace ndforge {

void Add(const ArrayOrScalar& x1, const ArrayOrScalar& x2, const Scalar& alpha, Output& out);
void Multiply(const ArrayOrScalar& x1, const ArrayOrScalar& x2, Output& out);
void MultiplyGradient(Tape& tape, const ArrayOrScalar& x1, const ArrayOrScalar& x2);
void LogSoftmax(const Array& x, const Dims& axes, Output& out);
void Where(const ArrayOrScalar& condition, const ArrayOrScalar& x1, const ArrayOrScalar& x2,
           Output& out);

// No axes means all of them.
void Sum(const Array& x, const std::optional<Dims>& axes, bool keepdims, std::optional<DType> dtype,
         Output& out);

// The new array that `run` gives, as in Computed([&](Output& out) { Multiply(a, b, out); }).
template <class Run>
Array Computed(const Run& run) {
  Array result;
  Output out(result);
  run(out);
  return result;
}

}  // namespace ndforge
