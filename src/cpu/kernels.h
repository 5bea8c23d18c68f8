// The CPU's side of the Backend table.
#pragma once

#include <cstdint>

#include "backend/backend.h"
#include "cpu/tiling.h"

namespace ndforge::cpu {

extern const Backend kBackend;

void Copy(const Loop& loop) noexcept;
void Map(const MapTask& task) noexcept;
void Sample(const SampleTask& task) noexcept;
int64_t CountParts(int64_t lines, int64_t length, bool is_dense) noexcept;
void Reduce(const ReduceTask& task) noexcept;
void Scan(const ScanTask& task) noexcept;
void Sequence(const SequenceTask& task) noexcept;
void Locate(const LocateTask& task) noexcept;
void Nonzero(const NonzeroTask& task) noexcept;
void Gather(const PickTask& task) noexcept;
void Scatter(const PickTask& task) noexcept;
void Matmul(const MatmulTask& task) noexcept;

// Converts contiguous elements between two different dtypes.
void ConvertRun(std::byte* to, DType to_dtype, const std::byte* from, DType from_dtype,
                int64_t count) noexcept;

// Copies a tile between any two layouts and dtypes.
void CopyTile(const Plane& to, const Plane& from, int64_t rows, int64_t cols) noexcept;

// The bytes of simple streaming work that repay a hand-over to another thread.
inline constexpr int64_t kGrainBytes = int64_t{64} << 10;

}  // namespace ndforge::cpu
