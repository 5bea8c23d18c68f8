#include "support/backends.h"

namespace ndforge::test {

void PrintTo(const Backend& backend, std::ostream* out) { *out << backend.name; }

std::vector<Backend> Backends() {
  const char* const level_in_use = Get<const char*>(NDFGetSimdLevel);
  std::vector<Backend> backends;
  for (const char* cap : {"baseline", "avx2", "avx512"}) {
    Check(NDFSetSimdLevel(cap));
    const std::string level = Get<const char*>(NDFGetSimdLevel);
    if (backends.empty() || backends.back().name != level) backends.push_back({level, cap, kCpu});
  }
  Check(NDFSetSimdLevel(level_in_use));
  backends.push_back({"cuda", "avx512", kCuda});
  return backends;
}

std::vector<NDFDevice> Devices() {
  std::vector<NDFDevice> devices = {kCpu};
  for (int id = 0; id < Get<int>(MXGetGPUCount); ++id) devices.push_back({NDF_CUDA, id});
  return devices;
}

}  // namespace ndforge::test
