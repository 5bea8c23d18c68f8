#pragma once

#include "backend/backend.h"

namespace ndforge::cuda {

// For floats and complex numbers. It ignores the bias, and loads cuBLAS on first use.
Status MultiplyWithCublas(Queue queue, const MatmulTask& task) noexcept;

}  // namespace ndforge::cuda
