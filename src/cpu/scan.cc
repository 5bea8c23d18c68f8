// Cumulative sums and products. A block is converted into a buffer, scanned, and converted back.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/scan.cc"
#include <hwy/foreach_target.h>

#include <algorithm>

#include "base/arithmetic.h"
#include "cpu/dispatch.h"
#include "cpu/kernels.h"
#include "cpu/simd_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ndforge::cpu::HWY_NAMESPACE {
namespace {

#include "kernels/reduction-inl.h"

template <class R, class A>
struct Scanner {
  static constexpr Tag<A> kTag{};
  static constexpr int64_t kStep = kLanes<A>;
  static constexpr int64_t kCapacity = kTileBytes / sizeof(A);

  template <int kShift = 1>
  NDF_INLINE static Vec<A> ScanLanes(Vec<A> x) {
    if constexpr (kShift == kStep) {
      return x;
    } else {
      const auto earlier = hn::SlideUpLanes(kTag, x, kShift);
      return ScanLanes<2 * kShift>(
          hn::IfThenElse(hn::FirstN(kTag, kShift), x, R::Combine(earlier, x)));
    }
  }

  // Scans whole vectors in place. With kChecks, it gives false if a total that starts within a
  // vector left float64's range, which one from the line's start may not have.
  template <bool kChecks>
  NDF_INLINE static bool ScanBlock(A* values, int64_t count, Vec<A>& carry) {
    constexpr bool kIsChecked = kChecks && std::is_same_v<A, double>;
    auto zeros_or_nans = hn::Zero(kTag);
    auto least = hn::Set(kTag, 1);
    for (int64_t i = 0; i < count; i += kStep) {
      const auto local = ScanLanes(hn::Load(kTag, values + i));
      hn::Store(R::Combine(carry, local), kTag, values + i);
      carry = R::Combine(carry, hn::BroadcastLane<kStep - 1>(local));
      if constexpr (kIsChecked) zeros_or_nans = hn::Or(zeros_or_nans, hn::Sub(local, local));
      if constexpr (kIsChecked && !std::is_same_v<R, SumReduction>)
        least = hn::Min(least, hn::Abs(local));
    }
    if constexpr (kIsChecked) {
      return hn::AllFalse(kTag, hn::Or(hn::IsNaN(zeros_or_nans), least < Like(least, 0x1p-1022)));
    } else {
      return true;
    }
  }

  static Vec<A> ScanSerially(A* values, int64_t count, Vec<A> carry) {
    for (int64_t i = 0; i < count; ++i) {
      carry = R::Combine(carry, hn::Set(kTag, values[i]));
      values[i] = hn::GetLane(carry);
    }
    return carry;
  }

  // In the planes, rows are steps along the lines.
  static void Along(const Plane& in, const Plane& out, int64_t length, int64_t lines) {
    alignas(64) std::array<A, kCapacity> values;
    for (int64_t line = 0; line < lines; ++line) {
      auto carry = hn::Set(kTag, kScanStart<R, A>);
      for (int64_t start = 0; start < length; start += kCapacity) {
        const int64_t count = std::min(kCapacity, length - start);
        const auto run_of = [&](const Plane& plane) {
          return Plane{plane.Row(start) + line * plane.col_stride, plane.dtype, 0,
                       plane.row_stride};
        };
        const Plane buffer =
            Plane::Packed(reinterpret_cast<std::byte*>(values.data()), kDTypeOf<A>, count);
        hn::Store(hn::Set(kTag, kScanStart<R, A>), kTag, &values[(count - 1) / kStep * kStep]);
        CopyTile(buffer, run_of(in), 1, count);
        if (const auto before = carry; in.dtype != DType::kFloat64) {
          ScanBlock<false>(values.data(), count, carry);
        } else if (!ScanBlock<true>(values.data(), count, carry)) {
          CopyTile(buffer, run_of(in), 1, count);
          carry = ScanSerially(values.data(), count, before);
        }
        CopyTile(run_of(out), buffer, 1, count);
      }
    }
  }

  // Rows stay packed, so that narrow ones convert as one run. A row's last vector then spills into
  // the next row, where later stores replace it.
  static void Across(Plane in, Plane out, int64_t length, int64_t lines) {
    alignas(64) std::array<A, kCapacity + kStep> values;
    alignas(64) std::array<A, kCapacity + kStep> results;
    alignas(64) std::array<A, kCapacity> carries;
    const auto plane_of = [&](auto& buffer) {
      return Plane::Packed(reinterpret_cast<std::byte*>(buffer.data()), kDTypeOf<A>, lines);
    };
    const int64_t padded = RoundUp(lines, kStep);
    const int64_t run = kCapacity / lines;
    std::fill_n(carries.begin(), padded, kScanStart<R, A>);
    for (int64_t start = 0; start < length;
         start += run, in.data = in.Row(run), out.data = out.Row(run)) {
      const int64_t rows = std::min(run, length - start);
      CopyTile(plane_of(values), in, rows, lines);
      hn::StoreU(hn::Zero(kTag), kTag, &values[rows * lines]);
      for (int64_t col = padded - kStep; col >= 0; col -= kStep) {
        const auto is_line = hn::FirstN(kTag, lines - col);
        auto carry = hn::Load(kTag, &carries[col]);
        for (int64_t at = col; at < rows * lines; at += lines) {
          carry = R::Combine(carry, hn::IfThenElseZero(is_line, hn::LoadU(kTag, &values[at])));
          hn::StoreU(carry, kTag, &results[at]);
        }
        hn::Store(carry, kTag, &carries[col]);
      }
      CopyTile(out, plane_of(results), rows, lines);
    }
  }

  static void Run(const Plane& in, const Plane& out, int64_t length, int64_t lines,
                  bool runs_along) {
    runs_along ? Along(in, out, length, lines) : Across(in, out, length, lines);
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
  const bool runs_along = task.loop.size == 1 || (task.is_dense && task.length >= 32);
  // Across lines, a line's result does not depend on its neighbours, so tiles may follow the
  // threads.
  const int64_t per_thread = RoundUp(DivideUp(task.loop.size, NumThreads()), 256);
  const int64_t across = task.is_dense ? 256 : per_thread;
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
                   runs_along);
          }
        }
      });
}

}  // namespace ndforge::cpu
#endif
