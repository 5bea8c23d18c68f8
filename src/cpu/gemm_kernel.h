// The inner loops of a product, compiled for each instruction set. A lane always holds a chain of
// its own, so the width of a vector never shows in a result.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "cpu/gemm.h"

namespace ndforge::cpu {

inline constexpr int64_t kCacheLineBytes = 64;

// Very few rows need wider tiles than a panel, to keep enough chains in flight.
inline constexpr int kWideTileRows = 2;
inline constexpr int kWideTileVectors = 8;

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
  const std::byte* b;
  int64_t b_stride;
  int64_t panel_stride;
  Totals<T> totals;
  // A 16-bit b takes at most kWideTileRows rows, adjacent panels, and whole wide tiles.
  DType b_dtype = kDTypeOf<T>;
  bool is_paired = false;  // Whether a and b come from pack_pairs, and `depth` counts pairs.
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
  bool is_in_dram;  // Whether the whole of b is too large to stay in a cache.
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
  // Null, unless the processor does two steps of a chain of bfloat16 in one instruction. Packs as
  // above, but with two adjacent rows, or else columns, in each element. Returns false if a value
  // is so small that a sum could be subnormal, which that instruction would flush to zero.
  bool (*pack_pairs)(const Matrix& from, int64_t rows, int64_t cols, bool pairs_rows, T* to,
                     int64_t to_stride) = nullptr;
  // The sum of each of the first `blocks` whole blocks of a dot product of contiguous vectors.
  void (*sum_blocks)(DType dtype, const std::byte* a, const std::byte* b, int64_t blocks, T* sums);
};

template <class T>
const GemmKernels<T>& CurrentGemmKernels() noexcept;

}  // namespace ndforge::cpu
