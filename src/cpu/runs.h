#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "backend/loop.h"
#include "base/inline.h"

namespace ndforge::cpu {

// Calls body(offsets, count), in order, for the stretches of a loop's last axis that make up its
// elements [begin, end). The offsets are those of each operand's first element there.
template <int kOperands, class Body>
NDF_INLINE void ForEachRun(const Loop& loop, int64_t begin, int64_t end, const Body& body) {
  using Offsets = std::array<int64_t, kOperands>;
  const auto strides_along = [&](int axis) NDF_INLINE_LAMBDA {
    Offsets strides;
    for (int k = 0; k < kOperands; ++k) strides[k] = loop.operands[k].strides[axis];
    return strides;
  };
  const auto advance = [](Offsets& offsets, const Offsets& strides, int64_t steps)
                           NDF_INLINE_LAMBDA {
                             for (int k = 0; k < kOperands; ++k) offsets[k] += steps * strides[k];
                           };
  const int last = loop.ndim - 1;
  const int64_t cols = loop.shape[last];
  const int64_t rows = last > 0 ? loop.shape[last - 1] : 1;
  const Offsets row_strides = strides_along(std::max(last - 1, 0));

  while (begin < end) {
    Offsets offsets{};
    int64_t row = 0;
    int64_t col = 0;
    int64_t index = begin;
    for (int axis = last; index > 0; --axis) {
      const int64_t at = index % loop.shape[axis];
      index /= loop.shape[axis];
      advance(offsets, strides_along(axis), at);
      if (axis == last) col = at;
      if (axis == last - 1) row = at;
    }
    // Whole rows follow one another with no division, up to the end of the next axis.
    do {
      const int64_t count = std::min(cols - col, end - begin);
      body(offsets, count);
      begin += count;
      advance(offsets, row_strides, 1);
    } while (col == 0 && ++row < rows && begin < end);
  }
}

}  // namespace ndforge::cpu
