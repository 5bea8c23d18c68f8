// Moves elements between layouts: fills, gathers, scatters and transposes.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/copy.cc"
#include <hwy/foreach_target.h>

#include <bit>
#include <cstring>
#include <utility>

#include "cpu/dispatch.h"
#include "cpu/kernels.h"
#include "cpu/simd_lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ndforge::cpu::HWY_NAMESPACE {
namespace {

Plane Transposed(const Plane& plane) {
  return {plane.data, plane.dtype, plane.col_stride, plane.row_stride};
}

Plane From(Plane plane, int64_t row, int64_t col) {
  plane.data += row * plane.row_stride + col * plane.col_stride;
  return plane;
}

// Up to this many interleaved elements, shuffles beat moving each on its own.
constexpr int64_t kMaxWays = 4;

// Picks every kWays-th element. Gives how many it did, which leaves at least the last: a vector
// reads the gap after each.
template <int kWays, class T>
int64_t Deinterleave(T* to, const T* from, int64_t count) {
  int64_t i = 0;
  for (; i + kLanes<T> < count; i += kLanes<T>) {
    std::array<Vec<T>, kWays> v;
    if constexpr (kWays == 2) hn::LoadInterleaved2(Tag<T>(), from + 2 * i, v[0], v[1]);
    if constexpr (kWays == 3) hn::LoadInterleaved3(Tag<T>(), from + 3 * i, v[0], v[1], v[2]);
    if constexpr (kWays == 4) hn::LoadInterleaved4(Tag<T>(), from + 4 * i, v[0], v[1], v[2], v[3]);
    hn::StoreU(v[0], Tag<T>(), to + i);
  }
  return i;
}

// Packs kWays contiguous columns into rows, and gives how many it did.
template <int kWays, class T>
int64_t Interleave(T* to, const Plane& from, int64_t rows) {
  int64_t i = 0;
  for (; i + kLanes<T> <= rows; i += kLanes<T>) {
    const auto at = [&](int col) NDF_INLINE_LAMBDA {
      return hn::LoadU(Tag<T>(), reinterpret_cast<const T*>(From(from, i, col).data));
    };
    if constexpr (kWays == 2) hn::StoreInterleaved2(at(0), at(1), Tag<T>(), to + 2 * i);
    if constexpr (kWays == 3) hn::StoreInterleaved3(at(0), at(1), at(2), Tag<T>(), to + 3 * i);
    if constexpr (kWays == 4)
      hn::StoreInterleaved4(at(0), at(1), at(2), at(3), Tag<T>(), to + 4 * i);
  }
  return i;
}

// How much of a row with a small stride it could move to a contiguous one.
template <class T>
int64_t GatherNear(std::byte* to, const std::byte* from, int64_t stride, int64_t count) {
  auto* target = reinterpret_cast<T*>(to);
  const auto* source = reinterpret_cast<const T*>(from);
  switch (stride) {
    case 2 * sizeof(T): return Deinterleave<2>(target, source, count);
    case 3 * sizeof(T): return Deinterleave<3>(target, source, count);
    case 4 * sizeof(T): return Deinterleave<4>(target, source, count);
    default: return 0;
  }
}

template <class T>
void CopyOneByOne(Plane to, Plane from, int64_t rows, int64_t cols) {
  if (cols < rows && cols < 8) {  // Make the inner loop the long one.
    to = Transposed(to);
    from = Transposed(from);
    std::swap(rows, cols);
  }
  for (int64_t row = 0; row < rows; ++row) {
    std::byte* target = to.Row(row);
    const std::byte* source = from.Row(row);
    int64_t done = 0;
    if constexpr (sizeof(T) <= 8) {
      if (to.col_stride == sizeof(T)) done = GatherNear<T>(target, source, from.col_stride, cols);
    }
#pragma GCC unroll 4
    for (int64_t col = done; col < cols; ++col) {
      std::memcpy(target + col * to.col_stride, source + col * from.col_stride, sizeof(T));
    }
  }
}

// Two moves of a constant size, which overlap, cover a row of up to twice that.
template <int64_t kBytes = kVectorBytes / 2>
void CopyShortRows(const Plane to, const Plane from, int64_t rows, int64_t bytes) {
  if constexpr (kBytes > 1) {
    if (bytes < kBytes) return CopyShortRows<kBytes / 2>(to, from, rows, bytes);
  }
  const int64_t last = bytes - kBytes;
  for (int64_t row = 0; row < rows; ++row) {
    std::memcpy(to.Row(row), from.Row(row), kBytes);
    std::memcpy(to.Row(row) + last, from.Row(row) + last, kBytes);
  }
}

void CopyRows(const Plane to, const Plane from, int64_t rows, int64_t bytes) {
  constexpr Tag<uint8_t> kTag;
  constexpr int64_t kWorthACall = 2048;
  if (bytes < kVectorBytes) return CopyShortRows(to, from, rows, bytes);
  for (int64_t row = 0; row < rows; ++row) {
    auto* target = reinterpret_cast<uint8_t*>(to.Row(row));
    const auto* source = reinterpret_cast<const uint8_t*>(from.Row(row));
    if (bytes >= kWorthACall) {
      std::memcpy(target, source, bytes);
      continue;
    }
    const int64_t last = bytes - kVectorBytes;  // It overlaps the one before.
    for (int64_t i = 0; i < last; i += kVectorBytes)
      hn::StoreU(hn::LoadU(kTag, source + i), kTag, target + i);
    hn::StoreU(hn::LoadU(kTag, source + last), kTag, target + last);
  }
}

// Each row of `to` gets the one value of that row of `from`.
template <class T>
void FillRows(const Plane to, const Plane from, int64_t rows, int64_t cols) {
  for (int64_t row = 0; row < rows; ++row) {
    T value;
    std::memcpy(&value, from.Row(row), sizeof(T));
    const auto lanes = hn::Set(Tag<T>(), value);
    auto* target = reinterpret_cast<T*>(to.Row(row));
    // The C library can skip reading the lines that it is about to overwrite.
    if (constexpr int64_t kWorthACall = 1 << 16; value == 0 && cols >= kWorthACall) {
      std::memset(target, 0, cols * sizeof(T));
      continue;
    }
    int64_t col = 0;
    for (; col + kLanes<T> <= cols; col += kLanes<T>) hn::StoreU(lanes, Tag<T>(), target + col);
    if (col < cols) hn::StoreN(lanes, Tag<T>(), target + col, cols - col);
  }
}

// `to` is contiguous along its rows, and `from` along its columns.
template <class T>
void Transpose(const Plane to, const Plane from, int64_t rows, int64_t cols) {
  constexpr hn::CappedTag<T, 16> kTag;
  constexpr int kSide = hn::MaxLanes(kTag);
  const int64_t whole_rows = rows / kSide * kSide;
  const int64_t whole_cols = cols / kSide * kSide;
  for (int64_t col = 0; col < whole_cols; col += kSide) {
    for (int64_t row = 0; row < whole_rows; row += kSide) {
      std::array<hn::Vec<decltype(kTag)>, kSide> square;
      NDF_UNROLL
      for (int i = 0; i < kSide; ++i) {
        square[i] = hn::LoadU(kTag, reinterpret_cast<const T*>(From(from, row, col + i).data));
      }
      // A transpose is log2(side) perfect shuffles.
#pragma GCC unroll 4
      for (int pass = 0; pass < std::countr_zero(unsigned{kSide}); ++pass) {
        const auto old = square;
        NDF_UNROLL
        for (int i = 0; i < kSide / 2; ++i) {
          square[2 * i] = hn::InterleaveWholeLower(kTag, old[i], old[i + kSide / 2]);
          square[2 * i + 1] = hn::InterleaveWholeUpper(kTag, old[i], old[i + kSide / 2]);
        }
      }
      NDF_UNROLL
      for (int i = 0; i < kSide; ++i) {
        hn::StoreU(square[i], kTag, reinterpret_cast<T*>(From(to, row + i, col).data));
      }
    }
  }
  if (whole_cols < cols) {
    CopyOneByOne<T>(From(to, 0, whole_cols), From(from, 0, whole_cols), rows, cols - whole_cols);
  }
  CopyOneByOne<T>(From(to, whole_rows, 0), From(from, whole_rows, 0), rows - whole_rows,
                  whole_cols);
}

template <class T>
void MoveWords(const Plane& to, const Plane& from, int64_t rows, int64_t cols) {
  constexpr int64_t kSize = sizeof(T);
  if (to.col_stride != kSize && to.row_stride == kSize) {
    // NOLINTNEXTLINE(readability-suspicious-call-argument): the planes are transposed too.
    return MoveWords<T>(Transposed(to), Transposed(from), cols, rows);
  }
  if (to.col_stride == kSize && from.col_stride == kSize && cols > 1) {
    return CopyRows(to, from, rows, cols * kSize);
  }
  if constexpr (kSize <= 8) {
    if (cols > 1 && cols <= kMaxWays && to.IsPacked(rows, cols) && from.row_stride == kSize) {
      const auto interleave =
          std::array{Interleave<2, T>, Interleave<3, T>, Interleave<4, T>}[cols - 2];
      const int64_t done = interleave(reinterpret_cast<T*>(to.data), from, rows);
      return CopyOneByOne<T>(From(to, done, 0), From(from, done, 0), rows - done, cols);
    }
    if (to.col_stride == kSize && from.col_stride == 0) return FillRows<T>(to, from, rows, cols);
    if (to.col_stride == kSize && from.row_stride == kSize)
      return Transpose<T>(to, from, rows, cols);
  }
  CopyOneByOne<T>(to, from, rows, cols);
}

// The dtypes are equal.
void MoveTile(const Plane& to, const Plane& from, int64_t rows, int64_t cols) {
  const bool is_one_value = from.row_stride == 0 && from.col_stride == 0;
  if (to.IsPacked(rows, cols) && (is_one_value || from.IsPacked(rows, cols))) {
    cols *= std::exchange(rows, 1);
  }
  switch (ItemSize(to.dtype)) {
    case 1: return MoveWords<uint8_t>(to, from, rows, cols);
    case 2: return MoveWords<uint16_t>(to, from, rows, cols);
    case 4: return MoveWords<uint32_t>(to, from, rows, cols);
    case 8: return MoveWords<uint64_t>(to, from, rows, cols);
    default: return MoveWords<Complex<double>>(to, from, rows, cols);
  }
}

}  // namespace
}  // namespace ndforge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ndforge::cpu {

