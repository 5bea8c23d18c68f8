// Shares a product among threads. The order of its sums is fixed, so it may be cut in any way.
#include "cpu/gemm.h"

#include <algorithm>
#include <atomic>

#include "base/arithmetic.h"
#include "cpu/buffer_cache.h"
#include "cpu/gemm_kernel.h"
#include "cpu/gemm_part.h"
#include "cpu/kernels.h"
#include "cpu/runs.h"
#include "cpu/thread_pool.h"

namespace ndforge::cpu {
namespace {

// Costs count multiplications. This is that of reading, packing or writing one element.
constexpr double kMoveCost = 8;
// What repays a hand-over to another thread.
constexpr double kGrainCost = 1 << 19;

double CostOf(int64_t rows, int64_t cols, int64_t depth) {
  const auto m = static_cast<double>(rows);
  const auto n = static_cast<double>(cols);
  const auto k = static_cast<double>(depth);
  return m * n * k + kMoveCost * (m * k + k * n + m * n) + 2048;
}

template <class T>
class Workspace {
 public:
  explicit Workspace(int64_t count)
      : bytes_(count * sizeof(T)), data_(static_cast<T*>(AllocateBuffer(bytes_))) {}
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace() {
    if (data_ != nullptr) ReleaseBuffer(data_, bytes_);
  }

  T* data() const { return data_; }

 private:
  size_t bytes_;
  T* data_;
};

// Calls body(thread, begin, end) on ranges of `grain` that cover [0, count). No two calls at once
// have the same `thread`, which is below `threads`.
template <class Body>
void ForEachRange(int64_t count, int64_t grain, int64_t threads, const Body& body) {
  if (threads == 1) return body(0, 0, count);
  std::atomic<int64_t> next = threads * grain;
  ParallelFor(threads, 1, [&](int64_t thread, int64_t last) {
    for (; thread < last; ++thread) {
      // A thread starts where it did in the last call, which may still be in its cache.
      for (int64_t i = thread * grain; i < count;
           i = next.fetch_add(grain, std::memory_order_relaxed)) {
        body(thread, i, std::min(i + grain, count));
      }
    }
  });
}

// Whether the transpose of c is computed sooner. Vectors run along c's rows, and the left factor
// is read where it lies, whereas the right one may have to be transposed.
template <class T>
bool PrefersTranspose(const Gemm<T>& gemm, const GemmKernels<T>& kernels) {
  if (gemm.epilogue.row_stride != 0 && gemm.epilogue.col_stride != 0) return false;
  const auto cost = [&](int64_t rows, int64_t cols, const Factor<T>& right, bool is_transposed) {
    const bool is_plain = right.gather == nullptr;
    const bool is_read_once = is_plain && (!is_transposed || rows <= kernels.few_rows);
    const double packing = is_read_once ? 0 : kMoveCost;
    return (static_cast<double>(rows) + packing) *
           static_cast<double>(RoundUp(cols, kernels.lanes));
  };
  const auto& [m, n, k, a, b, c, epilogue] = gemm;
  const double transposing_c =
      2 * kMoveCost * static_cast<double>(m) * static_cast<double>(n) / static_cast<double>(k);
  return cost(n, m, a, !a.layout.is_transposed) + transposing_c <
         0.97 * cost(m, n, b, b.layout.is_transposed);
}

template <class T>
Gemm<T> Transposed(const Gemm<T>& gemm) {
  const auto& [m, n, k, a, b, c, epilogue] = gemm;
  Gemm<T> turned{n, m, k, b, a, c, {epilogue.addend, epilogue.col_stride, epilogue.row_stride}};
  for (Matrix* x : std::initializer_list<Matrix*>{&turned.a, &turned.b, &turned.c}) {
    x->layout = x->layout.Transposed();
  }
  if (n == 1 && c.layout.leading == 1) turned.c.layout = {false, m};
  return turned;
}

// The products of a batch, or their transposes.
template <class T>
class Batch {
 public:
  Batch(const Gemm<T>& gemm, const Loop* loop, bool transposes)
      : first_(transposes ? Transposed(gemm) : gemm), loop_(loop), transposes_(transposes) {}

  int64_t size() const { return loop_ == nullptr ? 1 : loop_->size; }
  const Gemm<T>& first() const { return first_; }

