#pragma once

#include <cstdint>

namespace ndforge::cpu {

// Writes to `q` the rows of `a` as Gram-Schmidt would orthonormalize them, times `scale`. Both are
// row-major, with length >= count > 0. It destroys `a`, whose squares must not overflow.
void Orthonormalize(int64_t count, int64_t length, double scale, double* a, double* q);

}  // namespace ndforge::cpu
