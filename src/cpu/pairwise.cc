// The driver of sums and products of floats. Whichever way its vectors run, the terms are joined as
// backend/pairwise.h says. Totals are converted as they are stored, so the output may have any
// dtype.

#include "backend/pairwise.h"

#include <bit>

#include "base/arithmetic.h"
#include "cpu/lines.h"
#include "cpu/pairwise_kernel.h"

namespace ndforge::cpu {
namespace {

using pairwise::kGroupLength;
using pairwise::kGroupRows;
using pairwise::kPartLength;
using pairwise::kWidth;

constexpr int64_t kMostLines = 1024;
// Lines of up to 16 elements must then fit in the staging buffer together.
constexpr int64_t kMostStagedLines = kPartLength / kWidth;

// Reduces one part of some lines at a time, on one thread.
class PairwiseReducer {
 public:
  PairwiseReducer(const ReduceTask& task, const PairwiseKernel& kernel, bool runs_along)
      : task_(task),
        kernel_(kernel),
        runs_along_(runs_along),
        total_dtype_(task.loop.operands[ReduceTask::kCenter].dtype) {}

  void Run(const Plane& starts, const Plane& centers, Plane out, int64_t lines, int64_t part) {
    const int64_t first = part * kPartLength;
    const int64_t length = std::min(kPartLength, task_.length - first);
    if (centers.data != staged_centers_ || lines > staged_lines_) {
      CopyTile(Plane::Packed(centers_.data(), total_dtype_, lines), centers, 1, lines);
      staged_centers_ = centers.data;
      staged_lines_ = lines;
    }
    // Its rows are steps along the lines.
    const Plane elements{starts.data + first * task_.stride, starts.dtype, task_.stride,
                         starts.col_stride};
    if (length == 0) {
      kernel_.across(nullptr, 0, 0, lines, centers_.data(), {}, totals_.data());
    } else {
      runs_along_ ? RunAlong(elements, length, lines) : RunAcross(elements, length, lines);
    }
    out.data += part * task_.part_stride;
    CopyTile(out, Plane::Packed(totals_.data(), total_dtype_, lines), 1, lines);
  }

 private:
  using Totals = std::array<std::byte, kMostLines * sizeof(double)>;

  // The kernels' form of a block: the block itself if it has that, and else a copy.
  Plane Staged(const Plane& block, int64_t rows, int64_t cols) {
    if (block.dtype == task_.dtype && block.HasContiguousRows()) return block;
    const Plane copy = Plane::Packed(staging_.data(), task_.dtype, cols);
    CopyTile(copy, block, rows, cols);
    return copy;
  }

  void RunAlong(const Plane& elements, int64_t length, int64_t lines) {
    if (lines == 2 && kernel_.along_pairs != nullptr && elements.dtype == task_.dtype &&
        elements.IsPacked(length, lines)) {
      return kernel_.along_pairs(elements.data, length, 0, lines, centers_.data(), totals_.data());
    }
    if (elements.dtype == task_.dtype && task_.stride == ItemSize(task_.dtype)) {
      return kernel_.along(elements.data, length, elements.col_stride, lines, centers_.data(),
                           totals_.data());
    }
    const int64_t size = ItemSize(total_dtype_);
    for (int64_t line = 0; line < lines; ++line) {
      const Plane run{elements.data + line * elements.col_stride, elements.dtype, 0, task_.stride};
      kernel_.along(Staged(run, 1, length).data, length, 0, 1, &centers_[line * size],
                    &totals_[line * size]);
    }
  }

  // Takes one lane after another, in the order that puts partners side by side. The groups of all
  // lanes then form one tree, for which a stack holds the totals that have no partner yet.
  void RunAcross(Plane elements, int64_t length, int64_t lines) {
    if (length * lines <= kPartLength) elements = Staged(elements, length, lines);
    if (length <= kWidth) {
      return kernel_.across_short(elements.data, elements.row_stride, length, lines,
                                  centers_.data(), totals_.data());
    }
    constexpr std::array<int, kWidth> kLanes = {0, 8, 4, 12, 2, 10, 6, 14,
                                                1, 9, 5, 13, 3, 11, 7, 15};
    const int64_t row_bytes = RoundUp(lines, kWidth) * ItemSize(total_dtype_);
    std::array<const std::byte*, kDepth> waiting{};
    int depth = 0;
    // Joins a group to the last `partners` totals, whose place it takes.
    const auto join = [&](const Plane& group, int64_t rows, int partners) {
      for (int i = 0; i < partners; ++i) waiting[i] = &stack_[--depth * row_bytes];
      kernel_.across(group.data, group.row_stride, rows, lines, centers_.data(),
                     std::span(waiting).first(partners), &stack_[depth++ * row_bytes]);
    };
    for (uint32_t turn = 0; turn < kWidth; ++turn) {
      const int lane = kLanes[turn];
      const int64_t rows = DivideUp(length - lane, kWidth);
      const auto last = static_cast<uint32_t>((rows - 1) / kGroupRows);
      for (uint32_t group = 0; group <= last; ++group) {
        const int64_t count = std::min<int64_t>(rows - int64_t{group} * kGroupRows, kGroupRows);
        Plane block{elements.data, elements.dtype, kWidth * elements.row_stride,
                    elements.col_stride};
        block.data = elements.Row(lane + int64_t{group} * kGroupLength);
        block = Staged(block, count, lines);
        join(block, count,
             group < last ? std::countr_one(group) : std::popcount(last) + std::countr_one(turn));
      }
    }
    waiting[0] = stack_.data();
    kernel_.across(nullptr, 0, 0, lines, centers_.data(), std::span(waiting).first(1),
                   totals_.data());
  }

  static constexpr int kDepth = pairwise::kGroupLevels + std::countr_zero(unsigned{kWidth}) + 1;

  const ReduceTask& task_;
  const PairwiseKernel& kernel_;
  bool runs_along_;
  DType total_dtype_;
  const std::byte* staged_centers_ = nullptr;  // Often the same zero for every tile.
  int64_t staged_lines_ = 0;
  alignas(64) Totals centers_;
  alignas(64) Totals totals_;
  alignas(64) std::array<std::byte, kPartLength * sizeof(double)> staging_;
  alignas(64) std::array<std::byte, kDepth * sizeof(Totals)> stack_;
};

}  // namespace

void ReducePairwise(const ReduceTask& task) noexcept {
  const PairwiseKernel kernel = FindPairwiseKernel(task);
  const bool runs_along = RunsAlong({task.loop.size, task.length, task.is_dense});
  // No result depends on the tiles, so they may follow the threads.
  const int64_t per_thread = RoundUp(DivideUp(task.loop.size * task.parts, NumThreads()), 256);
  const int64_t most = task.length <= kWidth ? kMostStagedLines : kMostLines;
  ReduceInTiles(task, runs_along, kPartLength, std::min(per_thread, most), kernel.is_costly,
                [&] { return PairwiseReducer(task, kernel, runs_along); });
}

}  // namespace ndforge::cpu
