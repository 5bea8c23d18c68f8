// Runs an elementwise formula on arrays.
#pragma once

#include <initializer_list>

#include "backend/backend.h"
#include "core/array.h"
#include "kernels/formulas.h"

namespace ndforge {

using ArrayList = std::initializer_list<const Array*>;

void MapErased(const Formula& formula, DType dtype, ArrayList outputs, ArrayList inputs);

// Converts the inputs to `dtype`, applies the formula, and converts the results to the outputs'
// dtypes. The caller has checked that all are on one device, that the outputs are writable and of
// one shape, and that the inputs broadcast to it. Inputs may overlap outputs.
template <class F>
void Map(const F& formula, DType dtype, ArrayList outputs, ArrayList inputs) {
  MapErased(Formula::Of<scalar::ElementwiseFormulas>(formula), dtype, outputs, inputs);
}

}  // namespace ndforge
