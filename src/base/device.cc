#include "base/device.h"

#include "base/error.h"

namespace ndforge {

Device Device::From(int type, int id) {
  constexpr int kMxnetPinned = 3;
  constexpr int kMxnetShared = 5;
  if (type == NDF_CPU || type == kMxnetPinned || type == kMxnetShared) return {};
  if (type == NDF_META) return {.type = NDF_META, .id = 0};
  if (type != NDF_CUDA) {
    Refuse("unknown device type {}; use 1 for the CPU, 2 for CUDA or 12 for meta", type);
  }
  if (id < 0 || id >= kMaxGpus) Refuse("CUDA device {} is outside 0 to {}", id, kMaxGpus - 1);
  return {.type = NDF_CUDA, .id = id};
}

std::string format_as(Device device) {
  if (device.is_cuda()) return "cuda:" + std::to_string(device.id);
  return device.is_cpu() ? "cpu" : "meta";
}

}  // namespace ndforge
