// Matrix products. Floats go to gemm.h, unless they are tiny. The rest take a plain loop.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/matmul.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <algorithm>
#include <array>

#include "backend/matmul.h"
#include "base/arithmetic.h"
#include "cpu/complex_gemm.h"
#include "cpu/dispatch.h"
#include "cpu/gemm.h"
#include "cpu/kernels.h"
#include "cpu/runs.h"

HWY_BEFORE_NAMESPACE();
namespace ndforge::cpu::HWY_NAMESPACE {
namespace {

// The compiler vectorizes it.
template <class T>
void MultiplyPlainly(const Product p, const void* a_data, const void* b_data, void* c_data) {
  const auto* b = static_cast<const T*>(b_data);
  for (int64_t row = 0; row < p.m; ++row) {
    const T* a = static_cast<const T*>(a_data) + p.a.OffsetOf(row, 0);
    T* __restrict c = static_cast<T*>(c_data) + p.c.OffsetOf(row, 0);
    // Real floats keep their blocks, which the loop below lacks. How a complex row is cut into
    // tiles must not change its rounding.
    const int64_t width = kIsComplex<T> ? p.b.leading : p.n;
    if (std::is_floating_point_v<T> || p.b.is_transposed || width < 16) {
      for (int64_t col = 0; col < p.n; ++col) {
        c[col] = DotProduct(a, p.a.col_stride(), b + p.b.OffsetOf(0, col), p.b.row_stride(), p.k);
      }
      continue;
    }
    std::fill_n(c, p.n, T{});
    for (int64_t i = 0; i < p.k; ++i) {
      const T factor = a[i * p.a.col_stride()];
      const T* from = b + i * p.b.leading;
      for (int64_t col = 0; col < p.n; ++col) c[col] = AddProduct(c[col], factor, from[col]);
    }
  }
}

using PlainKernel = void (*)(Product, const void*, const void*, void*);

PlainKernel FindPlainKernel(DType dtype) {
  return VisitProductType(dtype, []<class T>() -> PlainKernel { return MultiplyPlainly<T>; });
}

}  // namespace
}  // namespace ndforge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ndforge::cpu {
namespace {

// In multiplications: what a plain loop finishes before a kernel for floats has begun, and what
// repays a hand-over to another thread.
constexpr double kTinyWork = 128;
constexpr double kGrainWork = 1 << 16;

double WorkOf(int64_t m, int64_t n, int64_t k) {
  return static_cast<double>(m) * static_cast<double>(n) * static_cast<double>(k);
}

template <class T>
void MultiplyTile(const Product& p, const T* a, const T* b, T* c) {
  NDF_DISPATCH(FindPlainKernel)(kDTypeOf<T>)(p, a, b, c);
}

struct ResultTiling {
  int64_t count() const { return down * across; }

  int64_t rows;
  int64_t cols;
  int64_t down = 1;
  int64_t across = 1;
  int64_t grain = 1;
};

// Halves the tiles until they fit the cache, and there are enough to share.
ResultTiling CutIntoTiles(const Product& p, int64_t batch) {
  constexpr int64_t kLeastSide = 32;
  constexpr int64_t kCachedSide = 256;
  ResultTiling tiling{.rows = p.m, .cols = p.n};
  for (;;) {
    // Reading an element takes as long as a few multiplications, and starting as many.
    const double cost =
        WorkOf(tiling.rows, tiling.cols, p.k) + 2 * WorkOf(tiling.rows + tiling.cols, 1, p.k) + 64;
    if (cost < 2 * kGrainWork) {
      tiling.grain = static_cast<int64_t>(std::max(kGrainWork / cost, 1.0));
      return tiling;
    }
    int64_t& side = tiling.rows > tiling.cols ? tiling.rows : tiling.cols;
    if (side < 2 * kLeastSide ||
        (side <= kCachedSide && batch * tiling.count() >= int64_t{2} * NumThreads()))
      return tiling;
    side = RoundUp(DivideUp(side, 2), 16);
    tiling.down = DivideUp(p.m, tiling.rows);
    tiling.across = DivideUp(p.n, tiling.cols);
  }
}

// Threads share a long dot product, in parts that depend only on its length.
template <class T>
void DotInParts(const Product& p, const T* a, const T* b, T* c, int64_t least_part) {
  std::array<T, 256> sums;
  const int64_t length = std::max(least_part, RoundUp(DivideUp(p.k, sums.size()), 64));
  const int64_t parts = DivideUp(p.k, length);
  ParallelFor(parts, 1, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      Product part = p;
      part.k = std::min(length, p.k - i * length);
      MultiplyTile(part, a + p.a.OffsetOf(0, i * length), b + p.b.OffsetOf(i * length, 0),
                   &sums[i]);
    }
  });
  T total{};
  for (int64_t i = 0; i < parts; ++i) total = AddSum(total, sums[i]);
  *c = total;
}

