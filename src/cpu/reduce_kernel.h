#pragma once

#include <cstddef>
#include <cstdint>

#include "backend/backend.h"

namespace ndforge::cpu {

// One exact reduction for one dtype and instruction set. Elements are contiguous, and rows are
// `row_stride` bytes apart. Arrays of totals have room for a whole number of vectors.
struct ReduceKernel {
  void (*reset)(std::byte* totals, int64_t count);
  // Adds `count` elements to one total. Returns whether they hold a new extreme.
  bool (*along)(const std::byte* x, int64_t count, std::byte* total);
  // Adds each column to its own total.
  void (*across)(const std::byte* x, int64_t row_stride, int64_t rows, int64_t cols,
                 std::byte* totals);

  // For extremes only. The first position that holds `best` or a NaN, which one must.
  int64_t (*locate_along)(const std::byte* x, int64_t count, const std::byte* best);
  // Where a row holds a column's best, stores its number, counted from `first_row`. The lowest
  // wins.
  void (*locate_across)(const std::byte* x, int64_t row_stride, int64_t rows, int64_t cols,
                        const std::byte* best, int32_t first_row, int32_t* positions);
};

ReduceKernel FindReduceKernel(const ReduceTask& task) noexcept;

}  // namespace ndforge::cpu
