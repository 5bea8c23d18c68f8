#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/gemm_kernel.cc"
#include "cpu/gemm_kernel.h"

#include <hwy/foreach_target.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/arithmetic.h"
#include "cpu/dispatch.h"
#include "cpu/simd_lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ndforge::cpu::HWY_NAMESPACE {
namespace {

constexpr bool kHas32Registers = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64;
constexpr int kPanelVectors = kHas32Registers ? 4 : 2;

// As many as leave registers for a row of the panel. An emulated Fma needs the most of them.
constexpr int TileRows(int vectors) {
  if (!HWY_NATIVE_FMA) return 2;
  return vectors == kPanelVectors ? 6 : 8;
}

constexpr int kFewRows = HWY_NATIVE_FMA ? std::max<int>(kLanes<float> / 2, 4) : 1;

// How far ahead a kernel prefetches along a line of b.
template <class S>
constexpr int64_t kPrefetchDistance = 512 / sizeof(S);

// Calls visitor.operator()<S>() with the type that a factor is stored in.
template <class T, class Visitor>
NDF_INLINE void VisitStored(DType dtype, const Visitor& visitor) {
  if constexpr (std::is_same_v<T, float>) {
    if (dtype == DType::kBFloat16) return visitor.template operator()<BFloat16>();
    if (dtype == DType::kFloat16) return visitor.template operator()<Float16>();
  }
  visitor.template operator()<T>();
}

// The first `count` elements, and then zeros.
template <class S>
NDF_INLINE auto LoadFirst(const S* from, int64_t count) {
  if constexpr (kIsHalf<S>) {
    return WidenLanes<S>(hn::LoadN(HalfWords(), reinterpret_cast<const uint16_t*>(from), count));
  } else {
    return hn::LoadN(Tag<S>(), from, count);
  }
}

// ---- Transposing ----

template <class T>
using Square = std::array<Vec<T>, kLanes<T>>;

// Steps a pointer, and hides that from the compiler. It would otherwise keep a pointer for each of
// many lines from one pass of a loop to the next, far more than there are registers.
template <class S>
NDF_INLINE void Advance(const S*& pointer, int64_t stride) {
  pointer += stride;
  asm("" : "+r"(pointer));
}

// Of the 16-byte pieces of a and then b, gives those at even places and those at odd ones.
template <class V>
NDF_INLINE std::array<V, 2> Unzip(V a, V b) {
#if HWY_TARGET == HWY_AVX3
  const __m512 x = As<float>(a).raw;
  const __m512 y = As<float>(b).raw;
  return {Reinterpret(a, Vec<float>{_mm512_shuffle_f32x4(x, y, 0x88)}),
          Reinterpret(a, Vec<float>{_mm512_shuffle_f32x4(x, y, 0xdd)})};
#else
  const hn::DFromV<V> d;
  return {hn::ConcatLowerLower(d, b, a), hn::ConcatUpperUpper(d, b, a)};
#endif
}

// Transposes within each 16-byte piece of two or four adjacent vectors.
template <class V>
NDF_INLINE void TransposePieces(V* v) {
  const hn::DFromV<V> d;
  if constexpr (kIs32Bit<V>) {
    const Tag<double> pairs;
    const auto low01 = As<double>(hn::InterleaveLower(d, v[0], v[1]));
    const auto high01 = As<double>(hn::InterleaveUpper(d, v[0], v[1]));
    const auto low23 = As<double>(hn::InterleaveLower(d, v[2], v[3]));
    const auto high23 = As<double>(hn::InterleaveUpper(d, v[2], v[3]));
    v[0] = As<float>(hn::InterleaveLower(pairs, low01, low23));
    v[1] = As<float>(hn::InterleaveUpper(pairs, low01, low23));
    v[2] = As<float>(hn::InterleaveLower(pairs, high01, high23));
    v[3] = As<float>(hn::InterleaveUpper(pairs, high01, high23));
  } else {
    const V low = hn::InterleaveLower(d, v[0], v[1]);
    v[1] = hn::InterleaveUpper(d, v[0], v[1]);
    v[0] = low;
  }
}

// The columns of a square whose rows are `stride` apart, and are read as elements of type Unit.
template <class T, class Unit, class S>
NDF_INLINE Square<T> LoadTransposed(const S* from, int64_t stride) {
  constexpr int kSide = 16 / sizeof(T);
  Square<T> v;
  asm("" : "+r"(from));
  NDF_UNROLL
  for (int i = 0; i < kLanes<T>; i += 2) {
    v[i] = LoadLanes(reinterpret_cast<const Unit*>(from));
    v[i + 1] = LoadLanes(reinterpret_cast<const Unit*>(from + stride));
    if (i + 2 < kLanes<T>) Advance(from, 2 * stride);
  }
  NDF_UNROLL
  for (int i = 0; i < kLanes<T>; i += kSide) TransposePieces(&v[i]);
  // Each round of unzipping moves the pieces one bit nearer to their places.
  NDF_UNROLL
  for (int gap = kSide; gap < kLanes<T>; gap *= 2) {
    NDF_UNROLL
    for (int i = 0; i < kLanes<T>; ++i) {
      if ((i & gap) != 0) continue;
      const auto [even, odd] = Unzip(v[i], v[i + gap]);
      v[i] = even;
      v[i + gap] = odd;
    }
  }
  return v;
}

// ---- Packing ----

template <class S, class T>
NDF_INLINE void PackRows(const S* from, int64_t stride, int64_t rows, int64_t cols, T* to,
                         int64_t to_stride) {
  for (int64_t row = 0; row < rows; ++row, from += stride, to += to_stride) {
    int64_t col = 0;
    for (; col + kLanes<T> <= cols; col += kLanes<T>) StoreLanes(LoadLanes(from + col), to + col);
    if (col < cols) StoreLanes(LoadFirst(from + col, cols - col), to + col);
  }
}

template <class S, class T>
NDF_INLINE void PackSquare(const S* from, int64_t stride, int64_t rows, T* to, int64_t to_stride) {
  const Square<T> v = LoadTransposed<T, S>(from, stride);
  NDF_UNROLL
  for (int row = 0; row < kLanes<T>; ++row) {
    if (row < rows) StoreLanes(v[row], to + row * to_stride);
  }
}

// Each column of the result is a contiguous line of `from`.
template <class S, class T>
void PackColumns(const S* from, int64_t stride, int64_t rows, int64_t cols, T* to,
                 int64_t to_stride) {
  constexpr int64_t kSide = kLanes<T>;
  for (int64_t col = 0; col < cols; col += kSide, from += kSide * stride, to += kSide) {
    int64_t row = 0;
    for (; row + kSide <= rows && col + kSide <= cols; row += kSide) {
      PackSquare(from + row, stride, kSide, to + row * to_stride, to_stride);
    }
    if (row == rows) continue;
    std::array<T, kSide * kSide> edge;
    for (int64_t i = 0; i < kSide; ++i) StoreLanes(hn::Zero(Tag<T>()), &edge[i * kSide]);
    for (; row < rows; row += kSide) {
      const int64_t count = std::min(kSide, rows - row);
      PackRows(from + row, stride, std::min(kSide, cols - col), count, edge.data(), kSide);
      PackSquare(edge.data(), kSide, count, to + row * to_stride, to_stride);
    }
  }
}

template <class T>
void Pack(const Matrix& from, int64_t rows, int64_t cols, T* to, int64_t to_stride) {
  VisitStored<T>(from.dtype, [&]<class S>() NDF_INLINE_LAMBDA {
    const auto* data = reinterpret_cast<const S*>(from.data);
    if (from.layout.is_transposed) {
      PackColumns(data, from.layout.leading, rows, cols, to, to_stride);
    } else {
      PackRows(data, from.layout.leading, rows, cols, to, to_stride);
    }
  });
}

// ---- Pairs of bfloat16 ----

// An element of a packed factor: the earlier term in its upper half, and the later in its lower.
enum class Pair : uint32_t {};

#if HWY_TARGET == HWY_AVX3
// Two fused multiply-adds, the upper halves' first. Only some of this target's processors have it.
NDF_INLINE Vec<float> FmaOfPairs(Vec<float> a, Vec<float> b, Vec<float> sum) {
  asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
  return sum;
}

// Pairs each line with the next if `joins`, and otherwise each element with the next.
bool PairLines(const uint16_t* from, int64_t stride, int64_t lines, int64_t length, bool joins,
               float* to, int64_t to_stride) {
  const Tag<uint16_t> words;
  const Tag<uint32_t> pairs;
  // The least magnitude, less one, so that zeros wrap around to the top.
  auto least = hn::Set(words, 0xffff);
  const auto put = [&](Vec<uint32_t> x, float* at) NDF_INLINE_LAMBDA {
    least = hn::Min(least, (As<uint16_t>(x) & Like(least, 0x7fff)) - Like(least, 1));
    StoreLanes(FromBits(x), at);
  };
  const auto along_line = [&](int64_t step, const auto& body) NDF_INLINE_LAMBDA {
    int64_t i = 0;
    for (; i + step <= length; i += step) body(i, step);
    if (i < length) body(i, length - i);
  };
  for (int64_t line = 0; line < lines; line += joins ? 2 : 1, to += to_stride) {
    const uint16_t* first = from + line * stride;
    if (!joins) {
      along_line(kLanes<uint16_t>, [&](int64_t i, int64_t count) NDF_INLINE_LAMBDA {
        put(hn::RotateRight<16>(As<uint32_t>(hn::LoadN(words, first + i, count))), to + i / 2);
      });
      continue;
    }
    along_line(kLanes<float>, [&](int64_t i, int64_t count) NDF_INLINE_LAMBDA {
      const auto load = [&](const uint16_t* at) NDF_INLINE_LAMBDA {
        return hn::PromoteTo(pairs, hn::LoadN(HalfWords(), at + i, count));
      };
      const auto later = line + 1 < lines ? load(first + stride) : hn::Zero(pairs);
      put(hn::ShiftLeft<16>(load(first)) | later, to + i);
    });
  }
  // From 2^-55 up, every term is a multiple of 2^-124, and so is every sum.
  constexpr int kLeastSafe = (127 - 55) << 7;
  return hn::AllFalse(words, least < Like(least, kLeastSafe - 1));
}

bool PackPairs(const Matrix& from, int64_t rows, int64_t cols, bool pairs_rows, float* to,
               int64_t to_stride) {
  const auto* data = reinterpret_cast<const uint16_t*>(from.data);
  const int64_t leading = from.layout.leading;
  if (!from.layout.is_transposed) {
    return PairLines(data, leading, rows, cols, pairs_rows, to, to_stride);
  }
  // The pairs are made first, and then transposed whole.
  alignas(kVectorBytes) std::array<float, kLanes<float> * kProductBlock> paired;
  const int64_t per_col = pairs_rows ? 1 : 2;
  bool is_safe = true;
  for (int64_t col = 0; col < cols; col += per_col * kLanes<float>) {
    const int64_t lines = std::min(per_col * kLanes<float>, cols - col);
    is_safe &= PairLines(data + col * leading, leading, lines, rows, !pairs_rows, paired.data(),
                         kProductBlock);
    PackColumns(paired.data(), kProductBlock, pairs_rows ? DivideUp(rows, 2) : rows,
                DivideUp(lines, per_col), to + col / per_col, to_stride);
  }
  return is_safe;
}
#endif

// ---- Tiles ----

template <class T, int kRows, int kVectors>
struct Tile {
  template <class Body>
  NDF_INLINE void ForEach(const Body& body) {
    NDF_UNROLL
    for (int row = 0; row < kRows; ++row) {
      NDF_UNROLL
      for (int v = 0; v < kVectors; ++v) body(sums[row][v], row, v * kLanes<T>);
    }
  }

