// Cumulative sums and products. A block is converted into a buffer, scanned, and converted back.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/scan.cc"
#include <hwy/foreach_target.h>

#include <algorithm>
#include <utility>

#include "base/arithmetic.h"
#include "cpu/dispatch.h"
#include "cpu/kernels.h"
#include "cpu/simd_math-inl.h"
#include "kernels/scalar_lanes.h"

#ifndef NDFORGE_CPU_SCAN_ONCE_
#define NDFORGE_CPU_SCAN_ONCE_
namespace ndforge::cpu {
constexpr int64_t kMostLines = 256;  // That are scanned side by side.
}
#endif

HWY_BEFORE_NAMESPACE();
namespace ndforge::cpu::HWY_NAMESPACE {
namespace {

#include "kernels/reduction-inl.h"

template <class R, class A>
struct Scanner {
  static constexpr Tag<A> kTag{};
  static constexpr int64_t kStep = kLanes<A>;
  static constexpr int64_t kCapacity = kTileBytes / sizeof(A);

  static constexpr int kRun = ScanTask::kRun;

  NDF_INLINE static A Join(A a, A b) {
    return std::is_same_v<R, SumReduction> ? scalar::Add(a, b) : scalar::Mul(a, b);
  }
  NDF_INLINE static Vec<A> Join(Vec<A> a, Vec<A> b) { return R::Combine(a, b); }

  // Scans the totals of a line's runs, as they come. X is a number, or a vector of several lines'.
  template <class X>
  class Carries {
   public:
    NDF_INLINE void Start(X start) { levels_[0].before = start; }

    // What the elements of the next run are joined to.
    NDF_INLINE X before() const { return levels_[0].before; }

    // Takes the total of the run with this number.
    NDF_INLINE void Add(X total, uint64_t run, X start) {
      for (int level = 0;; ++level, run /= kRun) {
        Level& own = levels_[level];
        own.total = total = run % kRun == 0 ? total : Join(own.total, total);
        own.before = Join(run < kRun ? start : levels_[level + 1].before, total);
        if (run % kRun != kRun - 1) return;
      }
    }

   private:
    struct Level {
      X total;  // So far, of the run of totals that is being scanned.
      X before;
    };

    std::array<Level, 16> levels_;  // For 2^51 elements, which no memory holds.
  };

  // In the planes, rows are steps along the lines.
  static void Along(const Plane& in, const Plane& out, int64_t length, int64_t lines,
                    bool is_serial) {
    constexpr A kStart = kScanStart<R, A>;
    alignas(64) std::array<A, kCapacity> values;
    for (int64_t line = 0; line < lines; ++line) {
      Carries<A> carries;
      carries.Start(kStart);
      A carry = kStart;
      for (int64_t start = 0; start < length; start += kCapacity) {
        const int64_t count = std::min(kCapacity, length - start);
        const auto run_of = [&](const Plane& plane) {
          return Plane{plane.Row(start) + line * plane.col_stride, plane.dtype, 0,
                       plane.row_stride};
        };
        const Plane buffer =
            Plane::Packed(reinterpret_cast<std::byte*>(values.data()), kDTypeOf<A>, count);
        std::fill_n(&values[(count - 1) / kRun * kRun], kRun, kStart);
        CopyTile(buffer, run_of(in), 1, count);
        if (is_serial) {
          for (int64_t i = 0; i < count; ++i) values[i] = carry = Join(carry, values[i]);
        }
        for (int64_t first = 0; first < count && !is_serial; first += kRun) {
          const A before = carries.before();
          A total = values[first];
          values[first] = Join(before, total);
#pragma GCC unroll 8
          for (int i = 1; i < kRun; ++i)
            values[first + i] = Join(before, total = Join(total, values[first + i]));
          carries.Add(total, (start + first) / kRun, kStart);
        }
        CopyTile(run_of(out), buffer, 1, count);
      }
    }
  }

