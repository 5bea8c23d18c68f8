// The CPU's side of the Backend table.
#pragma once

#include <bit>
#include <cstdint>

#include "backend/backend.h"
#include "cpu/tiling.h"

namespace ndforge::cpu {

extern const Backend kBackend;

inline constexpr Status kOutOfMemory{.kind = NDF_OUT_OF_MEMORY, .message = "out of memory"};

void Copy(const Loop& loop) noexcept;
void Map(const MapTask& task) noexcept;
void Sample(const SampleTask& task) noexcept;
int64_t CountParts(int64_t lines, int64_t length, bool is_dense) noexcept;
bool CanShortCircuit(const LineShape& shape) noexcept;
void Reduce(const ReduceTask& task) noexcept;
void ReducePairwise(const ReduceTask& task) noexcept;
void Scan(const ScanTask& task) noexcept;
Status Sort(Queue queue, const SortTask& task) noexcept;
void Sequence(const SequenceTask& task) noexcept;
void Locate(const LocateTask& task) noexcept;
void Nonzero(const NonzeroTask& task) noexcept;
void Gather(const PickTask& task) noexcept;
void Scatter(const PickTask& task) noexcept;
Status Matmul(Queue queue, const MatmulTask& task) noexcept;
void Step(const StepTask& task) noexcept;
void Norm(const NormTask& task) noexcept;

// Converts contiguous elements between two different dtypes.
void ConvertRun(std::byte* to, DType to_dtype, const std::byte* from, DType from_dtype,
                int64_t count) noexcept;

// Copies a tile between any two layouts and dtypes.
void CopyTile(const Plane& to, const Plane& from, int64_t rows, int64_t cols) noexcept;

// The bytes read and written that repay a hand-over to another thread, which takes about 2 us. Work
// is costly if it is several times slower than a copy.
constexpr int64_t GrainBytes(bool is_costly) {
  return is_costly ? int64_t{96} << 10 : int64_t{512} << 10;
}

// An item size is a power of two, and a shift is much faster than a division.
constexpr int64_t ElementsIn(int64_t bytes, int64_t item_size) {
  return bytes >> std::countr_zero(static_cast<uint64_t>(item_size));
}

}  // namespace ndforge::cpu
