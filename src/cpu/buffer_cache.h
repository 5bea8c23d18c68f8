// Host memory for large arrays. Freed buffers are kept, up to a cap, because a fresh one costs a
// page fault per page: more than most kernels take to fill it.
#pragma once

#include <cstddef>
#include <cstdint>

namespace ndforge::cpu {

// Null if the system has no memory for it.
void* AllocateBuffer(size_t bytes) noexcept;
void ReleaseBuffer(void* data, size_t bytes) noexcept;

int64_t CachedBytes() noexcept;
void EmptyCache() noexcept;

}  // namespace ndforge::cpu
