// The tiled product of real matrices, in the order that backend/matmul.h defines.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "backend/matmul.h"
#include "cuda/launch.h"
#include "cuda/runs.h"

namespace ndforge::cuda {

// A factor, as lines along k: a's rows, or b's columns.
template <class T>
struct FactorLines {
  const T* data;
  int64_t count;
  MatrixLayout layout;  // With a row for each line.
};

// Moves one factor's share of a tile to shared memory, kDepth steps of k at a time.
template <class T, int kLines, int kDepth>
class Stager {
 public:
  static constexpr int kRun = kRunLength<T>;
  static constexpr int kRuns = kLines * kDepth / kRun;
  using Run = Packet<T, kRun>;
  using Runs = std::array<Run, DivideUp(kRuns, kThreadsPerBlock)>;

  // The padding spreads the stores of a line over the banks.
  struct alignas(kWidestAccess) Stage {
    std::array<std::array<T, kLines + kRun>, kDepth> steps;
  };

  NDF_INLINE Stager(const FactorLines<T>& x, int64_t first_line)
      : data_(x.data + x.layout.OffsetOf(first_line, 0)),
        layout_(x.layout),
        lines_(static_cast<int>(std::min<int64_t>(x.count - first_line, kLines))),
        is_regular_(lines_ == kLines && layout_.leading % kRun == 0 &&
                    IsAlignedFor<Run>(reinterpret_cast<const std::byte*>(data_))) {}

  // A thread's share of the steps from `first` on. Those past `depth` of them are zeros.
  NDF_INLINE Runs Fetch(int thread, int64_t first, int depth) const {
    const T* start = data_ + layout_.OffsetOf(0, first);
    Runs runs{};
    const auto address = [&](int line, int step) {
      return start + (layout_.is_transposed ? step * layout_.leading + line
                                            : line * layout_.leading + step);
    };
    if (is_regular_ && depth == kDepth) {
      EachRun(thread, [&](int i, int line, int step) {
        runs[i] = *reinterpret_cast<const Run*>(address(line, step));
      });
    } else {
      EachRun(thread, [&](int i, int line, int step) {
        if (line >= lines_ || step >= depth) return;
        const int left = layout_.is_transposed ? lines_ - line : depth - step;
        runs[i] = LoadRun<T, kRun>(reinterpret_cast<const std::byte*>(address(line, step)),
                                   sizeof(T), left < kRun ? left : kRun);
      });
    }
    return runs;
  }

  NDF_INLINE void Put(int thread, const Runs& runs, Stage& stage) const {
    EachRun(thread, [&](int i, int line, int step) {
      if (layout_.is_transposed) {
        *reinterpret_cast<Run*>(&stage.steps[step][line]) = runs[i];
      } else {
        NDF_UNROLL_ON_DEVICE
        for (int j = 0; j < kRun; ++j) stage.steps[step + j][line] = runs[i].elements[j];
      }
    });
  }

 private:
  // Calls body(index, line, step) with the start of each of a thread's runs. They follow the
  // factor's contiguous axis, as do adjacent threads.
  template <class Body>
  NDF_INLINE void EachRun(int thread, const Body& body) const {
    NDF_UNROLL_ON_DEVICE
    for (int i = 0; i < static_cast<int>(std::tuple_size_v<Runs>); ++i) {
      const unsigned at = (i * kThreadsPerBlock + thread) * kRun;
      if (kRuns % kThreadsPerBlock != 0 && at >= unsigned{kLines * kDepth}) return;
      body(i, layout_.is_transposed ? at % kLines : at / kDepth,
           layout_.is_transposed ? at / kLines : at % kDepth);
    }
  }

  const T* data_;
  MatrixLayout layout_;
  int lines_;
  bool is_regular_;  // Whether the runs of a whole stage are whole and aligned.
};

// A block's kRows by kCols of a product, of which each thread has kThreadRows by kThreadCols.
template <class T, int kTileRows, int kTileCols, int kThreadRows, int kThreadCols>
class GemmTile {
  static constexpr int kDepth = 64 / sizeof(T);
  static_assert(kProductBlock % kDepth == 0);
  static constexpr int kDown = kTileRows / kThreadRows;
  static constexpr int kAcross = kTileCols / kThreadCols;
  static_assert(kDown * kAcross == kThreadsPerBlock && kDown % 4 == 0 && kAcross % 8 == 0);
  // A thread's rows, and its columns, come in runs that it reads from shared memory at once.
  static constexpr int kRowRun = std::min(kThreadRows, kRunLength<T>);
  static constexpr int kColRun = std::min(kThreadCols, kRunLength<T>);

  using Left = Stager<T, kTileRows, kDepth>;
  using Right = Stager<T, kTileCols, kDepth>;
  using Sums = std::array<std::array<T, kThreadCols>, kThreadRows>;

 public:
  static constexpr int kRows = kTileRows;
  static constexpr int kCols = kTileCols;