  // Rows stay packed, so that narrow ones convert as one run. A row's last vector then spills into
  // the next row, where later stores replace it.
  static void Across(const Plane& in, const Plane& out, int64_t length, int64_t lines,
                     bool is_serial) {
    const auto first = hn::Set(kTag, kScanStart<R, A>);
    alignas(64) std::array<A, kCapacity + kStep> values;
    alignas(64) std::array<A, kCapacity + kStep> results;
    std::array<Carries<Vec<A>>, kMostLines / kStep> carries;
    std::array<Vec<A>, kMostLines / kStep> totals;
    const auto plane_of = [&](auto& buffer) {
      return Plane::Packed(reinterpret_cast<std::byte*>(buffer.data()), kDTypeOf<A>, lines);
    };
    const int64_t vectors = DivideUp(lines, kStep);
    const int64_t height = kCapacity / lines;
    for (int64_t i = 0; i < vectors; ++i) {
      carries[i].Start(first);
      totals[i] = first;
    }
    for (int64_t start = 0; start < length; start += height) {
      const int64_t rows = std::min(height, length - start);
      const auto block_of = [&](Plane plane) {
        plane.data = plane.Row(start);
        return plane;
      };
      CopyTile(plane_of(values), block_of(in), rows, lines);
      hn::StoreU(hn::Zero(kTag), kTag, &values[rows * lines]);
      for (int64_t i = vectors - 1; i >= 0; --i) {
        const auto is_line = hn::FirstN(kTag, lines - i * kStep);
        auto total = totals[i];
        auto before = carries[i].before();
        for (int64_t row = 0, at = i * kStep; row < rows; ++row, at += lines) {
          total = Join(total, hn::IfThenElseZero(is_line, hn::LoadU(kTag, &values[at])));
          hn::StoreU(Join(before, total), kTag, &results[at]);
          const auto position = static_cast<uint64_t>(start + row);
          if (is_serial || position % kRun != kRun - 1) continue;
          carries[i].Add(std::exchange(total, first), position / kRun, first);
          before = carries[i].before();
        }
        totals[i] = total;
      }
      CopyTile(block_of(out), plane_of(results), rows, lines);
    }
  }

  static void Run(const Plane& in, const Plane& out, int64_t length, int64_t lines, bool runs_along,
                  bool is_serial) {
    runs_along ? Along(in, out, length, lines, is_serial)
               : Across(in, out, length, lines, is_serial);
  }
};

auto FindKernel(const ScanTask& task) {
  static constexpr auto kKernels = Scans::Table(
      []<class R>() { return std::array{Scanner<R, double>::Run, Scanner<R, int64_t>::Run}; });
  return kKernels[task.scan][task.dtype == DType::kFloat64 ? 0 : 1];
}

}  // namespace
}  // namespace ndforge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ndforge::cpu {

void Scan(const ScanTask& task) noexcept {
  constexpr int64_t kGrain = 8192;
  const auto kernel = NDF_DISPATCH(FindKernel)(task);
  // Integers have the same results in any order. A serial step of floats is slow to finish, which
  // other lines can hide.
  const bool is_serial = task.is_serial || task.dtype != DType::kFloat64;
  const bool runs_along = task.loop.size == 1 || (task.is_dense && task.length >= 32 &&
                                                  (!task.is_serial || task.loop.size < 8));
  const int64_t across = task.is_dense && task.length >= 32 ? 16 : kMostLines;
  const Tiling tiling(task.loop, ItemSize(task.dtype), runs_along ? kGrain / task.length : across);
  // Across lines it is nearly as fast as a copy.
  tiling.InParallel(
      DivideUp(runs_along ? kGrain : 16 * kGrain, task.length), [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i) {
          const Tile tile = tiling[i];
          for (int64_t row = 0; row < tile.rows; ++row) {
            const auto lines_of = [&](int operand) {
              const Plane starts = tiling.PlaneOf(tile, operand);
              return Plane{starts.Row(row), starts.dtype, task.strides[operand], starts.col_stride};
            };
            kernel(lines_of(ScanTask::kInput), lines_of(ScanTask::kOutput), task.length, tile.cols,
                   runs_along, is_serial);
          }
        }
      });
}

}  // namespace ndforge::cpu
#endif
