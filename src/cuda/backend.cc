#include "cuda/device.h"
#include "cuda/kernels.h"

namespace ndforge::cuda {
namespace {

bool Supports(Fusion fusion, const LineShape& shape) noexcept {
  return fusion == Fusion::kSoftmax && SuitsSoftmax(shape);
}

}  // namespace
}  // namespace ndforge::cuda

extern "C" NDF_API const ndforge::Backend* NDFGetBackend() {
  using namespace ndforge::cuda;
  static constexpr ndforge::Backend kBackend = {
      .version = ndforge::kBackendVersion,
      .count_devices = CountDevices,
      .allocate = Allocate,
      .release = Release,
      .empty_cache = EmptyCache,
      .synchronize = Synchronize,
      .order_after = OrderAfter,
      .supports = Supports,
      // Reduce cuts lines and joins their parts by itself.
      .count_parts = [](int64_t, int64_t, bool) noexcept { return int64_t{1}; },
      .transfer = Transfer,
      .copy = Copy,
      .map = Map,
      .sample = Sample,
      .reduce = Reduce,
      .reduce_pairwise = ReducePairwise,
      .softmax = Softmax,
      .scan = Scan,
      .sort = Sort,
      .sequence = Sequence,
      .locate = Locate,
      .nonzero = Nonzero,
      .gather = Gather,
      .scatter = Scatter,
      .matmul = Matmul,
      .step = Step,
      .norm = Norm,
  };
  return &kBackend;
}
