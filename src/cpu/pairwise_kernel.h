#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "backend/backend.h"

namespace ndforge::cpu {

// One reduction of backend/pairwise.h, for one dtype and instruction set. Elements are contiguous.
// Arrays of totals and centers have room for a whole number of vectors.
struct PairwiseKernel {
  // The totals of one part of each of some lines. It is not empty.
  using Along = void (*)(const std::byte* x, int64_t count, int64_t line_stride, int64_t lines,
                         const std::byte* centers, std::byte* totals);
  Along along;
  Along along_pairs;  // For plain sums of two lines that take turns, as complex numbers' parts do.

  // Joins up to a group of rows, column by column, and then the `earlier` totals to that, in turn.
  // With no rows it starts from the identity.
  void (*across)(const std::byte* x, int64_t row_stride, int64_t rows, int64_t cols,
                 const std::byte* centers, std::span<const std::byte* const> earlier,
                 std::byte* totals);

  // The totals of columns that are lines of 1 to 16 elements.
  void (*across_short)(const std::byte* x, int64_t row_stride, int64_t rows, int64_t cols,
                       const std::byte* centers, std::byte* totals);

  bool is_costly;
};

PairwiseKernel FindPairwiseKernel(const ReduceTask& task) noexcept;

}  // namespace ndforge::cpu
