#include "cpu/buffer_cache.h"
#include "cpu/kernels.h"

namespace ndforge::cpu {
namespace {

// For the kernels that allocate nothing, and so cannot fail.
template <auto kKernel, class Task>
Status Run(Queue /*queue*/, const Task& task) noexcept {
  kKernel(task);
  return {};
}

Status CountDevices(int* count) noexcept {
  *count = 1;
  return {};
}

Status Allocate(Queue /*queue*/, size_t bytes, void** data) noexcept {
  *data = AllocateBuffer(bytes);
  if (*data == nullptr) return kOutOfMemory;
  return {};
}

}  // namespace

constinit const Backend kBackend = {
    .version = kBackendVersion,
    .count_devices = CountDevices,
    .allocate = Allocate,
    .release = [](int, void* data, size_t bytes) noexcept { ReleaseBuffer(data, bytes); },
    .empty_cache =
        [](int) noexcept {
          EmptyCache();
          return Status();
        },
    .synchronize = [](int) noexcept { return Status(); },
    .order_after = nullptr,  // It has no streams.
    .transfer = nullptr,     // The other device does it.
    .copy = Run<Copy>,
    .map = Run<Map>,
    .sample = Run<Sample>,
    .count_parts = CountParts,
    .reduce = Run<Reduce>,
    .spread = nullptr,
    .softmax = nullptr,
    .scan = Run<Scan>,
    .sort = Sort,
    .sequence = Run<Sequence>,
    .locate = Run<Locate>,
    .nonzero = Run<Nonzero>,
    .gather = Run<Gather>,
    .scatter = Run<Scatter>,
    .matmul = Matmul,
    .step = Run<Step>,
    .norm = Run<Norm>,
    .converts_totals = true,
};

}  // namespace ndforge::cpu
