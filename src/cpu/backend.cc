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

template <class Task>
Status Unsupported(Queue /*queue*/, const Task& /*task*/) noexcept {
  return {.kind = NDF_INTERNAL_ERROR, .message = "the CPU has no such kernel"};
}

bool Supports(Fusion fusion, const LineShape& shape) noexcept {
  return fusion == Fusion::kConvertedTotals ||
         (fusion == Fusion::kShortCircuit && CanShortCircuit(shape));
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
    .order_after = [](Queue, void*) noexcept { return Status(); },  // It has no streams.
    .supports = Supports,
    .count_parts = CountParts,
    .transfer = Unsupported,  // The other device does it.
    .copy = Run<Copy>,
    .map = Run<Map>,
    .sample = Run<Sample>,
    .reduce = Run<Reduce>,
    .reduce_pairwise = Run<ReducePairwise>,
    .softmax = Unsupported,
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
};

}  // namespace ndforge::cpu
