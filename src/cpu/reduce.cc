// The driver of extremes, and of sums and products of integers. Vectors run along a line if it is
// long and dense, and else across lines. Totals are converted as they are stored, so the output may
// have any dtype.

#include "base/arithmetic.h"
#include "cpu/lines.h"
#include "cpu/reduce_kernel.h"

namespace ndforge::cpu {
namespace {

int64_t PartLength(bool runs_along) { return runs_along ? 32768 : 256; }

int64_t PartLength(const ReduceTask& task, bool runs_along) {
  return task.parts == 1 ? task.length : PartLength(runs_along);
}

// Reduces one part of some lines at a time, on one thread.
class LineReducer {
 public:
  LineReducer(const ReduceTask& task, const ReduceKernel& kernel, bool runs_along)
      : task_(task),
        kernel_(kernel),
        runs_along_(runs_along),
        is_of_mask_(task.loop.operands[ReduceTask::kInput].dtype == DType::kBool &&
                    task.dtype == DType::kUInt8),
        total_dtype_(task.loop.operands[ReduceTask::kCenter].dtype) {}

  // Each plane is one row of `lines` elements.
  void Run(const Plane& starts, const Plane& /*centers*/, Plane out, int64_t lines, int64_t part) {
    const int64_t first = part * PartLength(task_, runs_along_);
    const int64_t length = std::min(PartLength(task_, runs_along_), task_.length - first);
    const Plane totals = Plane::Packed(totals_.bytes.data(), total_dtype_, lines);
    kernel_.reset(totals.data, lines);

    // Only to locate an extreme must true be 1.
    const DType dtype =
        is_of_mask_ && task_.output_positions == nullptr ? task_.dtype : starts.dtype;
    const Plane elements{starts.data + first * task_.stride, dtype, task_.stride,
                         starts.col_stride};
    if (runs_along_ && IsOneRun(elements, length)) {
      RunAlongWholeLines(elements, length, lines);
    } else if (runs_along_) {
      for (int64_t line = 0; line < lines; ++line) RunAlong(elements, length, line);
    } else {
      RunAcross(elements, length, lines);
    }
    out.data += part * task_.part_stride;
    CopyTile(out, totals, 1, lines);
    if (task_.output_positions != nullptr) StorePositions(elements, out, lines, first);
  }

 private:
  // The kernels' form of a block: the block itself if it has that, and else a copy.
  Plane Staged(const Plane& block, int64_t rows, int64_t cols) {
    if (block.dtype == task_.dtype && block.HasContiguousRows()) return block;
    const Plane copy = Plane::Packed(staging_.bytes.data(), task_.dtype, cols);
    CopyTile(copy, block, rows, cols);
    return copy;
  }

  int64_t Capacity(const Plane& block) const {
    return ElementsIn(kTileBytes, std::max(ItemSize(block.dtype), ItemSize(task_.dtype)));
  }

  // Whether a kernel can take a line whole. It must be short if it is read again to locate an
  // extreme, or if its start may settle it.
  bool IsOneRun(const Plane& elements, int64_t length) const {
    return elements.dtype == task_.dtype && task_.stride == ItemSize(task_.dtype) &&
           ((task_.output_positions == nullptr && !is_of_mask_) || length <= Capacity(elements));
  }

  void RunAlongWholeLines(const Plane& elements, int64_t length, int64_t lines) {
    const int64_t size = ItemSize(total_dtype_);
    const bool locates = task_.output_positions != nullptr;
    // Locating runs one line behind, so that it need not wait for that line's extreme.
    for (int64_t line = 0; line <= lines; ++line) {
      const std::byte* x = elements.data + line * elements.col_stride;
      std::byte* total = totals_.bytes.data() + line * size;
      if (line < lines) kernel_.along(x, length, total);
      if (!locates || line == 0) continue;
      positions_[line - 1] =
          static_cast<int32_t>(kernel_.locate_along(x - elements.col_stride, length, total - size));
    }
  }

