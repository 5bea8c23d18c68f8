// cuRAND's Philox block function, callable from the host as well.
#pragma once

#include <vector_functions.h>

#include <cstdint>

#include "base/inline.h"
#include "kernels/stream.h"

#define QUALIFIERS static NDF_INLINE
#include <curand_philox4x32_x.h>
#undef QUALIFIERS

namespace ndforge::cuda {

NDF_INLINE uint4 PhiloxBlock(Stream stream, uint32_t number_low, uint32_t number_high) {
  const uint4 counter{number_low, number_high, static_cast<uint32_t>(stream.draw),
                      static_cast<uint32_t>(stream.draw >> 32)};
  const uint2 key{static_cast<uint32_t>(stream.seed), static_cast<uint32_t>(stream.seed >> 32)};
  return curand_Philox4x32_10(counter, key);
}

}  // namespace ndforge::cuda
