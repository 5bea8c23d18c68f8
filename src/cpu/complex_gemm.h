#pragma once

#include "backend/backend.h"

namespace ndforge::cpu {

// Runs a product of Complex<T> as one of real matrices.
template <class T>
Status MultiplyComplex(const MatmulTask& task) noexcept;

}  // namespace ndforge::cpu
