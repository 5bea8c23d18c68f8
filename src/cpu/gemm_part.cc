#include "cpu/gemm_part.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "cpu/kernels.h"

namespace ndforge::cpu {
namespace {

// The rows that are transposed together, in or out: whole tiles, and whole vectors.
constexpr int64_t kBandRows = 48;
// An operand that spans no more than this stays in the first-level cache without being packed.
constexpr int64_t kCompactBytes = int64_t{32} << 10;
// About the share of a last-level cache that an operand can count on.
constexpr int64_t kLastCacheBytes = int64_t{24} << 20;
// Up to this many rows, packing a row-major b costs more than it saves.
constexpr int64_t kMaxSlicedRows = 32;
constexpr int64_t kMaxSlice = 16;

// RoundUp for a power of two. A batch of small products has no time to divide.
int64_t Align(int64_t count, int64_t unit) { return (count + unit - 1) & -unit; }

// Spreads a window's prefetches over `steps` steps of tiles along k.
template <class T>
Lookahead LookAt(const Factor<T>& x, Window window, int64_t steps) {
  if (x.gather != nullptr || window.rows <= 0 || window.cols <= 0) return {};
  const int64_t item_size = ItemSize(x.dtype);
  const int64_t lines = x.layout.is_transposed ? window.cols : window.rows;
  const int64_t length = (x.layout.is_transposed ? window.rows : window.cols) * item_size;
  const int64_t bursts = DivideUp(steps, Lookahead::kPeriod);
  return {.line = x.At(window.row, window.col),
          .stride = x.layout.leading * item_size,
          .length = length,
          .lines = lines,
          .burst = DivideUp(lines * DivideUp(length, kCacheLineBytes), bursts)};
}

template <class T>
bool IsReadable(const Factor<T>& x) {
  return x.gather == nullptr && x.dtype == kDTypeOf<T>;
}

template <class T>
bool IsPlainBFloat16(const Factor<T>& x) {
  return x.gather == nullptr && x.dtype == DType::kBFloat16;
}

// Whether that many of a factor's lines lie close together.
template <class T>
bool IsCompact(const Factor<T>& x, int64_t lines) {
  return x.layout.leading <= kCompactBytes &&
         x.layout.leading * lines * ItemSize(x.dtype) <= kCompactBytes;
}

// The rows of the next tile. The last two share theirs, since a very low tile is slow.
int64_t NextRows(int64_t left, int64_t most) {
  if (left <= most) return left;
  return left < 2 * most ? (left + 1) / 2 : most;
}

Plane PlaneAt(const Matrix& x, int64_t row, int64_t col) {
  const int64_t size = ItemSize(x.dtype);
  return {x.At(row, col), x.dtype, x.layout.row_stride() * size, x.layout.col_stride() * size};
}

}  // namespace

void CopyMatrix(const Matrix& to, const Matrix& from, int64_t rows, int64_t cols) {
  // A conversion takes a tile at a time.
  const int64_t tile_cols = std::min<int64_t>(cols, to.layout.is_transposed ? 32 : 2048);
  const int64_t tile_rows = ElementsIn(kTileBytes, sizeof(float)) / tile_cols;
  for (int64_t row = 0; row < rows; row += tile_rows) {
    for (int64_t col = 0; col < cols; col += tile_cols) {
      CopyTile(PlaneAt(to, row, col), PlaneAt(from, row, col), std::min(tile_rows, rows - row),
               std::min(tile_cols, cols - col));
    }
  }
}

template <class T>
class PartMultiplier<T>::Part {
 public:
  Part(const PartMultiplier& plan, const Gemm<T>& gemm, Window window, T* workspace, bool is_paired)
      : plan_(plan),
        kernels_(plan.kernels_),
        gemm_(gemm),
        window_(window),
        is_paired_(is_paired),
        width_(Align(window.cols, kernels_.lanes)),
        panels_(ElementsIn(window.cols + kernels_.panel_cols - 1, kernels_.panel_cols)),
        strip_rows_(kernels_.strip_rows(window.cols)),
        packed_b_(workspace),
        packed_a_(workspace + plan.packed_a_),
        chains_(workspace + plan.chains_),
        staged_(workspace + plan.staged_) {}

