#include "cuda/device.h"

#include <pthread.h>

#include <array>
#include <atomic>
#include <cstdlib>

#include "base/device.h"

namespace ndforge::cuda {
namespace {

// What a pool keeps of its freed memory when the device next goes idle, to within a granule.
constexpr uint64_t kMaxCachedBytes = uint64_t{1} << 30;
constexpr uint64_t kGranule = uint64_t{1} << 26;

std::array<std::atomic<cudaMemPool_t>, kMaxGpus> pools;
std::array<std::atomic<bool>, kMaxGpus> lacks_pools;
std::array<std::atomic<uint64_t>, kMaxGpus> bytes_in_use;
std::atomic<bool> has_several_gpus = false;

// Set once any call to CUDA would be undefined. Every call but the first is inside a DeviceScope.
std::atomic<const char*> why_unusable = nullptr;

void WatchForForkAndExit() {
  pthread_atfork(nullptr, nullptr, [] {
    why_unusable =
        "CUDA cannot be used in a process that was forked after it started; start workers with "
        "spawn or exec";
  });
  // CUDA has just registered its own teardown, so this runs before that.
  static_cast<void>(
      std::atexit([] { why_unusable = "CUDA cannot be used while the process is exiting"; }));
}

// A pool of our own, so that the host program's default pool keeps its settings. It is null on a
// device that has no pools, as some virtual GPUs do not.
Status GetPool(int device, cudaMemPool_t* pool) {
  *pool = pools[device];
  if (*pool != nullptr || lacks_pools[device]) return {};
  int has_pools = 0;
  NDF_CUDA_TRY(cudaDeviceGetAttribute(&has_pools, cudaDevAttrMemoryPoolsSupported, device));
  if (has_pools == 0) {
    lacks_pools[device] = true;
    return {};
  }
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = device;
  cudaMemPool_t fresh = nullptr;
  NDF_CUDA_TRY(cudaMemPoolCreate(&fresh, &properties));
  uint64_t threshold = kMaxCachedBytes;
  NDF_CUDA_TRY(cudaMemPoolSetAttribute(fresh, cudaMemPoolAttrReleaseThreshold, &threshold));
  if (!pools[device].compare_exchange_strong(*pool, fresh))
    return ToStatus(cudaMemPoolDestroy(fresh));
  *pool = fresh;
  return {};
}

// CUDA's threshold counts the memory in use too. If it stayed fixed, a program that holds more than
// that would have all its freed memory unmapped at every wait.
void MoveThreshold(int device, int64_t change_in_use) {
  const uint64_t before = bytes_in_use[device].fetch_add(change_in_use);
  const uint64_t granules = (before + change_in_use) / kGranule;
  if (granules == before / kGranule) return;
  uint64_t threshold = granules * kGranule + kMaxCachedBytes;
  // A failure costs only speed.
  static_cast<void>(ToStatus(
      cudaMemPoolSetAttribute(pools[device], cudaMemPoolAttrReleaseThreshold, &threshold)));
}

void Free(Queue queue, void* data, size_t bytes) {
  const DeviceScope scope(queue.device);
  if (!scope.status().ok()) return;
  // Freeing fails only once the driver is shutting down, and then the memory is gone anyway.
  if (lacks_pools[queue.device]) {
    static_cast<void>(ToStatus(cudaStreamSynchronize(StreamOf(queue))));
    static_cast<void>(ToStatus(cudaFree(data)));
    return;
  }
  MoveThreshold(queue.device, -static_cast<int64_t>(bytes));
  static_cast<void>(ToStatus(cudaFreeAsync(data, StreamOf(queue))));
}

}  // namespace

Status ToStatus(cudaError_t error) noexcept {
  if (error == cudaSuccess) return {};
  cudaGetLastError();  // Or the next launch would report it again.
  if (error == cudaErrorInsufficientDriver) {
    return {.kind = NDF_DEVICE_ERROR,
            .message = "no NVIDIA driver is installed, or it is too old for this CUDA runtime"};
  }
  if (error == cudaErrorNoKernelImageForDevice) {
    return {.kind = NDF_DEVICE_ERROR,
            .message =
                "this GPU is too old: the packages need compute capability 8.0 (Ampere) or later, "
                "and a build from source one of its CMAKE_CUDA_ARCHITECTURES"};
  }
  if (error == cudaErrorUnsupportedPtxVersion) {
    return {.kind = NDF_DEVICE_ERROR,
            .message =
                "this GPU is newer than the kernels, and the NVIDIA driver is too old to compile "
                "them for it; update the driver"};
  }
  return {.kind = error == cudaErrorMemoryAllocation ? NDF_OUT_OF_MEMORY : NDF_DEVICE_ERROR,
          .message = cudaGetErrorString(error)};
}

DeviceScope::DeviceScope(int device) noexcept {
  if (const char* reason = why_unusable.load(std::memory_order_relaxed)) {
    status_ = {.kind = NDF_DEVICE_ERROR, .message = reason};
    return;
  }
  int current = 0;
  status_ = ToStatus(cudaGetDevice(&current));
  if (!status_.ok() || current == device) return;
  status_ = ToStatus(cudaSetDevice(device));
  previous_ = current;
}

DeviceScope::~DeviceScope() {
  if (previous_ >= 0) static_cast<void>(ToStatus(cudaSetDevice(previous_)));
}

Status CountDevices(int* count) noexcept {
  *count = 0;
  NDF_CUDA_TRY(cudaGetDeviceCount(count));
  has_several_gpus = *count > 1;
  WatchForForkAndExit();
  return {};
}

Status MaxGridSize(int device, int* blocks) noexcept {
  return ToStatus(cudaDeviceGetAttribute(blocks, cudaDevAttrMaxGridDimX, device));
}

Status Allocate(Queue queue, size_t bytes, void** data) noexcept {
  const DeviceScope scope(queue.device);
  NDF_CUDA_TRY(scope.status());
  cudaMemPool_t pool = nullptr;
  NDF_CUDA_TRY(GetPool(queue.device, &pool));
  if (pool == nullptr) return ToStatus(cudaMalloc(data, bytes));
  NDF_CUDA_TRY(cudaMallocFromPoolAsync(data, bytes, pool, StreamOf(queue)));
  MoveThreshold(queue.device, static_cast<int64_t>(bytes));
  return {};
}

void Release(int device, void* data, size_t bytes) noexcept {
  Free({.device = device, .stream = nullptr}, data, bytes);
}

Status EmptyCache(int device) noexcept {
  cudaMemPool_t pool = pools[device];
  if (pool == nullptr || why_unusable != nullptr) return {};
  const DeviceScope scope(device);
  NDF_CUDA_TRY(scope.status());
  NDF_CUDA_TRY(cudaDeviceSynchronize());  // Memory whose release is still queued counts as in use.
  return ToStatus(cudaMemPoolTrimTo(pool, 0));
}

Status Synchronize(int device) noexcept {
  const DeviceScope scope(device);
  NDF_CUDA_TRY(scope.status());
  return ToStatus(cudaDeviceSynchronize());
}

Status OrderAfter(Queue queue, void* consumer) noexcept {
  const auto canonical = [](void* stream) {
    return stream == nullptr ? cudaStreamLegacy : static_cast<cudaStream_t>(stream);
  };
  if (canonical(consumer) == canonical(queue.stream)) return {};
  const DeviceScope scope(queue.device);
  NDF_CUDA_TRY(scope.status());
  cudaEvent_t event = nullptr;
  NDF_CUDA_TRY(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  cudaError_t error = cudaEventRecord(event, StreamOf(queue));
  if (error == cudaSuccess) error = cudaStreamWaitEvent(canonical(consumer), event, 0);
  cudaEventDestroy(event);  // CUDA keeps it until the wait is over.
  return ToStatus(error);
}

Status Transfer(Queue queue, const TransferTask& task) noexcept {
  const auto [to, from, bytes] = task;
  const DeviceScope scope(queue.device);
  NDF_CUDA_TRY(scope.status());
  cudaPointerAttributes source{};
  if (has_several_gpus) NDF_CUDA_TRY(cudaPointerGetAttributes(&source, from));
  // A pool's memory is mapped on its own GPU only, so the plain copy cannot reach another's.
  if (source.type == cudaMemoryTypeDevice && source.device != queue.device) {
    NDF_CUDA_TRY(
        cudaMemcpyPeerAsync(to, queue.device, from, source.device, bytes, StreamOf(queue)));
  } else {
    NDF_CUDA_TRY(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, StreamOf(queue)));
  }
  return ToStatus(cudaStreamSynchronize(StreamOf(queue)));
}

Temporary::~Temporary() {
  if (data_ != nullptr) Free(queue_, data_, bytes_);
}

Status Temporary::Allocate(Queue queue, size_t bytes) noexcept {
  queue_ = queue;
  bytes_ = bytes;
  return cuda::Allocate(queue, bytes, &data_);
}

}  // namespace ndforge::cuda
