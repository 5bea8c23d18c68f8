// Shares the lines of a reduction among threads.
#pragma once

#include <algorithm>

#include "cpu/kernels.h"

namespace ndforge::cpu {

// So few interleaved lines would leave most of each vector empty.
inline constexpr int64_t kFewLines = 4;

// Whether vectors run along each line, or else across the lines.
inline bool RunsAlong(const LineShape& shape) {
  return shape.lines == 1 || (shape.is_dense && shape.length >= 16) ||
         (shape.lines <= kFewLines && shape.length >= 1024);
}

// Gives each thread a Reducer from make(), and calls its Run(starts, centers, out, lines, part) for
// one part of some lines at a time. Each plane is one row of `lines` elements. Across the lines,
// there are at most `most_across`.
template <class Make>
void ReduceInTiles(const ReduceTask& task, bool runs_along, int64_t part_length,
                   int64_t most_across, bool is_costly, const Make& make) {
  constexpr int64_t kTileWork = 16384;
  part_length = std::clamp<int64_t>(task.length, 1, part_length);
  // Short lines that must be turned on their side fit in a staging buffer whole.
  const int64_t turned = task.is_dense ? kTileBytes / 4 / part_length / 16 * 16 : kTileBytes;
  // Interleaved lines share a tile, and so their trip through the cache.
  const int64_t whole_lines = task.is_dense ? kTileWork / part_length : kFewLines;
  const Tiling tiling(task.loop, std::max<int64_t>(ItemSize(task.dtype), 4),
                      std::min(runs_along ? whole_lines : turned, most_across));
  is_costly = is_costly || task.loop.operands[ReduceTask::kInput].dtype != task.dtype;
  const int64_t elements_per_grain = ElementsIn(GrainBytes(is_costly), 2 * ItemSize(task.dtype));
  const int64_t grain =
      std::max<int64_t>(elements_per_grain / (tiling.tile_size() * part_length), 1);
  const bool is_by_line = runs_along && task.is_dense;
  ParallelFor(tiling.count() * task.parts, grain, [&](int64_t begin, int64_t end) {
    auto reducer = make();
    for (int64_t i = begin; i < end; ++i) {
      // In the order of the input's memory.
      const Tile tile = tiling[is_by_line ? i / task.parts : i % tiling.count()];
      const int64_t part = is_by_line ? i % task.parts : i / tiling.count();
      for (int64_t row = 0; row < tile.rows; ++row) {
        const auto row_of = [&](int operand) {
          Plane plane = tiling.PlaneOf(tile, operand);
          plane.data = plane.Row(row);
          plane.row_stride = 0;
          return plane;
        };
        reducer.Run(row_of(ReduceTask::kInput), row_of(ReduceTask::kCenter),
                    row_of(ReduceTask::kOutput), tile.cols, part);
      }
    }
  });
}

}  // namespace ndforge::cpu