  // Returns false if pairs could have given other bits. The part must then be run without them.
  bool Run(GemmMethod method) {
    switch (method) {
      case GemmMethod::kPanels: RunPanels(); break;
      case GemmMethod::kSlices: RunSlices(); break;
      case GemmMethod::kFewRows: RunFewRows(); break;
    }
    return is_exact_;
  }

 private:
  void RunPanels() {
    const Factor<T>& b = gemm_.b;
    const bool packs_b = !IsReadable(b) || b.layout.is_transposed || width_ != window_.cols ||
                         !IsCompact(b, gemm_.k);
    for (int64_t first = 0; first < gemm_.k; first += plan_.depth_) {
      const int64_t last = std::min(first + plan_.depth_, gemm_.k);
      for (int64_t i = first; packs_b && i < last; i += kProductBlock) {
        PackB(i, std::min(kProductBlock, last - i), packed_b_ + Steps(i - first) * PackedWidth());
      }
      // With few rows to pass it, b is the larger factor, and the one to wait for.
      if (packs_b && window_.rows <= 4 * kBandRows && window_.cols > window_.rows) {
        const Window next{last, window_.col, std::min(plan_.depth_, gemm_.k - last), window_.cols};
        next_b_ =
            LookAt(b, next, DivideUp(window_.rows, strip_rows_) * panels_ * Steps(last - first));
      }
      for (int64_t band = 0; band < window_.rows;) {
        const int64_t left = window_.rows - band;
        const int64_t end = band + (left < kBandRows + strip_rows_ ? left : kBandRows);
        // A band that is finished in one pass may reuse the staging memory of the one before.
        const int64_t origin = gemm_.k <= plan_.depth_ ? band : 0;
        RunBand(band, end, first, last, origin, packs_b);
        if (last == gemm_.k) Unstage(band, end, origin);
        band = end;
      }
    }
  }

  void RunSlices() {
    const bool is_wide = gemm_.m <= kWideTileRows;
    const bool packs_b = !is_wide && !IsReadable(gemm_.b);
    int64_t slice = is_wide && IsReadable(gemm_.b) ? kMaxSlice / 2 : kMaxSlice;
    if (is_paired_) slice *= 2;
    const int64_t tiles = DivideUp(window_.rows, strip_rows_) * panels_;
    Strip<T> strip{};
    strip.cols = window_.cols;
    strip.is_paired = is_paired_;
    for (int64_t block = 0; block < gemm_.k; block += kProductBlock) {
      const int64_t end = std::min(block + kProductBlock, gemm_.k);
      const Matrix a = ReadA(0, window_.rows, block, end - block, !IsReadable(gemm_.a));
      strip.a_layout = a.layout;
      for (int64_t i = block; i < end; i += slice) {
        const int64_t depth = std::min(slice, end - i);
        strip.depth = Steps(depth);
        strip.resumes = i > block;
        strip.suspends = i + slice < end;
        if (packs_b) {
          Pack(gemm_.b, {i, window_.col, depth, window_.cols}, true, packed_b_,
               width_ + kernels_.lanes);
          strip.b = reinterpret_cast<const std::byte*>(packed_b_);
          strip.b_stride = width_ + kernels_.lanes;
          strip.panel_stride = kernels_.panel_cols;
        } else {
          PointAtB(strip, i, nullptr);
        }
        const Window next{i + slice, window_.col, std::min(slice, gemm_.k - i - slice), strip.cols};
        // Where loads set the pace, prefetches would only add to them.
        Lookahead ahead = is_wide ? Lookahead() : LookAt(gemm_.b, next, tiles * strip.depth);
        for (int64_t row = 0; row < window_.rows; row += strip.rows) {
          strip.rows = NextRows(window_.rows - row, strip_rows_);
          strip.a = reinterpret_cast<const T*>(a.At(row, Steps(i - block)));
          strip.chains = chains_ + row * width_;
          strip.totals = TotalsAt(row, 0, block, end);
          kernels_.multiply_strip(strip, ahead);
        }
      }
    }
    Unstage(0, window_.rows, 0);
  }