void CopyTile(const Plane& to, const Plane& from, int64_t rows, int64_t cols) noexcept {
  const auto move = NDF_DISPATCH(MoveTile);
  if (to.dtype == from.dtype) return move(to, from, rows, cols);

  constexpr int64_t kLongRow = 64;
  if (cols >= kLongRow && to.HasContiguousRows() && from.HasContiguousRows()) {
    for (int64_t row = 0; row < rows; ++row) {
      ConvertRun(to.Row(row), to.dtype, from.Row(row), from.dtype, cols);
    }
    return;
  }
  // Other layouts pass through buffers, in as many pieces as that takes.
  const int64_t capacity = kTileBytes / std::max(ItemSize(to.dtype), ItemSize(from.dtype));
  if (rows * cols > capacity) {
    const auto part = HWY_STATIC_DISPATCH(From);
    const int64_t width = std::min(cols, capacity);
    const int64_t height = capacity / width;
    for (int64_t row = 0; row < rows; row += height) {
      for (int64_t col = 0; col < cols; col += width) {
        CopyTile(part(to, row, col), part(from, row, col), std::min(height, rows - row),
                 std::min(width, cols - col));
      }
    }
    return;
  }
  TileBuffer gathered;
  TileBuffer converted;
  const Plane source =
      from.IsPacked(rows, cols) ? from : Plane::Packed(gathered.bytes.data(), from.dtype, cols);
  const Plane target =
      to.IsPacked(rows, cols) ? to : Plane::Packed(converted.bytes.data(), to.dtype, cols);
  if (source.data != from.data) move(source, from, rows, cols);
  ConvertRun(target.data, target.dtype, source.data, source.dtype, rows * cols);
  if (target.data != to.data) move(to, target, rows, cols);
}

