// The math ops that other ops are built from. Each does exactly what its op does.
#pragma once

#include <optional>

#include "launch/arg_values.h"
#include "launch/reduce.h"
#include "registry/op.h"

namespace ndforge {

void Add(const ArrayOrScalar& x1, const ArrayOrScalar& x2, const Scalar& alpha, Output& out);
void Multiply(const ArrayOrScalar& x1, const ArrayOrScalar& x2, Output& out);
void MultiplyGradient(Tape& tape, const ArrayOrScalar& x1, const ArrayOrScalar& x2);
void LogSoftmax(const Array& x, const Dims& axes, Output& out);
Array LogSoftmaxGradient(const Array& grad, const Array& result, AxisSet axes);
void Where(const ArrayOrScalar& condition, const ArrayOrScalar& x1, const ArrayOrScalar& x2,
           Output& out);
void WhereGradient(Tape& tape, const ArrayOrScalar& condition, const ArrayOrScalar& x1,
                   const ArrayOrScalar& x2);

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

// The call, as a function of its argument `x`.
template <class T>
auto AsFunction(const T& call) {
  return [call](const Array& x) {
    T on_x = call;
    on_x.x = &x;
    return Computed([&](Output& out) { on_x.Run(out); });
  };
}

}  // namespace ndforge