  void RunFewRows() {
    const int64_t padded_rows = FewRows<T>::Padded(window_.rows);
    for (int64_t first = 0; first < gemm_.k; first += plan_.depth_) {
      const int64_t last = std::min(first + plan_.depth_, gemm_.k);
      for (int64_t i = first; i < last; i += kProductBlock) {
        T* to = packed_b_ + (i - first) * padded_rows;
        const int64_t depth = std::min(kProductBlock, last - i);
        const int64_t whole_rows = depth == kProductBlock ? window_.rows : 0;
        std::fill(to + whole_rows * kProductBlock, to + padded_rows * kProductBlock, T{});
        Pack(gemm_.a, {window_.row, i, window_.rows, depth}, false, to, kProductBlock);
      }
      kernels_.multiply_few_rows({.rows = window_.rows,
                                  .cols = window_.cols,
                                  .depth = last - first,
                                  .a = packed_b_,
                                  .b = From(gemm_.b, first, window_.col),
                                  .is_in_dram = IsInDram(),
                                  .totals = TotalsAt(0, 0, first, last)});
    }
    Unstage(0, window_.rows, 0);
  }

  static Matrix From(const Matrix& x, int64_t row, int64_t col) {
    return {x.At(row, col), x.dtype, x.layout};
  }

  // The steps of a tile over that much of k.
  int64_t Steps(int64_t depth) const { return is_paired_ ? DivideUp(depth, 2) : depth; }

  bool IsInDram() const { return gemm_.n * gemm_.k * ItemSize(gemm_.b.dtype) > kLastCacheBytes; }

  int64_t PanelWidth() const { return std::min(width_, kernels_.panel_cols); }
  int64_t PackedWidth() const { return panels_ * PanelWidth(); }

  void Pack(const Factor<T>& x, Window window, bool is_b, T* to, int64_t stride) {
    const auto [row, col, rows, cols] = window;
    if (is_paired_) {
      is_exact_ &= kernels_.pack_pairs(From(x, row, col), rows, cols, is_b, to, stride);
      return;
    }
    if (x.gather == nullptr) return kernels_.pack(From(x, row, col), rows, cols, to, stride);
    const int64_t padding = RoundUp(cols, kernels_.lanes) - cols;
    for (int64_t i = 0; padding > 0 && i < rows; ++i)
      std::fill_n(to + i * stride + cols, padding, T{});
    // A gathered factor is transposed only by our computing the transpose of the product.
    const bool flips = x.layout.is_transposed;
    x.gather(x, flips ? Window{col, row, cols, rows} : window, to, {flips, stride});
  }

  // Lays out up to one block of b's rows as panels.
  void PackB(int64_t first, int64_t depth, T* to) {
    const int64_t width = PanelWidth();
    // A row-major b is read along its rows, a few at a time.
    const int64_t step = gemm_.b.layout.is_transposed || panels_ == 1 ? depth : kMaxSlice;
    for (int64_t i = 0; i < depth; i += step) {
      for (int64_t col = 0; col < window_.cols; col += width) {
        const Window piece{first + i, window_.col + col, std::min(step, depth - i),
                           std::min(width, window_.cols - col)};
        Pack(gemm_.b, piece, true, to + col * Steps(depth) + Steps(i) * width, width);
      }
    }
  }

  // Points the strip at b's rows from `first` on: in `packed`, or if that is null where they lie.
  void PointAtB(Strip<T>& strip, int64_t first, const T* packed) const {
    if (packed != nullptr) {
      strip.b = reinterpret_cast<const std::byte*>(packed);
      strip.b_stride = PanelWidth();
      strip.panel_stride = strip.depth * PanelWidth();
    } else {
      strip.b = gemm_.b.At(first, window_.col);
      strip.b_dtype = gemm_.b.dtype;
      strip.b_stride = gemm_.b.layout.leading;
      strip.panel_stride = kernels_.panel_cols;
    }
  }

  // The part's rows from `row` on, over up to one block.
  Matrix ReadA(int64_t row, int64_t rows, int64_t first, int64_t depth, bool packs) {
    if (!packs) return From(gemm_.a, window_.row + row, first);
    // One vector more keeps the rows out of each other's sets in the cache.
    const int64_t stride = Align(Steps(depth), kernels_.lanes) + kernels_.lanes;
    Pack(gemm_.a, {window_.row + row, first, rows, depth}, false, packed_a_, stride);
    return {reinterpret_cast<std::byte*>(packed_a_), kDTypeOf<T>, {false, stride}};
  }