void Copy(const Loop& loop) noexcept {
  const Operand& to = loop.operands[0];
  const Operand& from = loop.operands[1];
  const int64_t grain = ElementsIn(GrainBytes(false), 2 * ItemSize(to.dtype));
  if (loop.IsContiguous(0) &&
      (loop.IsContiguous(1) || (from.is_immediate && to.dtype == from.dtype))) {
    // These need no buffer, so a tile can be of any length.
    return ParallelFor(loop.size, grain, [&](int64_t begin, int64_t end) {
      CopyTile({to.data + begin * to.strides[0], to.dtype, 0, ItemSize(to.dtype)},
               {from.data + begin * from.strides[0], from.dtype, 0, from.strides[0]}, 1,
               end - begin);
    });
  }
  const int last = loop.ndim - 1;
  const bool moves_long_rows = to.dtype == from.dtype && to.strides[last] == ItemSize(to.dtype) &&
                               from.strides[last] == to.strides[last] && loop.shape[last] >= 64;
  const Tiling tiling = moves_long_rows ? Tiling::Unbuffered(loop) : Tiling(loop);
  tiling.InParallel(tiling.is_transposed() ? grain / 4 : grain, [&](int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) {
      const Tile tile = tiling[index];
      CopyTile(tiling.PlaneOf(tile, 0), tiling.PlaneOf(tile, 1), tile.rows, tile.cols);
    }
  });
}

}  // namespace ndforge::cpu
#endif
