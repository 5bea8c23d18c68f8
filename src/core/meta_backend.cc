#include "core/meta_backend.h"

#include <atomic>

namespace ndforge {
namespace {

// Views and overlaps are worked out from addresses, so each buffer gets some that are never mapped.
Status Allocate(Queue /*queue*/, size_t bytes, void** data) noexcept {
  constexpr uintptr_t kFirst = uintptr_t{1} << 61;
  static std::atomic<uintptr_t> used = 0;
  const uintptr_t offset = used.fetch_add((bytes / 64 + 1) * 64, std::memory_order_relaxed);
  *data = reinterpret_cast<void*>(kFirst + offset % kFirst);  // NOLINT(performance-no-int-to-ptr)
  return {};
}

template <class... Arguments>
Status Succeed(Arguments... /*arguments*/) noexcept {
  return {};
}

template <class Task>
Status Skip(Queue /*queue*/, const Task& /*task*/) noexcept {
  return {};
}

}  // namespace

constinit const Backend kMetaBackend = {
    .version = kBackendVersion,
    .count_devices = Succeed,
    .allocate = Allocate,
    .release = [](int, void*, size_t) noexcept {},
    .empty_cache = Succeed,
    .synchronize = Succeed,
    .order_after = Succeed,
    .supports = [](Fusion, const LineShape&) noexcept { return false; },
    .count_parts = [](int64_t, int64_t, bool) noexcept { return int64_t{1}; },
    .transfer = Skip,
    .copy = Skip,
    .map = Skip,
    .sample = Skip,
    .reduce = Skip,
    .reduce_pairwise = Skip,
    .softmax = Skip,
    .scan = Skip,
    .sort = Skip,
    .sequence = Skip,
    .locate = Skip,
    .nonzero = Skip,
    .gather = Skip,
    .scatter = Skip,
    .matmul = Skip,
    .step = Skip,
    .norm = Skip,
};

}  // namespace ndforge