  // Multiplies the part's rows [begin, end) over [first, last) of k.
  void RunBand(int64_t begin, int64_t end, int64_t first, int64_t last, int64_t origin,
               bool is_b_packed) {
    const Factor<T>& a = gemm_.a;
    const bool is_by_rows = a.gather == nullptr && !a.layout.is_transposed;
    // Very short lines are read in the order of their addresses, however many there are.
    const bool is_compact =
        a.gather == nullptr &&
        (IsCompact(a, is_by_rows ? window_.rows : gemm_.k) || IsCompact(a, kProductBlock));
    const bool packs_a = !IsReadable(a) || !(is_by_rows || is_compact);
    Strip<T> strip{};
    strip.cols = window_.cols;
    strip.is_paired = is_paired_;
    // A row-major a is followed along k one tile of rows at a time, which reads it in order.
    for (int64_t group = begin; group < end;) {
      const int64_t rows =
          is_by_rows && !is_compact ? NextRows(end - group, strip_rows_) : end - group;
      for (int64_t i = first; i < last; i += kProductBlock) {
        const int64_t depth = std::min(kProductBlock, last - i);
        strip.depth = Steps(depth);
        PointAtB(strip, i, is_b_packed ? packed_b_ + Steps(i - first) * PackedWidth() : nullptr);
        const Matrix left = ReadA(group, rows, i, depth, packs_a);
        strip.a_layout = left.layout;
        Lookahead ahead;
        if (!is_compact) {
          const bool wraps = i + kProductBlock >= last;
          const int64_t row = wraps ? group + rows : group;
          const int64_t col = wraps ? first : i + kProductBlock;
          const Window next{window_.row + row, col, std::min(rows, window_.rows - row),
                            std::min(kProductBlock, last - col)};
          ahead = LookAt(a, next,
                         (is_by_rows ? 1 : DivideUp(rows, strip_rows_)) * panels_ * strip.depth);
        }
        for (int64_t row = 0; row < rows; row += strip.rows) {
          strip.rows = NextRows(rows - row, strip_rows_);
          strip.a = reinterpret_cast<const T*>(left.At(row, 0));
          strip.totals = TotalsAt(group + row, origin, i, i + depth);
          kernels_.multiply_strip(strip, next_b_.burst > 0 ? next_b_ : ahead);
        }
      }
      group += rows;
    }
  }

  // For the part's rows from `row` on, and [first, last) of k. Staging starts at row `origin`.
  Totals<T> TotalsAt(int64_t row, int64_t origin, int64_t first, int64_t last) const {
    Totals<T> totals{staged_, width_, first == 0, {}};
    if (plan_.is_staged_) {
      totals.data += (row - origin) * width_;
    } else {
      totals.data = reinterpret_cast<T*>(gemm_.c.At(window_.row + row, window_.col));
      totals.stride = gemm_.c.layout.leading;
    }
    if (last == gemm_.k) totals.epilogue = gemm_.epilogue.From(window_.row + row, window_.col);
    return totals;
  }

  void Unstage(int64_t begin, int64_t end, int64_t origin) const {
    if (!plan_.is_staged_) return;
    auto* from = reinterpret_cast<std::byte*>(staged_ + (begin - origin) * width_);
    CopyMatrix(From(gemm_.c, window_.row + begin, window_.col),
               {from, kDTypeOf<T>, {false, width_}}, end - begin, window_.cols);
  }

