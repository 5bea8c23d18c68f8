// Runs an elementwise formula on arrays.
#pragma once

#include <initializer_list>

#include "backend/backend.h"
#include "core/array.h"
#include "kernels/formulas.h"
#include "launch/arg_values.h"

namespace ndforge {

using Operands = std::initializer_list<ArrayOrScalar>;

template <class F>
Formula Elementwise(const F& formula) {
  return Formula::Of<scalar::ElementwiseFormulas>(formula);
}

// What a formula reads and what it gives.
struct Signature {
  Signature(DType both) : input(both), output(both) {}
  Signature(DType input_dtype, DType output_dtype) : input(input_dtype), output(output_dtype) {}

  DType input;
  DType output;
};

// Converts the inputs to the formula's dtype, applies it, and converts the result to out's dtype.
// The caller has checked that all are on one device, that `out` is writable, and that the inputs
// broadcast to it. They may overlap it. It fails, before it writes, if a number does not fit.
//
// A number has the precision in which the formula computes. In a comparison it is rounded to the
// input dtype, so that it equals an element that was set to it.
void Map(const Formula& formula, Signature dtypes, const Array& out, Operands inputs);

template <class F>
void Map(const F& formula, Signature dtypes, const Array& out, Operands inputs) {
  Map(Elementwise(formula), dtypes, out, inputs);
}

}  // namespace ndforge