  NDF_INLINE void Clear() {
    ForEach([](Vec<T>& sum, int, int64_t) NDF_INLINE_LAMBDA { sum = hn::Zero(Tag<T>()); });
  }

  // Adds a block's sums to the totals from (top, left) on, of which each vector has `count`.
  NDF_INLINE void AddTo(const Totals<T>& totals, int64_t top, int64_t left,
                        int64_t count = kLanes<T>) {
    const Tag<T> d;
    const auto add = [&](const T* from, int64_t stride) NDF_INLINE_LAMBDA {
      ForEach([&](Vec<T>& sum, int row, int64_t col) NDF_INLINE_LAMBDA {
        const T* at = from + row * stride + col;
        sum += count == kLanes<T> ? LoadLanes(at) : LoadFirst(at, count);
      });
    };
    const int64_t stride = totals.stride;
    T* const to = totals.data + top * stride + left;
    if (totals.is_first) {
      ForEach([&](Vec<T>& sum, int, int64_t) NDF_INLINE_LAMBDA { sum += hn::Zero(d); });
    } else {
      add(to, stride);
    }

    const Epilogue<T> epilogue = totals.epilogue.From(top, left);
    if (epilogue.addend != nullptr && epilogue.col_stride != 0) {
      add(epilogue.addend, epilogue.row_stride);
    } else if (epilogue.addend != nullptr) {
      ForEach([&](Vec<T>& sum, int row, int64_t) NDF_INLINE_LAMBDA {
        sum += hn::Set(d, epilogue.addend[row * epilogue.row_stride]);
      });
    }

    ForEach([&](Vec<T>& sum, int row, int64_t col) NDF_INLINE_LAMBDA {
      T* at = to + row * stride + col;
      count == kLanes<T> ? StoreLanes(sum, at) : hn::StoreN(sum, d, at, count);
    });
  }

