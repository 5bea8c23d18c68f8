// The driver of elementwise formulas. It brings every operand into the one form that kernels take.

#include <cstring>
#include <utility>

#include "backend/indexing.h"
#include "cpu/kernels.h"
#include "cpu/map_kernel.h"

namespace ndforge::cpu {
namespace {

MapKernel FindMapKernel(const MapTask& task) {
  size_t index = task.formula.index();
  // In the order of ElementwiseFormulas.
  for (const auto kernels :
       {ArithmeticKernels, LogicKernels, TranscendentalKernels, SpecialKernels, SamplingKernels}) {
    const MapFamily family = kernels();
    if (index < family.size()) return family[index][static_cast<int>(task.input_dtype)];
    index -= family.size();
  }
  return {};
}

// Room for one step of any kernel: two 512-bit vectors, for complex numbers.
struct StepBuffer {
  void FillWith(const Operand& value) {
    VisitStorageType(value.dtype, [&]<class Word>() {
      std::array<Word, 16 / sizeof(Word)> words;
      std::memcpy(words.data(), value.data, sizeof(Word));
      words.fill(words[0]);
      for (size_t at = 0; at < bytes.size(); at += 16) std::memcpy(&bytes[at], words.data(), 16);
    });
  }

  alignas(64) std::array<std::byte, 128> bytes;
};

void RunTail(const MapTask& task, MapKernel kernel, const Pointers& operands, int64_t first,
             int64_t count) {
  std::array<StepBuffer, kMaxOperands> padded;
  Pointers tails = operands;
  for (int k = 0; k < task.loop.num_operands; ++k) {
    if (((operands.repeated >> k) & 1) != 0) continue;
    tails.at[k] = padded[k].bytes.data();
    if (k == 0) continue;
    const int64_t size = ItemSize(task.input_dtype);
    padded[k] = {};
    std::memcpy(tails.at[k], operands.at[k] + first * size, count * size);
  }
  kernel.run(task, tails, kernel.lanes);
  const int64_t size = ItemSize(task.output_dtype);
  std::memcpy(operands.at[0] + first * size, tails.at[0], count * size);
}

bool RunsInPlace(const MapTask& task, const Pointers& operands) {
  for (int k = 1; k < task.loop.num_operands; ++k) {
    if (operands.at[k] == operands.at[0]) return true;
  }
  return false;
}

// Runs a kernel on any number of contiguous elements.
inline void RunRow(const MapTask& task, MapKernel kernel, const Pointers& operands, int64_t count) {
  const int64_t tail = count & (kernel.lanes - 1);
  if (count > tail) kernel.run(task, operands, count - tail);
  if (tail == 0) return;
  if (count == tail || RunsInPlace(task, operands))
    return RunTail(task, kernel, operands, count - tail, tail);
  // The last vector may overlap the one before, whose results it writes again.
  Pointers last;
  last.repeated = operands.repeated;
  for (int k = 0; k < task.loop.num_operands; ++k) {
    const int64_t first = ((operands.repeated >> k) & 1) == 0 ? count - kernel.lanes : 0;
    last.at[k] = operands.at[k] + first * ItemSize(task.KernelDType(k));
  }
  kernel.run(task, last, kernel.lanes);
}

// Short rows are packed end to end, so that vectors are full.
bool IsShortRow(int64_t cols, MapKernel kernel) { return cols < 4 * kernel.lanes; }

// Works through tiles on one thread, staging the operands that a kernel cannot use where they are.
class TileRunner {
 public:
  TileRunner(const MapTask& task, MapKernel kernel, const Tiling& tiling)
      : task_(task), kernel_(kernel), tiling_(tiling) {
    for (int k = 0; k < task.loop.num_operands; ++k) staged_[k] = {};
  }

