// Our private copy of OpenBLAS, which only ever works on the calling thread.
#pragma once

#include "backend/matmul.h"

namespace ndforge::cpu {

// Computes one product. Returns false, having written nothing, if a size or stride is past
// OpenBLAS's integers, or if the process is exiting. T is one of kIsBlasType.
template <class T>
bool MultiplyWithBlas(const Product& product, const T* a, const T* b, T* c) noexcept;

}  // namespace ndforge::cpu
