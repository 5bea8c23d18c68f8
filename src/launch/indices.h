// Index arrays as the backends take them: row-major int64.
#pragma once

#include <cstdint>

#include "core/array.h"

namespace ndforge {

enum class Negatives : uint8_t { kFromBack, kRefused };

// Converts integers of any dtype, and brings them to `device` from the CPU. Fails unless each is in
// [-size, size); `axis` is for the error.
Array CheckedIndices(const Array& indices, int axis, int64_t size, Device device,
                     Negatives negatives);

// first + index * step, for checked indices into an axis of `size`.
Array OffsetsOf(const Array& indices, int64_t size, int64_t first, int64_t step);

// Where a mask is true, counted row-major.
Array TruePositions(const Array& mask, Device device);

}  // namespace ndforge
