// Fills arrays of one axis with start + i * step. Callers have checked that they are writable.
#pragma once

#include <cstdint>

#include "core/array.h"

namespace ndforge {

// For an integer dtype, into which the values wrap.
void FillIntegerSequence(const Array& to, int64_t start, int64_t step);

// Computes in float64. An integer dtype truncates, unless `floors`.
void FillRealSequence(const Array& to, double start, double step, bool floors = false);

}  // namespace ndforge
