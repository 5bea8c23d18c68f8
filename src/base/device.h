#pragma once

#include <cstdint>
#include <string>

#include "c_api.h"

namespace ndforge {

inline constexpr int kMaxGpus = 64;

struct Device {
  NDFDeviceType type = NDF_CPU;
  int id = 0;

  // Checks a device that came from a caller. Whether it exists is left to its backend.
  static Device From(int type, int id);

  bool is_cpu() const { return type == NDF_CPU; }
  bool is_cuda() const { return type == NDF_CUDA; }
  bool is_meta() const { return type == NDF_META; }
  bool operator==(const Device&) const = default;
};

std::string format_as(Device device);

}  // namespace ndforge