  const PartMultiplier& plan_;
  const GemmKernels<T>& kernels_;
  const Gemm<T>& gemm_;
  Window window_;
  bool is_paired_;
  bool is_exact_ = true;
  Lookahead next_b_;
  int64_t width_;  // In whole vectors.
  int64_t panels_;
  int64_t strip_rows_;
  T* packed_b_;
  T* packed_a_;
  T* chains_;
  T* staged_;
};

template <class T>
PartMultiplier<T>::PartMultiplier(const GemmKernels<T>& kernels, const Gemm<T>& gemm)
    : kernels_(kernels),
      k_(gemm.k),
      is_staged_(gemm.c.dtype != kDTypeOf<T> || gemm.c.layout.is_transposed),
      tries_pairs_(kernels.pack_pairs != nullptr && IsPlainBFloat16(gemm.a) &&
                   IsPlainBFloat16(gemm.b) && gemm.m > kWideTileRows),
      max_cols_(kernels.cache_bytes / int64_t{sizeof(T)} / kProductBlock),
      col_unit_(kernels.panel_cols) {
  // A short k leaves room for wider parts, whose results are written in longer runs.
  if (gemm.k <= kProductBlock / 4) max_cols_ *= 4;
  const Factor<T>& b = gemm.b;
  if (b.gather != nullptr) return;
  if (b.layout.is_transposed) {
    if (gemm.m > kernels.few_rows || gemm.n < kernels.few_cols) return;
    method_ = GemmMethod::kFewRows;
    tries_pairs_ = false;
    max_cols_ = 4096;
    col_unit_ = kernels.few_cols;
  } else if (gemm.m <= kMaxSlicedRows && gemm.n > kernels.panel_cols && !IsCompact(b, gemm.k)) {
    method_ = GemmMethod::kSlices;
    const bool is_wide = gemm.m <= kWideTileRows;
    col_unit_ = (is_wide && !IsReadable(b) ? kWideTileVectors : 1) * kernels.lanes;
    // The waiting sums should stay near the first-level cache, and so should a packed slice.
    int64_t bytes = 2 * kCompactBytes / gemm.m;
    if (!is_wide) bytes = std::min(bytes, kCompactBytes / (IsReadable(b) ? 2 : 8));
    max_cols_ = RoundUp(bytes / int64_t{sizeof(T)}, col_unit());
  }
}

template <class T>
int64_t PartMultiplier<T>::max_rows() const {
  return is_staged_ ? 32 * kBandRows : kHighest<int64_t>;
}

template <class T>
int64_t PartMultiplier<T>::col_unit() const {
  return std::max(kernels_.panel_cols, col_unit_);
}

template <class T>
int64_t PartMultiplier<T>::Reserve(int64_t rows, int64_t cols) {
  const int64_t lanes = kernels_.lanes;
  const int64_t width = RoundUp(cols, cols < kernels_.panel_cols ? lanes : kernels_.panel_cols);
  const int64_t packed_width = method_ == GemmMethod::kPanels ? width : col_unit_;
  const int64_t most_blocks =
      kernels_.cache_bytes / int64_t{sizeof(T)} / kProductBlock / packed_width;
  const int64_t blocks = DivideUp(k_, kProductBlock);
  depth_ = DivideUp(blocks, DivideUp(blocks, std::max<int64_t>(most_blocks, 1))) * kProductBlock;

  packed_a_ = std::min(depth_, k_) * packed_width;
  if (method_ == GemmMethod::kFewRows) packed_a_ = std::max(packed_a_, depth_ * kernels_.few_rows);
  if (method_ == GemmMethod::kSlices) packed_a_ = std::max(packed_a_, kMaxSlice * (width + lanes));
  const int64_t band = std::min(rows, 2 * kBandRows);
  chains_ = packed_a_ + band * (RoundUp(std::min(k_, kProductBlock), lanes) + lanes);
  staged_ = chains_ + (method_ == GemmMethod::kSlices ? rows * width : 0);
  return staged_ + (is_staged_ ? (k_ <= depth_ ? band : rows) * width : 0);
}

template <class T>
void PartMultiplier<T>::Run(const Gemm<T>& gemm, Window part, T* workspace) const {
  const int64_t own = method_ == GemmMethod::kPanels ? 0 : part.cols - part.cols % col_unit_;
  RunWith(method_, gemm, {part.row, part.col, part.rows, own}, workspace);
  RunWith(GemmMethod::kPanels, gemm, {part.row, part.col + own, part.rows, part.cols - own},
          workspace);
}

template <class T>
void PartMultiplier<T>::RunWith(GemmMethod method, const Gemm<T>& gemm, Window part,
                                T* workspace) const {
  if (part.cols == 0) return;
  if (tries_pairs_ && Part(*this, gemm, part, workspace, true).Run(method)) return;
  Part(*this, gemm, part, workspace, false).Run(method);
}

template class PartMultiplier<float>;
template class PartMultiplier<double>;

}  // namespace ndforge::cpu
