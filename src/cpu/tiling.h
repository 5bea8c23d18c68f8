#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "backend/loop.h"
#include "cpu/thread_pool.h"

namespace ndforge::cpu {

// The most that one operand of a tile takes, so that several fit in the first-level cache.
inline constexpr int64_t kTileBytes = 8192;

struct TileBuffer {
  alignas(64) std::array<std::byte, kTileBytes> bytes;
};

// One operand's part of a tile. Strides are in bytes.
struct Plane {
  std::byte* data;
  DType dtype;
  int64_t row_stride;
  int64_t col_stride;

  static Plane Packed(std::byte* data, DType dtype, int64_t cols) {
    return {data, dtype, cols * ItemSize(dtype), ItemSize(dtype)};
  }

  std::byte* Row(int64_t row) const { return data + row * row_stride; }
  bool HasContiguousRows() const { return col_stride == ItemSize(dtype); }
  bool IsPacked(int64_t rows, int64_t cols) const {
    return HasContiguousRows() && (rows == 1 || row_stride == cols * col_stride);
  }
};

struct Tile {
  int64_t rows;
  int64_t cols;
  std::array<int64_t, kMaxOperands> offsets;
};

// Cuts a loop into rectangles. Columns run along the last axis. Rows run along the axis in which a
// transposed operand is contiguous, if there is one, so that every operand uses whole cache lines.
class Tiling {
 public:
  // `item_size` is that of any type that operands are converted to on the way.
  explicit Tiling(const Loop& loop, int64_t item_size = 1, int64_t max_elements = kTileBytes);

  // Larger tiles, of at most 64 rows, for work that passes through no buffer.
  static Tiling Unbuffered(const Loop& loop) {
    return {loop, std::min<int64_t>(64 * loop.shape[loop.ndim - 1], 16384), NoLimit()};
  }

  bool is_transposed() const { return is_transposed_; }
  int64_t count() const { return count_; }
  int64_t tile_size() const { return rows_ * cols_; }

  int64_t row_stride(int operand) const {
    return row_axis_ < 0 ? 0 : loop_.operands[operand].strides[row_axis_];
  }

  Plane PlaneOf(const Tile& tile, int operand) const {
    const Operand& source = loop_.operands[operand];
    const int64_t col_stride = source.strides[loop_.ndim - 1];
    return {source.data + tile.offsets[operand], source.dtype, row_stride(operand),
            tile.cols == 1 ? ItemSize(source.dtype) : col_stride};
  }

  Tile operator[](int64_t index) const;

  // Calls body(begin, end) on ranges of tiles, each of about `grain` elements or more.
  template <class Body>
  void InParallel(int64_t grain, const Body& body) const {
    ParallelFor(count_, std::max<int64_t>(grain / tile_size(), 1), body);
  }

 private:
  struct NoLimit {};

  Tiling(const Loop& loop, int64_t capacity, NoLimit /*tag*/);

  int64_t Extent(int axis) const {
    if (axis == loop_.ndim - 1) return cols_;
    return axis == row_axis_ ? rows_ : 1;
  }

  const Loop& loop_;
  bool is_transposed_ = false;
  int row_axis_ = -1;
  int64_t rows_ = 1;
  int64_t cols_ = 1;
  int64_t count_ = 1;
  std::array<int64_t, kMaxNdim> tiles_along_;
};

}  // namespace ndforge::cpu