  NDF_INLINE void Load(const T* from) {
    ForEach([&](Vec<T>& sum, int row, int64_t col)
                NDF_INLINE_LAMBDA { sum = LoadLanes(from + row * kCols + col); });
  }

  NDF_INLINE void Store(T* to) {
    ForEach([&](Vec<T>& sum, int row, int64_t col)
                NDF_INLINE_LAMBDA { StoreLanes(sum, to + row * kCols + col); });
  }

  static constexpr int64_t kCols = kVectors * kLanes<T>;

  std::array<std::array<Vec<T>, kVectors>, kRows> sums;
};

// AddTo for the part of a stored tile that c has room for. One copy serves all tiles.
template <class T>
HWY_NOINLINE void AddEdge(const T* sums, int64_t stride, const Totals<T>& totals, Window window) {
  for (int64_t row = 0; row < window.rows; ++row) {
    for (int64_t col = 0; col < window.cols; col += kLanes<T>) {
      Tile<T, 1, 1> one;
      one.Load(sums + row * stride + col);
      one.AddTo(totals, row, window.col + col, std::min(kLanes<T>, window.cols - col));
    }
  }
}

template <class T, int kRows, int kVectors>
NDF_INLINE void AddBlock(Tile<T, kRows, kVectors>& tile, const Totals<T>& totals, Window window) {
  constexpr int64_t kCols = kVectors * kLanes<T>;
  if (window.rows == kRows && window.cols == kCols) return tile.AddTo(totals, 0, window.col);
  std::array<T, kRows * kCols> sums;
  tile.Store(sums.data());
  AddEdge(sums.data(), kCols, totals, window);
}

NDF_INLINE void PrefetchBurst(Lookahead& ahead) {
  for (int64_t i = 0; i < ahead.burst; ++i) {
    __builtin_prefetch(ahead.line + ahead.offset, 0, 2);
    ahead.offset += kCacheLineBytes;
    if (ahead.offset < ahead.length) continue;
    ahead.offset = 0;
    if (--ahead.lines == 0) {
      ahead.burst = 0;
    } else {
      ahead.line += ahead.stride;
    }
  }
}

// Runs the strip's panels [begin, end), in tiles of kVectors. b's elements are of type S.
template <class T, class S, int kRows, int kVectors>
void MultiplyTiles(const Strip<T>& strip, int64_t begin, int64_t end, Lookahead& lookahead) {
  const Tag<T> d;
  constexpr int64_t kPanelCols = kPanelVectors * kLanes<T>;
  const int64_t a_row_stride = strip.a_layout.row_stride();
  const int64_t a_step = strip.a_layout.col_stride();
  const int64_t b_step = strip.b_stride;
  Lookahead ahead = lookahead;

  for (int64_t panel = begin; panel < end; panel += DivideUp(kVectors, kPanelVectors)) {
    const int64_t left = panel * kPanelCols;
    Tile<T, kRows, kVectors> tile;
    strip.resumes ? tile.Load(strip.chains + left * kRows) : tile.Clear();
    if (!strip.suspends) {
      const T* totals = strip.totals.data + left;
      for (int row = 0; row < kRows; ++row, Advance(totals, strip.totals.stride)) {
        for (int64_t col = 0; col < tile.kCols; col += kCacheLineBytes / sizeof(T)) {
          __builtin_prefetch(totals + col);
        }
      }
    }

    const T* a = strip.a;
    const S* b = reinterpret_cast<const S*>(strip.b) + panel * strip.panel_stride;
    for (int64_t steps = strip.depth; steps > 0; steps -= Lookahead::kPeriod) {
      PrefetchBurst(ahead);
      int64_t count = std::min(steps, Lookahead::kPeriod);
#pragma GCC unroll 1
      do {
        // A 16-bit b is read where it lies, too slowly for the processor to prefetch far enough.
        if constexpr (kIsHalf<S>) {
          for (int64_t col = 0; col < tile.kCols; col += kCacheLineBytes / sizeof(S)) {
            __builtin_prefetch(b + kPrefetchDistance<S> + col, 0, 2);
          }
        }
        tile.ForEach([&](Vec<T>& sum, int row, int64_t col) NDF_INLINE_LAMBDA {
          const Vec<T> x = hn::Set(d, a[row * a_row_stride]);
          if constexpr (std::is_same_v<S, Pair>) {
            sum = FmaOfPairs(x, LoadLanes(reinterpret_cast<const T*>(b + col)), sum);
          } else {
            sum = Fma(x, LoadLanes(b + col), sum);
          }
        });
        Advance(a, a_step);
        Advance(b, b_step);
      } while (--count > 0);
    }

    if (strip.suspends) {
      tile.Store(strip.chains + left * kRows);
    } else {
      AddBlock(tile, strip.totals, {0, left, kRows, std::min(tile.kCols, strip.cols - left)});
    }
  }
  lookahead = ahead;
}

template <class T>
using TileKernel = void (*)(const Strip<T>&, int64_t, int64_t, Lookahead&);

// By the number of rows, less one, and then of vectors.
template <class T, class S, int... kIndex>
constexpr auto TileKernels(std::integer_sequence<int, kIndex...> /*indices*/) {
  const auto kernel = []<int kRows, int kVectors>() -> TileKernel<T> {
    if constexpr (kRows <= TileRows(kVectors)) return MultiplyTiles<T, S, kRows, kVectors>;
    return nullptr;
  };
  return std::array{
      kernel.template operator()<kIndex / kPanelVectors + 1, kIndex % kPanelVectors + 1>()...};
}

// Runs the strip's panels from `begin` on.
template <class T, class S>
void MultiplyPanels(const Strip<T>& strip, int64_t begin, Lookahead& lookahead) {
  static constexpr auto kKernels =
      TileKernels<T, S>(std::make_integer_sequence<int, TileRows(1) * kPanelVectors>());
  const TileKernel<T>* by_width = &kKernels[(strip.rows - 1) * kPanelVectors];
  const int64_t vectors = DivideUp(strip.cols, kLanes<T>);
  const int64_t whole = vectors / kPanelVectors;
  const int64_t rest = vectors % kPanelVectors;
  if (whole > begin) by_width[kPanelVectors - 1](strip, begin, whole, lookahead);
  if (rest > 0) by_width[rest - 1](strip, whole, whole + 1, lookahead);
}

template <class T>
void MultiplyStrip(const Strip<T>& strip, Lookahead& lookahead) {
  if constexpr (HWY_TARGET == HWY_AVX3 && std::is_same_v<T, float>) {
    if (strip.is_paired) return MultiplyPanels<T, Pair>(strip, 0, lookahead);
  }
  int64_t done = 0;
  if (strip.rows <= kWideTileRows && strip.panel_stride == kPanelVectors * kLanes<T>) {
    done = strip.cols / (kWideTileVectors * kLanes<T>)*(kWideTileVectors / kPanelVectors);
    VisitStored<T>(strip.b_dtype, [&]<class S>() NDF_INLINE_LAMBDA {
      const TileKernel<T> wide = strip.rows == 1 ? MultiplyTiles<T, S, 1, kWideTileVectors>
                                                 : MultiplyTiles<T, S, 2, kWideTileVectors / 2>;
      wide(strip, 0, done, lookahead);
    });
  }
  MultiplyPanels<T, T>(strip, done, lookahead);
}

template <class T>
int64_t StripRows(int64_t cols) {
  return TileRows(static_cast<int>(std::min<int64_t>(DivideUp(cols, kLanes<T>), kPanelVectors)));
}

// ---- Few rows ----

// A chain waits for each of its steps, so very few rows take several vectors of columns at once.
constexpr int FewVectors(int rows) { return std::max((kVectorBytes == 32 ? 4 : 2) / rows, 1); }

template <class T, class S, int kRows, int kVectors>
void MultiplyTransposed(const FewRows<T>& task) {
  const Tag<T> d;
  // A pair of bfloat16 is transposed as one element, and then split.
  constexpr bool kIsPaired = std::is_same_v<S, BFloat16>;
  using Unit = std::conditional_t<kIsPaired, T, S>;
  constexpr int kSide = kLanes<T> * (kIsPaired ? 2 : 1);
  // Lines may share a set of the cache, so a step finishes with a cache line of each.
  constexpr int kStep = kCacheLineBytes / sizeof(S);
  constexpr int64_t kCols = kVectors * kLanes<T>;
  // For one row and a cached b, loads set the pace, and prefetches would only add to them.
  constexpr bool kPrefetches = kRows > 1 || kVectors < FewVectors(1);
  const int64_t leading = task.b.layout.leading;
  const int64_t distance = std::min(kPrefetchDistance<S>, task.depth);

  for (int64_t col = 0; col < task.cols; col += kCols) {
    const auto* lines = reinterpret_cast<const S*>(task.b.At(0, col));
    // From the end of these lines, prefetching goes on to the next.
    const int64_t wrap = (col + kCols < task.cols ? kCols * leading : 0) - task.depth;
    for (int64_t block = 0; block < task.depth; block += kProductBlock) {
      const int64_t end = std::min(block + kProductBlock, task.depth);
      Tile<T, kRows, kVectors> tile;
      tile.Clear();
      const T* a = task.a + block * kRows;
      for (int64_t i = block; i < end; i += kStep, a += kStep) {
        const S* from = lines + i;
        int64_t stride = leading;
        std::array<S, kCols * kStep> edge;
        if (end - i < kStep) [[unlikely]] {
          edge.fill(S{});
          for (int64_t line = 0; line < kCols; ++line) {
            std::memcpy(&edge[line * kStep], from + line * stride, (end - i) * sizeof(S));
          }
          from = edge.data();
          stride = kStep;
        } else if (kPrefetches) {
          const S* next = lines + (i + distance + (i + distance < task.depth ? 0 : wrap));
          NDF_UNROLL
          for (int line = 0; line < kCols; line += 2, Advance(next, 2 * leading)) {
            __builtin_prefetch(next, 0, 2);
            __builtin_prefetch(next + leading, 0, 2);
          }
        }
        NDF_UNROLL
        for (int v = 0; v < kVectors; ++v) {
          const auto add_term = [&](int term, Vec<T> right) NDF_INLINE_LAMBDA {
            NDF_UNROLL
            for (int row = 0; row < kRows; ++row) {
              Vec<T>& sum = tile.sums[row][v];
              sum = Fma(hn::Set(d, a[row * kProductBlock + term]), right, sum);
            }
          };
#pragma GCC unroll 2
          for (int first = 0; first < kStep; first += kSide) {
            const auto columns =
                LoadTransposed<T, Unit>(from + v * kLanes<T> * stride + first, stride);
            NDF_UNROLL
            for (int j = 0; j < kLanes<T>; ++j) {
              if constexpr (kIsPaired) {
                const auto pair = Bits(columns[j]);
                add_term(first + 2 * j, FromBits(hn::ShiftLeft<16>(pair)));
                add_term(first + 2 * j + 1, FromBits(pair & Like(pair, 0xffff0000)));
              } else {
                add_term(first + j, columns[j]);
              }
            }
          }
        }
      }
      Totals<T> totals = task.totals;
      totals.is_first = totals.is_first && block == 0;
      if (end < task.depth) totals.epilogue = {};
      AddBlock(tile, totals, {0, col, task.rows, kCols});
    }
  }
}

template <class T, int kRows = 1>
void MultiplyFewRows(const FewRows<T>& task) {
  if constexpr (kRows < kFewRows) {
    if (task.rows > kRows) return MultiplyFewRows<T, FewRows<T>::Padded(kRows + 1)>(task);
  }
  VisitStored<T>(task.b.dtype, [&]<class S>() NDF_INLINE_LAMBDA {
    // DRAM serves fewer lines at once better.
    if (kRows == 1 && task.is_in_dram) return MultiplyTransposed<T, S, 1, FewVectors(2)>(task);
    MultiplyTransposed<T, S, kRows, FewVectors(kRows)>(task);
  });
}

// ---- Dot products ----

// Each lane takes a block.
template <class T, class S>
void SumBlocksOf(const S* a, const S* b, int64_t blocks, T* sums) {
  constexpr int64_t kSide = kLanes<T>;
  for (int64_t first = 0; first < blocks; first += kSide) {
    const int64_t count = std::min(kSide, blocks - first);
    const bool has_next = first + 2 * kSide <= blocks;
    std::array<T, kSide * kSide> edge;
    if (count < kSide) edge.fill(0);
    Vec<T> sum = hn::Zero(Tag<T>());
    for (int64_t i = 0; i < kProductBlock; i += kSide) {
      const auto columns_of = [&](const S* x) NDF_INLINE_LAMBDA {
        x += first * kProductBlock;
        if (count < kSide) {
          PackRows(x + i, kProductBlock, count, kSide, edge.data(), kSide);
          return LoadTransposed<T, T>(edge.data(), kSide);
        }
        // The next blocks are fetched in the order of their addresses.
        for (int j = 0; has_next && j < kSide * kSide; j += kCacheLineBytes / sizeof(S)) {
          __builtin_prefetch(x + kSide * (kProductBlock + i) + j, 0, 2);
        }
        return LoadTransposed<T, S>(x + i, kProductBlock);
      };
      const Square<T> left = columns_of(a);
      const Square<T> right = columns_of(b);
      NDF_UNROLL
      for (int j = 0; j < kSide; ++j) sum = Fma(left[j], right[j], sum);
    }
    hn::StoreN(sum, Tag<T>(), sums + first, count);
  }
}

template <class T>
void SumBlocks(DType dtype, const std::byte* a, const std::byte* b, int64_t blocks, T* sums) {
  VisitStored<T>(dtype, [&]<class S>() NDF_INLINE_LAMBDA {
    SumBlocksOf(reinterpret_cast<const S*>(a), reinterpret_cast<const S*>(b), blocks, sums);
  });
}

template <class T>
constexpr GemmKernels<T> kKernels = {
    .lanes = kLanes<T>,
    .panel_cols = kPanelVectors * kLanes<T>,
    .few_rows = kFewRows,
    .few_cols = FewVectors(1) * kLanes<T>,
    .cache_bytes = int64_t{kVectorBytes == 64 ? 512 : 256} << 10,
    .strip_rows = StripRows<T>,
    .multiply_strip = MultiplyStrip<T>,
    .multiply_few_rows = MultiplyFewRows<T>,
    .pack = Pack<T>,
    .sum_blocks = SumBlocks<T>,
};

const GemmKernels<float>& FloatKernels() {
#if HWY_TARGET == HWY_AVX3
  static constexpr GemmKernels<float> kWithPairs = [] {
    GemmKernels<float> kernels = kKernels<float>;
    kernels.pack_pairs = PackPairs;
    return kernels;
  }();
  // The instruction's gain was measured only on AMD's cores.
  if (__builtin_cpu_supports("avx512bf16") && __builtin_cpu_is("amd")) return kWithPairs;
#endif
  return kKernels<float>;
}

const GemmKernels<double>& DoubleKernels() { return kKernels<double>; }

}  // namespace
}  // namespace ndforge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ndforge::cpu {

template <>
const GemmKernels<float>& CurrentGemmKernels() noexcept {
  return NDF_DISPATCH(FloatKernels)();
}

template <>
const GemmKernels<double>& CurrentGemmKernels() noexcept {
  return NDF_DISPATCH(DoubleKernels)();
}

}  // namespace ndforge::cpu
#endif
