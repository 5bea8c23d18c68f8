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
// Up to this many rows, packing a row-major b costs more than it saves.
constexpr int64_t kMaxSlicedRows = 32;
constexpr int64_t kMaxSlice = 16;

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
  Part(const PartMultiplier& plan, const Gemm<T>& gemm, Window window, T* workspace)
      : plan_(plan),
        kernels_(plan.kernels_),
        gemm_(gemm),
        window_(window),
        width_(RoundUp(window.cols, kernels_.lanes)),
        panels_(DivideUp(window.cols, kernels_.panel_cols)),
        strip_rows_(kernels_.strip_rows(window.cols)),
        packed_b_(workspace),
        packed_a_(workspace + plan.packed_a_),
        chains_(workspace + plan.chains_),
        staged_(workspace + plan.staged_) {}

  void RunPanels() const {
    const Factor<T>& b = gemm_.b;
    const bool packs_b = !CanReadB() || !IsCompact(b, gemm_.k);
    for (int64_t first = 0; first < gemm_.k; first += plan_.depth_) {
      const int64_t last = std::min(first + plan_.depth_, gemm_.k);
      for (int64_t i = first; packs_b && i < last; i += kProductBlock) {
        PackB(i, std::min(kProductBlock, last - i), packed_b_ + (i - first) * PackedWidth());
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

  void RunSlices() const {
    const bool packs_b = !CanReadB();
    const int64_t slice = window_.rows <= 2 ? kMaxSlice / 2 : kMaxSlice;
    const int64_t tiles = DivideUp(window_.rows, strip_rows_) * panels_;
    Strip<T> strip{};
    strip.cols = window_.cols;
    for (int64_t block = 0; block < gemm_.k; block += kProductBlock) {
      const int64_t end = std::min(block + kProductBlock, gemm_.k);
      const Matrix a = ReadA(0, window_.rows, block, end - block, !IsReadable(gemm_.a));
      strip.a_layout = a.layout;
      for (int64_t i = block; i < end; i += slice) {
        strip.depth = std::min(slice, end - i);
        strip.resumes = i > block;
        strip.suspends = i + slice < end;
        if (packs_b) {
          Pack(gemm_.b, {i, window_.col, strip.depth, window_.cols}, packed_b_,
               width_ + kernels_.lanes);
          strip.b = packed_b_;
          strip.b_stride = width_ + kernels_.lanes;
          strip.panel_stride = kernels_.panel_cols;
        } else {
          PointAtB(strip, i, nullptr);
        }
        const Window next{i + slice, window_.col, std::min(slice, gemm_.k - i - slice), strip.cols};
        // Where loads set the pace, prefetches would only add to them.
        Lookahead ahead =
            window_.rows > 2 || packs_b ? LookAt(gemm_.b, next, tiles * slice) : Lookahead();
        for (int64_t row = 0; row < window_.rows; row += strip.rows) {
          strip.rows = NextRows(window_.rows - row, strip_rows_);
          strip.a = reinterpret_cast<const T*>(a.At(row, i - block));
          strip.chains = chains_ + row * width_;
          strip.totals = TotalsAt(row, 0, block, end);
          kernels_.multiply_strip(strip, ahead);
        }
      }
    }
    Unstage(0, window_.rows, 0);
  }

  void RunFewRows() const {
    const int64_t padded_rows = FewRows<T>::Padded(window_.rows);
    for (int64_t first = 0; first < gemm_.k; first += plan_.depth_) {
      const int64_t last = std::min(first + plan_.depth_, gemm_.k);
      for (int64_t i = first; i < last; i += kProductBlock) {
        T* to = packed_b_ + (i - first) * padded_rows;
        const int64_t depth = std::min(kProductBlock, last - i);
        const int64_t whole_rows = depth == kProductBlock ? window_.rows : 0;
        std::fill(to + whole_rows * kProductBlock, to + padded_rows * kProductBlock, T{});
        Pack(gemm_.a, {window_.row, i, window_.rows, depth}, to, kProductBlock);
      }
      kernels_.multiply_few_rows({.rows = window_.rows,
                                  .cols = window_.cols,
                                  .depth = last - first,
                                  .a = packed_b_,
                                  .b = From(gemm_.b, first, window_.col),
                                  .totals = TotalsAt(0, 0, first, last)});
    }
    Unstage(0, window_.rows, 0);
  }

 private:
  static Matrix From(const Matrix& x, int64_t row, int64_t col) {
    return {x.At(row, col), x.dtype, x.layout};
  }

  bool CanReadB() const {
    return IsReadable(gemm_.b) && !gemm_.b.layout.is_transposed && width_ == window_.cols;
  }

  int64_t PanelWidth() const { return std::min(width_, kernels_.panel_cols); }
  int64_t PackedWidth() const { return panels_ * PanelWidth(); }

  void Pack(const Factor<T>& x, Window window, T* to, int64_t stride) const {
    const auto [row, col, rows, cols] = window;
    if (x.gather == nullptr) return kernels_.pack(From(x, row, col), rows, cols, to, stride);
    const int64_t padding = RoundUp(cols, kernels_.lanes) - cols;
    for (int64_t i = 0; padding > 0 && i < rows; ++i)
      std::fill_n(to + i * stride + cols, padding, T{});
    // A gathered factor is transposed only by our computing the transpose of the product.
    const bool flips = x.layout.is_transposed;
    x.gather(x, flips ? Window{col, row, cols, rows} : window, to, {flips, stride});
  }

  // Lays out up to one block of b's rows as panels.
  void PackB(int64_t first, int64_t depth, T* to) const {
    const int64_t width = PanelWidth();
    // A row-major b is read along its rows, a few at a time.
    const int64_t step = gemm_.b.layout.is_transposed || panels_ == 1 ? depth : 8;
    for (int64_t i = 0; i < depth; i += step) {
      for (int64_t col = 0; col < window_.cols; col += width) {
        const Window piece{first + i, window_.col + col, std::min(step, depth - i),
                           std::min(width, window_.cols - col)};
        Pack(gemm_.b, piece, to + col * depth + i * width, width);
      }
    }
  }

  // Points the strip at b's rows from `first` on: in `packed`, or if that is null where they lie.
  void PointAtB(Strip<T>& strip, int64_t first, const T* packed) const {
    if (packed != nullptr) {
      strip.b = packed;
      strip.b_stride = PanelWidth();
      strip.panel_stride = strip.depth * PanelWidth();
    } else {
      strip.b = reinterpret_cast<const T*>(gemm_.b.At(first, window_.col));
      strip.b_stride = gemm_.b.layout.leading;
      strip.panel_stride = kernels_.panel_cols;
    }
  }

  // The part's rows from `row` on, over up to one block.
  Matrix ReadA(int64_t row, int64_t rows, int64_t first, int64_t depth, bool packs) const {
    if (!packs) return From(gemm_.a, window_.row + row, first);
    // One vector more keeps the rows out of each other's sets in the cache.
    const int64_t stride = RoundUp(depth, kernels_.lanes) + kernels_.lanes;
    Pack(gemm_.a, {window_.row + row, first, rows, depth}, packed_a_, stride);
    return {reinterpret_cast<std::byte*>(packed_a_), kDTypeOf<T>, {false, stride}};
  }

  // Multiplies the part's rows [begin, end) over [first, last) of k.
  void RunBand(int64_t begin, int64_t end, int64_t first, int64_t last, int64_t origin,
               bool is_b_packed) const {
    const Factor<T>& a = gemm_.a;
    const bool is_by_rows = a.gather == nullptr && !a.layout.is_transposed;
    const bool is_compact = IsCompact(a, is_by_rows ? window_.rows : gemm_.k);
    const bool packs_a = !IsReadable(a) || !(is_by_rows || is_compact);
    Strip<T> strip{};
    strip.cols = window_.cols;
    // A row-major a is followed along k one tile of rows at a time, which reads it in order.
    for (int64_t group = begin; group < end;) {
      const int64_t rows = is_by_rows ? NextRows(end - group, strip_rows_) : end - group;
      for (int64_t i = first; i < last; i += kProductBlock) {
        strip.depth = std::min(kProductBlock, last - i);
        PointAtB(strip, i, is_b_packed ? packed_b_ + (i - first) * PackedWidth() : nullptr);
        const Matrix left = ReadA(group, rows, i, strip.depth, packs_a);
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
          strip.totals = TotalsAt(group + row, origin, i, i + strip.depth);
          kernels_.multiply_strip(strip, ahead);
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
      max_cols_(kernels.cache_bytes / int64_t{sizeof(T)} / kProductBlock) {
  const Factor<T>& b = gemm.b;
  if (b.gather != nullptr) return;
  if (b.layout.is_transposed) {
    if (gemm.m > kernels.few_rows || gemm.n < kernels.few_cols) return;
    method_ = GemmMethod::kFewRows;
    max_cols_ = 4096;
  } else if (gemm.m <= kMaxSlicedRows && gemm.n > kernels.panel_cols && !IsCompact(b, gemm.k)) {
    method_ = GemmMethod::kSlices;
    // The waiting sums should stay near the first-level cache, and so should a converted slice.
    const int64_t bytes =
        std::min(2 * kCompactBytes / gemm.m, kCompactBytes / (IsReadable(b) ? 2 : 8));
    max_cols_ = RoundUp(bytes / int64_t{sizeof(T)}, kernels.panel_cols);
  }
}

template <class T>
int64_t PartMultiplier<T>::max_rows() const {
  return is_staged_ ? 32 * kBandRows : kHighest<int64_t>;
}

template <class T>
int64_t PartMultiplier<T>::col_unit() const {
  return std::max(kernels_.panel_cols, method_ == GemmMethod::kFewRows ? kernels_.few_cols : 0);
}

template <class T>
int64_t PartMultiplier<T>::Reserve(int64_t rows, int64_t cols) {
  const int64_t lanes = kernels_.lanes;
  const int64_t width = RoundUp(cols, cols < kernels_.panel_cols ? lanes : kernels_.panel_cols);
  // The other methods leave their last columns to panels.
  const int64_t packed_width = method_ == GemmMethod::kPanels ? width : kernels_.few_cols;
  const int64_t most_blocks =
      kernels_.cache_bytes / int64_t{sizeof(T)} / kProductBlock / packed_width;
  const int64_t blocks = DivideUp(k_, kProductBlock);
  depth_ = DivideUp(blocks, DivideUp(blocks, most_blocks)) * kProductBlock;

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
  if (method_ != GemmMethod::kPanels) {
    const bool is_sliced = method_ == GemmMethod::kSlices;
    Window whole = part;
    whole.cols -= part.cols % (is_sliced ? kernels_.lanes : kernels_.few_cols);
    if (whole.cols > 0) {
      const Part runner(*this, gemm, whole, workspace);
      is_sliced ? runner.RunSlices() : runner.RunFewRows();
    }
    part.col += whole.cols;
    part.cols -= whole.cols;
  }
  if (part.cols > 0) Part(*this, gemm, part, workspace).RunPanels();
}

template class PartMultiplier<float>;
template class PartMultiplier<double>;

}  // namespace ndforge::cpu