template <class T>
void MultiplyBatch(const MatmulTask& task) {
  const Product& p = task.product;
  const Loop& batch = task.batch;
  // Calls body(a, b, c) for each of the matrices [begin, end).
  const auto for_each_matrix = [&](int64_t begin, int64_t end, const auto& body) {
    ForEachRun<MatmulTask::kOperands>(batch, begin, end, [&](const auto& offsets, int64_t count) {
      for (int64_t i = 0; i < count; ++i) {
        const auto at = [&](int k) {
          const Operand& operand = batch.operands[k];
          return reinterpret_cast<T*>(operand.data + offsets[k] +
                                      i * operand.strides[batch.ndim - 1]);
        };
        body(at(MatmulTask::kA), at(MatmulTask::kB), at(MatmulTask::kC));
      }
    });
  };

  constexpr int64_t kDotPart = GrainBytes(false) / (2 * sizeof(T));
  if (p.m == 1 && p.n == 1 && p.k >= 2 * kDotPart) {
    return for_each_matrix(0, batch.size,
                           [&](T* a, T* b, T* c) { DotInParts(p, a, b, c, kDotPart); });
  }
  const ResultTiling tiling = CutIntoTiles(p, batch.size);
  const int64_t tiles = tiling.count();
  ParallelFor(batch.size * tiles, tiling.grain, [&](int64_t begin, int64_t end) {
    if (tiles == 1) {
      return for_each_matrix(begin, end, [&](T* a, T* b, T* c) { MultiplyTile(p, a, b, c); });
    }
    for (int64_t index = begin; index < end; ++index) {
      const int64_t row = index % tiles / tiling.across * tiling.rows;
      const int64_t col = index % tiling.across * tiling.cols;
      Product tile = p;
      tile.m = std::min(tiling.rows, p.m - row);
      tile.n = std::min(tiling.cols, p.n - col);
      for_each_matrix(index / tiles, index / tiles + 1, [&](T* a, T* b, T* c) {
        MultiplyTile(tile, a + p.a.OffsetOf(row, 0), b + p.b.OffsetOf(0, col),
                     c + p.c.OffsetOf(row, col));
      });
    }
  });
}

template <class T>
Status MultiplyFloats(const MatmulTask& task) {
  const Product& p = task.product;
  const auto matrix = [&](int k, MatrixLayout layout) {
    return Matrix{task.batch.operands[k].data, task.batch.operands[k].dtype, layout};
  };
  const Gemm<T> gemm{
      .m = p.m,
      .n = p.n,
      .k = p.k,
      .a = {matrix(MatmulTask::kA, p.a)},
      .b = {matrix(MatmulTask::kB, p.b)},
      .c = matrix(MatmulTask::kC, p.c),
      .epilogue = {.addend = reinterpret_cast<const T*>(task.bias), .col_stride = 1}};
  const bool is_plain = task.bias == nullptr && gemm.a.dtype == kDTypeOf<T> &&
                        gemm.b.dtype == kDTypeOf<T> && gemm.c.dtype == kDTypeOf<T>;
  const bool is_short_dot = p.m == 1 && p.n == 1 && p.k < 2 * kProductBlock;
  if (!is_plain || (WorkOf(p.m, p.n, p.k) > kTinyWork && !is_short_dot)) {
    return Multiply(gemm, &task.batch);
  }
  MultiplyBatch<T>(task);
  return {};
}

}  // namespace

Status Matmul(Queue /*queue*/, const MatmulTask& task) noexcept {
  return VisitProductType(task.dtype(), [&]<class T>() {
    if constexpr (std::is_floating_point_v<T>) {
      return MultiplyFloats<T>(task);
    } else {
      if constexpr (kIsComplex<T>) {
        // For one row, expanding b into a real matrix would cost more than it saves.
        const Product& p = task.product;
        if (p.m > 1 && WorkOf(p.m, p.n, p.k) > kTinyWork) return MultiplyComplex<RealOf<T>>(task);
      }
      MultiplyBatch<T>(task);
      return Status();
    }
  });
}

}  // namespace ndforge::cpu
#endif