  // In runs. To locate an extreme, only the run that holds it is read again.
  void RunAlong(const Plane& elements, int64_t length, int64_t line) {
    const bool locates = task_.output_positions != nullptr;
    const int64_t run = Capacity(elements);
    const auto run_at = [&](int64_t start) {
      const Plane block{elements.Row(start) + line * elements.col_stride, elements.dtype, 0,
                        task_.stride};
      return Staged(block, 1, std::min(run, length - start)).data;
    };
    const int64_t offset = line * ItemSize(total_dtype_);
    std::byte* total = totals_.bytes.data() + offset;
    const bool starts_true = *total != std::byte{0};
    int64_t best = 0;
    for (int64_t start = 0; start < length; start += run) {
      const int64_t count = std::min(run, length - start);
      if (kernel_.along(run_at(start), count, total)) best = start;
      if (is_of_mask_ && (*total != std::byte{0}) != starts_true) break;
    }
    if (!locates) return;
    const int64_t found = kernel_.locate_along(run_at(best), std::min(run, length - best), total);
    positions_[line] = static_cast<int32_t>(best + found);
  }

  void RunAcross(const Plane& elements, int64_t length, int64_t lines) {
    const bool is_direct = elements.dtype == task_.dtype && elements.HasContiguousRows();
    const int64_t run = is_direct ? std::max<int64_t>(length, 1) : Capacity(elements) / lines;
    const auto block_at = [&](int64_t start) {
      Plane block = elements;
      block.data = elements.Row(start);
      return Staged(block, std::min(run, length - start), lines);
    };
    for (int64_t start = 0; start < length; start += run) {
      const Plane block = block_at(start);
      kernel_.across(block.data, block.row_stride, std::min(run, length - start), lines,
                     totals_.bytes.data());
    }
    if (task_.output_positions == nullptr) return;
    std::fill_n(positions_.begin(), lines, 0);
    for (int64_t start = (length - 1) / run * run; start >= 0; start -= run) {
      const Plane block = block_at(start);
      kernel_.locate_across(block.data, block.row_stride, std::min(run, length - start), lines,
                            totals_.bytes.data(), static_cast<int32_t>(start), positions_.data());
    }
  }

  void StorePositions(const Plane& elements, const Plane& out, int64_t lines, int64_t first) {
    const auto& operands = task_.loop.operands;
    const int64_t size = ItemSize(total_dtype_);
    int64_t* to = task_.output_positions + (out.data - operands[ReduceTask::kOutput].data) / size;
    const int64_t step = out.col_stride / size;
    for (int64_t line = 0; line < lines; ++line) {
      int64_t position = first + positions_[line];
      if (task_.input_positions != nullptr) {
        const std::byte* winner = elements.Row(positions_[line]) + line * elements.col_stride;
        position = task_.input_positions[(winner - operands[ReduceTask::kInput].data) / size];
      }
      to[line * step] = position;
    }
  }

  const ReduceTask& task_;
  const ReduceKernel& kernel_;
  bool runs_along_;
  bool is_of_mask_;  // If so, the reduction is an extreme.
  DType total_dtype_;
  TileBuffer staging_;
  TileBuffer totals_;
  std::array<int32_t, kTileBytes / 4> positions_;
};

}  // namespace

int64_t CountParts(int64_t lines, int64_t length, bool is_dense) noexcept {
  return std::max<int64_t>(DivideUp(length, PartLength(RunsAlong({lines, length, is_dense}))), 1);
}

// A position within a part has 32 bits.
bool CanShortCircuit(const LineShape& shape) noexcept {
  return RunsAlong(shape) && shape.length <= INT32_MAX;
}

void Reduce(const ReduceTask& task) noexcept {
  const ReduceKernel kernel = FindReduceKernel(task);
  const bool runs_along = RunsAlong({task.loop.size, task.length, task.is_dense});
  ReduceInTiles(task, runs_along, std::max<int64_t>(PartLength(task, runs_along), 1), kTileBytes,
                false, [&] { return LineReducer(task, kernel, runs_along); });
}

}  // namespace ndforge::cpu