  void Run(const Tile& tile) {
    const int count = task_.loop.num_operands;
    const bool as_one_row = IsShortRow(tile.cols, kernel_);
    std::array<Plane, kMaxOperands> planes;
    Pointers row;
    row.repeated = 0;
    for (int k = 0; k < count; ++k) {
      planes[k] = tiling_.PlaneOf(tile, k);
      const bool repeats = !as_one_row && planes[k].col_stride == 0;
      const bool fits =
          as_one_row ? planes[k].IsPacked(tile.rows, tile.cols) : planes[k].HasContiguousRows();
      if (!fits || planes[k].dtype != task_.KernelDType(k)) {
        planes[k] = Stage(planes[k], k, tile.rows, repeats ? kernel_.lanes : tile.cols);
      }
      row.repeated |= static_cast<uint32_t>(repeats) << k;
      row.at[k] = planes[k].data;
    }

    for (int64_t i = 0; i < (as_one_row ? 1 : tile.rows); ++i) {
      RunRow(task_, kernel_, row, as_one_row ? tile.rows * tile.cols : tile.cols);
      for (int k = 0; k < count; ++k) row.at[k] += planes[k].row_stride;
    }

    if (planes[0].data == buffers_[0].bytes.data()) {
      CopyTile(tiling_.PlaneOf(tile, 0), planes[0], tile.rows, tile.cols);
    }
  }

 private:
  struct Staged {
    const std::byte* from;
    int64_t rows;
    int64_t cols;

    bool operator==(const Staged&) const = default;
  };

  Plane Stage(const Plane& plane, int k, int64_t rows, int64_t cols) {
    const Plane buffer = Plane::Packed(buffers_[k].bytes.data(), task_.KernelDType(k), cols);
    // A broadcast input is often the same from one tile to the next. Whether it was staged as one
    // vector a row does not matter: with equal sizes, the bytes are equal.
    const Staged wanted{.from = plane.data, .rows = rows, .cols = cols};
    if (k > 0 && std::exchange(staged_[k], wanted) != wanted) CopyTile(buffer, plane, rows, cols);
    return buffer;
  }

  const MapTask& task_;
  MapKernel kernel_;
  const Tiling& tiling_;
  std::array<Staged, kMaxOperands> staged_;
  std::array<TileBuffer, kMaxOperands> buffers_;
};

// Whether in each row every operand has the kernel's dtype, and is contiguous or else one value.
bool HasPlainRows(const MapTask& task) {
  const Loop& loop = task.loop;
  for (int k = 0; k < loop.num_operands; ++k) {
    const Operand& operand = loop.operands[k];
    const int64_t stride = operand.strides[loop.ndim - 1];
    if (operand.dtype != task.KernelDType(k) || (stride != 0 && stride != ItemSize(operand.dtype)))
      return false;
  }
  return true;
}

void MapFlat(const MapTask& task, MapKernel kernel, int64_t grain) {
  const Loop& loop = task.loop;
  std::array<StepBuffer, kMaxOperands> values;
  uint32_t repeated = 0;
  for (int k = 1; k < loop.num_operands; ++k) {
    const Operand& operand = loop.operands[k];
    if (operand.strides[0] != 0) continue;
    values[k].FillWith(operand);
    repeated |= 1U << k;
  }
  ParallelFor(loop.size, grain, [&](int64_t begin, int64_t end) {
    Pointers starts;
    starts.repeated = repeated;
    for (int k = 0; k < loop.num_operands; ++k) {
      const Operand& operand = loop.operands[k];
      starts.at[k] = ((repeated >> k) & 1) != 0 ? values[k].bytes.data()
                                                : operand.data + begin * operand.strides[0];
    }
    RunRow(task, kernel, starts, end - begin);
  });
}

}  // namespace

void Map(const MapTask& task) noexcept {
  const MapKernel kernel = FindMapKernel(task);
  // Grains are sized for an input and an output, and are multiples of every kernel's lanes.
  const auto grain = [&](bool is_costly) {
    return ElementsIn(GrainBytes(is_costly), 2 * ItemSize(task.input_dtype));
  };
  const Loop& loop = task.loop;
  const bool has_plain_rows = HasPlainRows(task);
  if (has_plain_rows && loop.ndim == 1) return MapFlat(task, kernel, grain(kernel.is_costly));
  const Tiling tiling = has_plain_rows && !IsShortRow(loop.shape[loop.ndim - 1], kernel)
                            ? Tiling::Unbuffered(loop)
                            : Tiling(loop, ItemSize(task.input_dtype));
  tiling.InParallel(grain(kernel.is_costly || tiling.is_transposed()),
                    [&](int64_t begin, int64_t end) {
                      TileRunner runner(task, kernel, tiling);
                      for (int64_t index = begin; index < end; ++index) runner.Run(tiling[index]);
                    });
}

}  // namespace ndforge::cpu