  // One stage is filled while the other is multiplied.
  struct Shared {
    std::array<typename Left::Stage, 2> left;
    std::array<typename Right::Stage, 2> right;
  };

  // Sums [begin, end) of k, which starts a block, for the tile whose corner is (row, col). Calls
  // write(row, col, run, count) for each run of a row's totals, of which `count` exist.
  template <class Write>
  NDF_INLINE static void Multiply(const FactorLines<T>& a, const FactorLines<T>& b, int64_t row,
                                  int64_t col, int64_t begin, int64_t end, Shared& shared,
                                  const Write& write) {
    const Left left(a, row);
    const Right right(b, col);
    const auto depth_at = [&](int64_t i) {
      return static_cast<int>(end - i < kDepth ? end - i : kDepth);
    };
    PerThread<Sums> sums;
    PerThread<Sums> totals;
    EachThread([&](int thread) {
      sums[thread] = {};
      totals[thread] = {};
      left.Put(thread, left.Fetch(thread, begin, depth_at(begin)), shared.left[0]);
      right.Put(thread, right.Fetch(thread, begin, depth_at(begin)), shared.right[0]);
    });
    int now = 0;
    NDF_NO_UNROLL
    for (int64_t next = begin + kDepth; next - kDepth < end; next += kDepth, now ^= 1) {
      EachThread([&](int thread) {
        // Past the end these are zeros, which nothing reads.
        const auto left_runs = left.Fetch(thread, std::min(next, end), depth_at(next));
        const auto right_runs = right.Fetch(thread, std::min(next, end), depth_at(next));
        MultiplyStage(thread, shared.left[now], shared.right[now], sums[thread]);
        left.Put(thread, left_runs, shared.left[now ^ 1]);
        right.Put(thread, right_runs, shared.right[now ^ 1]);
        if (next % kProductBlock == 0 || next >= end) {
          EachSum([&](int i, int j) { totals[thread][i][j] += sums[thread][i][j]; });
          sums[thread] = {};
        }
      });
    }
    EachThread([&](int thread) {
      NDF_UNROLL_ON_DEVICE
      for (int i = 0; i < kThreadRows; ++i) {
        NDF_UNROLL_ON_DEVICE
        for (int j = 0; j < kThreadCols; j += kColRun) {
          const int64_t at_row = row + RowOf(thread, i);
          const int64_t at_col = col + ColOf(thread, j);
          if (at_row >= a.count || at_col >= b.count) continue;
          Packet<T, kColRun> run;
          for (int e = 0; e < kColRun; ++e) run.elements[e] = totals[thread][i][j + e];
          write(at_row, at_col, run,
                static_cast<int>(std::min<int64_t>(b.count - at_col, +kColRun)));
        }
      }
    });
  }

 private:
  // A warp is 4 threads by 8, so its reads of shared memory are few and do not conflict.
  NDF_INLINE static int RowOf(unsigned thread, int i) {
    const unsigned down = thread / 32 / (kAcross / 8) * 4 + thread % 32 / 8;
    return static_cast<int>((i / kRowRun * kDown + down) * kRowRun + i % kRowRun);
  }

  NDF_INLINE static int ColOf(unsigned thread, int j) {
    const unsigned across = thread / 32 % (kAcross / 8) * 8 + thread % 8;
    return static_cast<int>((j / kColRun * kAcross + across) * kColRun + j % kColRun);
  }

  template <class Body>
  NDF_INLINE static void EachSum(const Body& body) {
    NDF_UNROLL_ON_DEVICE
    for (int i = 0; i < kThreadRows; ++i) {
      NDF_UNROLL_ON_DEVICE
      for (int j = 0; j < kThreadCols; ++j) body(i, j);
    }
  }

  NDF_INLINE static void MultiplyStage(int thread, const Left::Stage& left,
                                       const Right::Stage& right, Sums& sums) {
    using RowRun = Packet<T, kRowRun>;
    using ColRun = Packet<T, kColRun>;
    NDF_UNROLL_ON_DEVICE
    for (int step = 0; step < kDepth; ++step) {
      std::array<RowRun, kThreadRows / kRowRun> x;
      std::array<ColRun, kThreadCols / kColRun> y;
      NDF_UNROLL_ON_DEVICE
      for (int i = 0; i < kThreadRows; i += kRowRun) {
        x[i / kRowRun] = *reinterpret_cast<const RowRun*>(&left.steps[step][RowOf(thread, i)]);
      }
      NDF_UNROLL_ON_DEVICE
      for (int j = 0; j < kThreadCols; j += kColRun) {
        y[j / kColRun] = *reinterpret_cast<const ColRun*>(&right.steps[step][ColOf(thread, j)]);
      }
      EachSum([&](int i, int j) {
        sums[i][j] = AddProduct(sums[i][j], x[i / kRowRun].elements[i % kRowRun],
                                y[j / kColRun].elements[j % kColRun]);
      });
    }
  }
};

}  // namespace ndforge::cuda
