#pragma once

#include "backend/backend.h"

namespace ndforge::cuda {

// For floats and complex numbers. Loads cuBLAS on first use.
Status MultiplyWithCublas(Queue queue, const MatmulTask& task) noexcept;

}  // namespace ndforge::cuda
