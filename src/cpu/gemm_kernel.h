// The inner loops of a product, compiled for each instruction set. A lane always holds a chain of
// its own, so the width of a vector never shows in a result.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "cpu/gemm.h"

namespace ndforge::cpu {

inline constexpr int64_t kCacheLineBytes = 64;

// Memory that is needed next, which a kernel prefetches while it computes.
struct Lookahead {
  static constexpr int64_t kPeriod = 8;  // A tile's steps along k between two bursts.

  const std::byte* line = nullptr;
  int64_t stride = 0;  // This and the next two are in bytes.
  int64_t length = 0;
  int64_t offset = 0;
  int64_t lines = 0;
  int64_t burst = 0;  // In cache lines.
};

// Where the sums of a block are added.
template <class T>
struct Totals {
  T* data;
  int64_t stride;
  bool is_first;         // Whether they count as zeros, and are not read.
  Epilogue<T> epilogue;  // Empty before the last block.
};

// A row of tiles, over at most one block of k. A tile's sums stay in registers.
template <class T>
struct Strip {
  int64_t rows;
  int64_t cols;
  int64_t depth;
  const T* a;
  MatrixLayout a_layout;
  // Each tile has a panel of b, whose rows are padded to whole vectors.
  const T* b;
  int64_t b_stride;
  int64_t panel_stride;
  Totals<T> totals;
  // A block may be run in slices, between which its sums wait in `chains`.
  T* chains = nullptr;
  bool resumes = false;
  bool suspends = false;
};

// A few rows times a transposed b, which is read once and transposed in registers.
template <class T>
struct FewRows {
  // The rows that a kernel computes in order to give `rows` of them.
  static constexpr int64_t Padded(int64_t rows) { return rows == 1 ? 1 : rows + rows % 2; }

  int64_t rows;
  int64_t cols;   // A multiple of GemmKernels::few_cols.
  int64_t depth;  // Any number of blocks.
  const T* a;     // For each block, the padded rows, each with kProductBlock elements or zeros.
  Matrix b;
  Totals<T> totals;
};

template <class T>
struct GemmKernels {
  int64_t lanes;
  int64_t panel_cols;
  int64_t few_rows;  // The most that multiply_few_rows takes.
  int64_t few_cols;
  int64_t cache_bytes;  // Half of the second-level cache of most processors that run these kernels.

  // The most rows in a strip of that many columns.
  int64_t (*strip_rows)(int64_t cols);
  void (*multiply_strip)(const Strip<T>& strip, Lookahead& lookahead);
  void (*multiply_few_rows)(const FewRows<T>& task);
  // Converts the start of a matrix to row-major T, and pads its rows to whole vectors with zeros.
  void (*pack)(const Matrix& from, int64_t rows, int64_t cols, T* to, int64_t to_stride);
  // The sum of each of the first `blocks` whole blocks of a dot product of contiguous vectors.
  void (*sum_blocks)(DType dtype, const std::byte* a, const std::byte* b, int64_t blocks, T* sums);
};

template <class T>
const GemmKernels<T>& CurrentGemmKernels() noexcept;

}  // namespace ndforge::cpu
