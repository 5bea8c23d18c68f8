// The driver of elementwise formulas. It brings every operand into the one form that kernels take.

#include <cstring>
#include <utility>

#include "cpu/kernels.h"
#include "cpu/map_kernel.h"

namespace ndforge::cpu {
namespace {

MapKernel FindMapKernel(const MapTask& task) {
  size_t index = task.formula.index();
  // In the order of ElementwiseFormulas.
  for (const auto kernels :
       {ArithmeticKernels, LogicKernels, TranscendentalKernels, OptimizerKernels}) {
    const MapFamily family = kernels();
    if (index < family.size()) return family[index][static_cast<int>(task.input_dtype)];
    index -= family.size();
  }
  return {};
}

// Runs a kernel on any number of contiguous elements.
void RunWithTail(const MapTask& task, MapKernel kernel, const Pointers& operands, int64_t count) {
  const int64_t tail = count & (kernel.lanes - 1);
  const int64_t whole = count - tail;
  if (whole > 0) kernel.run(task.formula, operands, whole);
  if (tail == 0) return;

  constexpr size_t kLongestStep = 128;  // Two 512-bit vectors, for complex numbers.
  alignas(64) std::array<std::array<std::byte, kLongestStep>, kMaxOperands> padded;
  Pointers tails;
  for (int k = 0; k < task.loop.num_operands; ++k) tails[k] = padded[k].data();
  const int64_t input_size = ItemSize(task.input_dtype);
  for (int k = task.num_outputs; k < task.loop.num_operands; ++k) {
    padded[k].fill({});
    std::memcpy(tails[k], operands[k] + whole * input_size, tail * input_size);
  }
  kernel.run(task.formula, tails, kernel.lanes);
  const int64_t output_size = ItemSize(task.output_dtype);
  for (int k = 0; k < task.num_outputs; ++k) {
    std::memcpy(operands[k] + whole * output_size, tails[k], tail * output_size);
  }
}

// Works through tiles on one thread, staging the operands that a kernel cannot use where they are.
class TileRunner {
 public:
  TileRunner(const MapTask& task, MapKernel kernel, const Tiling& tiling)
      : task_(task), kernel_(kernel), tiling_(tiling) {}

  void Run(const Tile& tile) {
    const int count = task_.loop.num_operands;
    // Short rows are packed end to end, so that vectors are full.
    const bool as_one_row = tile.cols < 4 * kernel_.lanes;
    std::array<Plane, kMaxOperands> planes;
    for (int k = 0; k < count; ++k) planes[k] = Prepare(tile, k, as_one_row);

    Pointers row_starts;
    for (int64_t row = 0; row < (as_one_row ? 1 : tile.rows); ++row) {
      for (int k = 0; k < count; ++k) row_starts[k] = planes[k].Row(row);
      RunWithTail(task_, kernel_, row_starts, as_one_row ? tile.rows * tile.cols : tile.cols);
    }

    for (int k = 0; k < task_.num_outputs; ++k) {
      if (planes[k].data != buffers_[k].bytes.data()) continue;
      CopyTile(tiling_.PlaneOf(tile, k), planes[k], tile.rows, tile.cols);
    }
  }

 private:
  struct Staged {
    const std::byte* from;
    int64_t rows;
    int64_t cols;

    bool operator==(const Staged&) const = default;
  };

  Plane Prepare(const Tile& tile, int k, bool as_one_row) {
    const Plane plane = tiling_.PlaneOf(tile, k);
    const bool fits = as_one_row ? plane.IsPacked(tile.rows, tile.cols) : plane.HasContiguousRows();
    if (fits && plane.dtype == task_.KernelDType(k)) return plane;

    const Plane buffer = Plane::Packed(buffers_[k].bytes.data(), task_.KernelDType(k), tile.cols);
    // A broadcast input is often the same from one tile to the next.
    const Staged wanted{.from = plane.data, .rows = tile.rows, .cols = tile.cols};
    if (k >= task_.num_outputs && std::exchange(staged_[k], wanted) != wanted) {
      CopyTile(buffer, plane, tile.rows, tile.cols);
    }
    return buffer;
  }

  const MapTask& task_;
  MapKernel kernel_;
  const Tiling& tiling_;
  std::array<Staged, kMaxOperands> staged_{};
  std::array<TileBuffer, kMaxOperands> buffers_;
};

bool NeedsNoStaging(const MapTask& task) {
  for (int k = 0; k < task.loop.num_operands; ++k) {
    const bool has_dtype = task.loop.operands[k].dtype == task.KernelDType(k);
    if (!has_dtype || !task.loop.IsContiguous(k)) return false;
  }
  return true;
}

}  // namespace

void Map(const MapTask& task) noexcept {
  const Loop& loop = task.loop;
  const MapKernel kernel = FindMapKernel(task);
  const int64_t grain = kGrainBytes / ItemSize(task.input_dtype);
  if (NeedsNoStaging(task)) {
    return ParallelFor(loop.size, grain, [&](int64_t begin, int64_t end) {
      Pointers starts;
      for (int k = 0; k < loop.num_operands; ++k) {
        starts[k] = loop.operands[k].data + begin * loop.operands[k].strides[0];
      }
      RunWithTail(task, kernel, starts, end - begin);
    });
  }
  const Tiling tiling(loop, ItemSize(task.input_dtype));
  tiling.InParallel(grain, [&](int64_t begin, int64_t end) {
    TileRunner runner(task, kernel, tiling);
    for (int64_t index = begin; index < end; ++index) runner.Run(tiling[index]);
  });
}

}  // namespace ndforge::cpu