  Gemm<T> operator[](int64_t index) const {
    Gemm<T> gemm = first_;
    if (index == 0) return gemm;
    ForEachRun<MatmulTask::kOperands>(*loop_, index, index + 1, [&](const auto& offsets, int64_t) {
      (transposes_ ? gemm.b : gemm.a).data += offsets[MatmulTask::kA];
      (transposes_ ? gemm.a : gemm.b).data += offsets[MatmulTask::kB];
      gemm.c.data += offsets[MatmulTask::kC];
    });
    return gemm;
  }

 private:
  Gemm<T> first_;
  const Loop* loop_;
  bool transposes_;
};

// How a result is cut into parts.
struct Grid {
  int64_t size() const { return down * across; }

  Window operator[](int64_t index) const {
    const int64_t row = index / across * rows;
    const int64_t col = index % across * cols;
    return {row, col, std::min(rows, m - row), std::min(cols, n - col)};
  }

  int64_t m;
  int64_t n;
  int64_t rows;
  int64_t cols;
  int64_t down;
  int64_t across;
};

// The grid that suits the caches, and with which the last of the threads finishes soonest.
template <class T>
Grid ChooseGrid(const Gemm<T>& gemm, const PartMultiplier<T>& multiplier, int64_t batch,
                int64_t threads) {
  const auto cut = [&](int64_t down, int64_t across) {
    const int64_t m = gemm.m;
    const int64_t n = gemm.n;
    down *= DivideUp(DivideUp(m, down), multiplier.max_rows());
    across *= DivideUp(DivideUp(n, across), multiplier.max_cols());
    const int64_t rows = std::min(m, RoundUp(DivideUp(m, down), 16));
    const int64_t cols = std::min(n, RoundUp(DivideUp(n, across), multiplier.col_unit()));
    return Grid{m, n, rows, cols, DivideUp(m, rows), DivideUp(n, cols)};
  };
  if (gemm.m <= multiplier.max_rows() && gemm.n <= multiplier.max_cols() && threads == 1) {
    return {gemm.m, gemm.n, gemm.m, gemm.n, 1, 1};
  }
  const auto time_of = [&](const Grid& grid) {
    return static_cast<double>(DivideUp(batch * grid.size(), threads)) *
           CostOf(grid.rows, grid.cols, gemm.k);
  };
  Grid best = cut(1, 1);
  for (int64_t down = 1; down <= threads; ++down) {
    const Grid grid = cut(down, threads / down);
    if (time_of(grid) < time_of(best)) best = grid;
  }
  return best;
}

// Keeps each thread's workspace on cache lines of its own.
constexpr int64_t kWorkspaceUnit = 32;

// Threads share the batch, rows and columns.
template <class T>
Status MultiplyInParts(const Batch<T>& batch, const GemmKernels<T>& kernels, int64_t threads) {
  PartMultiplier<T> multiplier(kernels, batch.first());
  const Grid grid = ChooseGrid(batch.first(), multiplier, batch.size(), threads);
  const int64_t parts = batch.size() * grid.size();
  threads = std::min(threads, parts);
  const int64_t share = RoundUp(multiplier.Reserve(grid.rows, grid.cols), kWorkspaceUnit);
  const Workspace<T> workspace(threads * share);
  if (workspace.data() == nullptr) return kOutOfMemory;
  const int64_t grain = std::max<int64_t>(parts / (8 * threads), 1);
  ForEachRange(parts, grain, threads, [&](int64_t thread, int64_t begin, int64_t end) {
    T* const own = workspace.data() + thread * share;
    for (int64_t i = begin; i < end; ++i) {
      if (grid.size() == 1) {
        multiplier.Run(batch[i], {0, 0, grid.m, grid.n}, own);
      } else {
        multiplier.Run(batch[i / grid.size()], grid[i % grid.size()], own);
      }
    }
  });
  return {};
}

// Whether it is a dot product whose blocks can each take a lane.
template <class T>
bool IsPlainDot(const Gemm<T>& gemm) {
  const auto& [m, n, k, a, b, c, epilogue] = gemm;
  return m == 1 && n == 1 && k >= 2 * kProductBlock && a.gather == nullptr && b.gather == nullptr &&
         a.dtype == b.dtype && a.layout.col_stride() == 1 && b.layout.row_stride() == 1;
}

// For a small result and a long k, threads share the blocks. Their sums are kept apart, and then
// added in order.
template <class T>
Status MultiplyByBlocks(const Batch<T>& batch, const GemmKernels<T>& kernels, int64_t threads) {
  const auto& [m, n, k, a, b, c, epilogue] = batch.first();
  const int64_t size = m * n;
  const int64_t blocks = DivideUp(k, kProductBlock);
  const int64_t per_round = std::min(blocks, std::max((int64_t{1} << 17) / size, threads));
  const auto as_matrix = [cols = n](T* data) {
    return Matrix{reinterpret_cast<std::byte*>(data), kDTypeOf<T>, {false, cols}};
  };
  const auto block_of = [&](Gemm<T> gemm, int64_t block, T* sums) {
    gemm.a.data = gemm.a.At(0, block * kProductBlock);
    gemm.b.data = gemm.b.At(block * kProductBlock, 0);
    gemm.k = std::min(kProductBlock, gemm.k - block * kProductBlock);
    gemm.c = as_matrix(sums);
    gemm.epilogue = {};
    return gemm;
  };
  PartMultiplier<T> multiplier(kernels, block_of(batch.first(), 0, nullptr));
  const Grid grid = ChooseGrid(batch.first(), multiplier, 1, 1);
  const int64_t share = RoundUp(multiplier.Reserve(grid.rows, grid.cols), kWorkspaceUnit);
  const Workspace<T> workspace(threads * share + (per_round + 1) * size);
  if (workspace.data() == nullptr) return kOutOfMemory;
  T* const totals = workspace.data() + threads * share;
  T* const sums = totals + size;

  for (int64_t index = 0; index < batch.size(); ++index) {
    const Gemm<T> gemm = batch[index];
    const int64_t dot_blocks = IsPlainDot(gemm) ? k / kProductBlock : 0;
    std::fill_n(totals, size, T{});
    for (int64_t first = 0; first < blocks; first += per_round) {
      const int64_t count = std::min(per_round, blocks - first);
      const auto sum_blocks = [&](int64_t thread, int64_t begin, int64_t end) {
        if (const int64_t whole = std::min(end, dot_blocks - first) - begin; whole > 0) {
          const Gemm<T> rest = block_of(gemm, first + begin, nullptr);
          kernels.sum_blocks(a.dtype, rest.a.data, rest.b.data, whole, sums + begin);
          begin += whole;
        }
        for (int64_t i = begin; i < end; ++i) {
          for (int64_t part = 0; part < grid.size(); ++part) {
            multiplier.Run(block_of(gemm, first + i, sums + i * size), grid[part],
                           workspace.data() + thread * share);
          }
        }
      };
      ForEachRange(count, DivideUp(count, threads), threads, sum_blocks);
      for (int64_t i = 0; i < count; ++i) {
        for (int64_t j = 0; j < size; ++j) totals[j] += sums[i * size + j];
      }
    }
    // A strip with no terms only applies the epilogue.
    for (int64_t row = 0; row < m; ++row) {
      const Totals<T> finished{totals + row * n, n, false, epilogue.From(row, 0)};
      Lookahead none;
      kernels.multiply_strip({1, n, 0, nullptr, {}, nullptr, 0, 0, finished}, none);
    }
    CopyMatrix(gemm.c, as_matrix(totals), m, n);
  }
  return {};
}

}  // namespace

template <class T>
Status Multiply(const Gemm<T>& gemm, const Loop* loop) noexcept {
  const GemmKernels<T>& kernels = CurrentGemmKernels<T>();
  const Batch<T> batch(gemm, loop, PrefersTranspose(gemm, kernels));
  const auto& [m, n, k, a, b, c, epilogue] = batch.first();
  const auto threads_for = [](double cost) {
    return static_cast<int64_t>(std::clamp<double>(cost / kGrainCost, 1, NumThreads()));
  };
  const double cost = CostOf(m, n, k) * sizeof(T) / sizeof(float);
  const int64_t threads = threads_for(cost * static_cast<double>(batch.size()));
  const bool has_few_parts = threads > 1 && a.gather == nullptr && b.gather == nullptr &&
                             k >= 2 * threads * kProductBlock &&
                             batch.size() * DivideUp(m, 48) * DivideUp(n, 64) < 2 * threads;
  if (has_few_parts || IsPlainDot(gemm)) return MultiplyByBlocks(batch, kernels, threads_for(cost));
  return MultiplyInParts(batch, kernels, threads);
}

template Status Multiply(const Gemm<float>&, const Loop*) noexcept;
template Status Multiply(const Gemm<double>&, const Loop*) noexcept;

}  // namespace ndforge::cpu
