#include "core/devices.h"

#include <array>
#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <string>

#include "base/error.h"
#include "base/long_call.h"
#include "base/os.h"
#include "core/meta_backend.h"
#include "cpu/kernels.h"
#include "cpu/settings.h"

namespace ndforge {
namespace {

struct Cuda {
  const Backend* backend = nullptr;
  int num_devices = 0;
  std::string problem;  // Why there are no devices.
};

std::atomic<const Cuda*> loaded_cuda = nullptr;
std::array<std::atomic<bool>, kMaxGpus> gpu_was_used;
std::atomic<bool> uses_other_streams = false;
thread_local std::array<void*, kMaxGpus> streams;

constexpr const char* kRemedy =
    "Install version " NDFORGE_VERSION
    " of NDForge.Cuda (NuGet) or ndforge-cuda (the wheel, or the archive for C), build with "
    "-DNDFORGE_CUDA=ON, or set NDFORGE_CUDA_LIBRARY to the add-on's path";

// Every package puts the add-on beside this library. But .NET's script hosts leave each package
// where NuGet unpacked it, in <package>/<version>/runtimes/<platform>/native.
std::string AddOnPath() {
  const char* chosen = std::getenv("NDFORGE_CUDA_LIBRARY");
  if (chosen != nullptr && *chosen != '\0') return chosen;
  std::string beside = os::LibraryFolder() + "/libndforge_cuda.so";
  constexpr std::string_view kPackage = "/ndforge/" NDFORGE_VERSION "/runtimes/";
  const size_t start = beside.rfind(kPackage);
  std::error_code ignored;
  if (start == std::string::npos || std::filesystem::exists(beside, ignored)) return beside;
  return beside.insert(start + kPackage.find('/', 1), ".cuda");
}

Cuda LoadCuda() {
  const std::string path = AddOnPath();
  Cuda cuda;
  std::string reason;
  auto* entry = reinterpret_cast<BackendEntry>(os::LoadSymbol(path, kBackendEntryName, reason));
  if (entry == nullptr) {
    cuda.problem = fmt::format("the add-on {} did not load ({}). {}", path, reason, kRemedy);
  } else if (cuda.backend = entry(); std::string_view(cuda.backend->version) != kBackendVersion) {
    cuda.problem = fmt::format("the add-on {} has version {}, but this library needs {}. {}", path,
                               cuda.backend->version, kBackendVersion, kRemedy);
  } else if (const Status status = cuda.backend->count_devices(&cuda.num_devices); !status.ok()) {
    cuda.problem = status.message;
  }
  return cuda;
}

// Threads that race here each load it, and one wins. A lock could be left held by fork(). An add-on
// that is missing may yet be installed, so that outcome is only left in `attempt`.
const Cuda& GetCuda(std::unique_ptr<Cuda>& attempt) {
  const Cuda* current = loaded_cuda.load(std::memory_order_acquire);
  if (current != nullptr) return *current;
  attempt = std::make_unique<Cuda>(LoadCuda());
  if (attempt->backend == nullptr) return *attempt;
  return loaded_cuda.compare_exchange_strong(current, attempt.get()) ? *attempt.release()
                                                                     : *current;
}

}  // namespace

const Backend& BackendFor(Device device) {
  if (device.is_cpu()) {
    cpu::LoadSettings();
    return cpu::kBackend;
  }
  if (device.is_meta()) return kMetaBackend;
  std::unique_ptr<Cuda> attempt;
  const Cuda& cuda = GetCuda(attempt);
  if (!cuda.problem.empty()) Fail(NDF_DEVICE_ERROR, "CUDA is unavailable: {}", cuda.problem);
  if (device.id >= cuda.num_devices) {
    Fail(NDF_DEVICE_ERROR, "there is no {}; the number of CUDA devices is {}", device,
         cuda.num_devices);
  }
  if (!gpu_was_used[device.id]) gpu_was_used[device.id] = true;
  return *cuda.backend;
}

const Backend& LoadedBackend(Device device) noexcept {
  if (device.is_cuda()) return *loaded_cuda.load(std::memory_order_acquire)->backend;
  return device.is_cpu() ? cpu::kBackend : kMetaBackend;
}

int GpuCount() {
  std::unique_ptr<Cuda> attempt;
  return GetCuda(attempt).num_devices;
}

Queue QueueFor(Device device) noexcept {
  return {.device = device.id, .stream = device.is_cuda() ? streams[device.id] : nullptr};
}

void SetStream(Device device, void* stream) {
  BackendFor(device);
  if (stream != nullptr) uses_other_streams = true;
  streams[device.id] = stream;
}

void OrderAfter(Device device, void* consumer) {
  Check(BackendFor(device).order_after(QueueFor(device), consumer), device);
}

bool UsesOtherStreams() noexcept { return uses_other_streams; }

void FailWith(Status status, Device device) { Fail(status.kind, "{}: {}", device, status.message); }

void Synchronize(Device device) {
  if (device.is_cuda()) AnnounceLongCall();
  Check(BackendFor(device).synchronize(device.id), device);
}

void EmptyCaches() {
  Check(cpu::kBackend.empty_cache(0), Device());
  for (int id = 0; id < kMaxGpus; ++id) {
    if (!gpu_was_used[id]) continue;
    const Device device{.type = NDF_CUDA, .id = id};
    AnnounceLongCall();
    Check(LoadedBackend(device).empty_cache(id), device);
  }
}

void SynchronizeUsedDevices() {
  for (int id = 0; id < kMaxGpus; ++id) {
    if (gpu_was_used[id]) Synchronize({.type = NDF_CUDA, .id = id});
  }
}

}  // namespace ndforge
