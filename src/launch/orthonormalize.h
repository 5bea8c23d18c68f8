#pragma once

#include "core/array.h"

namespace ndforge {

// Factors the matrix `a` as QR, or if it is wide its transpose, with R's diagonal positive. Writes
// `scale * Q` to `q`, and destroys `a`. Both are float64 on the host, with their longer axis
// contiguous, and are not empty.
void Orthonormalize(const Array& a, double scale, const Array& q);

}  // namespace ndforge
