#pragma once

#include <cstdint>

#include "base/inline.h"

namespace ndforge {

__extension__ using Int128 = __int128;
__extension__ using Uint128 = unsigned __int128;

// For a non-negative count and a positive divisor.
NDF_INLINE constexpr int64_t DivideUp(int64_t count, int64_t divisor) {
  return count / divisor + static_cast<int64_t>(count % divisor != 0);
}

NDF_INLINE constexpr int64_t RoundUp(int64_t count, int64_t multiple) {
  return DivideUp(count, multiple) * multiple;
}

}  // namespace ndforge
