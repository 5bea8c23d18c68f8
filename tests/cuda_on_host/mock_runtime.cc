// Just enough of the CUDA runtime for the backend to run on the host. Work is done at once, so this
// tests kernels, staging and bookkeeping, but not the order of streams.
//
// Device 0 launches full grids. Device 1 allows only one block. NDFORGE_MOCK_GPU may name a quirk
// that both have: "no-pools", "old" (no kernel suits it) or "log-trims" (on standard output).

#include <cuda_runtime_api.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <mutex>
#include <new>
#include <string_view>
#include <utility>

namespace {

constexpr int kDevices = 2;
constexpr size_t kDeviceBytes = size_t{16} << 30;

thread_local int current_device = 0;

// The process that may use CUDA, from its first call until its teardown.
std::atomic<pid_t> user = 0;

constexpr int kHost = -1;

struct Allocation {
  const void* end;
  int device;
};

std::mutex mutex;
std::map<const void*, Allocation, std::greater<>> allocations;

int DeviceOf(const void* data) {
  const std::scoped_lock lock(mutex);
  const auto found = allocations.lower_bound(data);
  const bool is_inside = found != allocations.end() && std::less()(data, found->second.end);
  return is_inside ? found->second.device : kHost;
}

bool HasQuirk(std::string_view name) {
  static const char* const quirk = std::getenv("NDFORGE_MOCK_GPU");
  return quirk != nullptr && quirk == name;
}

template <class Opaque>
cudaError_t MakeDummy(Opaque** out) {
  static int dummy = 0;
  *out = reinterpret_cast<Opaque*>(&dummy);
  return cudaSuccess;
}

}  // namespace

cudaError_t cudaGetDeviceCount(int* count) {
  user = getpid();
  static_cast<void>(std::atexit([] { user = 0; }));
  *count = kDevices;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  if (user != getpid()) std::abort();  // CUDA's behavior is undefined.
  *device = current_device;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  if (device < 0 || device >= kDevices) return cudaErrorInvalidDevice;
  current_device = device;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attr, int device) {
  if (attr == cudaDevAttrMemoryPoolsSupported) {
    *value = HasQuirk("no-pools") ? 0 : 1;
    return cudaSuccess;
  }
  // The stand-in asks for this one before each launch.
  if (attr != cudaDevAttrMaxGridDimX) return cudaErrorInvalidValue;
  if (HasQuirk("old")) return cudaErrorNoKernelImageForDevice;
  if (device != current_device) return cudaErrorInvalidDevice;  // A launch on the wrong device.
  *value = device == 0 ? INT_MAX : 1;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** devPtr, size_t size) {
  if (size > kDeviceBytes || posix_memalign(devPtr, 256, size) != 0)
    return cudaErrorMemoryAllocation;
  try {
    const std::scoped_lock lock(mutex);
    allocations[*devPtr] = {.end = static_cast<char*>(*devPtr) + size, .device = current_device};
  } catch (const std::bad_alloc&) {
    std::free(std::exchange(*devPtr, nullptr));
    return cudaErrorMemoryAllocation;
  }
  return cudaSuccess;
}

cudaError_t cudaFree(void* devPtr) {
  const std::scoped_lock lock(mutex);
  allocations.erase(devPtr);
  std::free(devPtr);
  return cudaSuccess;
}

cudaError_t cudaMallocFromPoolAsync(void** ptr, size_t size, cudaMemPool_t /*pool*/,
                                    cudaStream_t /*stream*/) {
  return cudaMalloc(ptr, size);
}

cudaError_t cudaFreeAsync(void* devPtr, cudaStream_t /*stream*/) {
  if (HasQuirk("no-pools")) std::abort();  // The backend would not see an error here.
  return cudaFree(devPtr);
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t /*pool*/, size_t minBytesToKeep) {
  if (HasQuirk("log-trims"))
    std::printf("gpu %d keeps %zu bytes\n", current_device, minBytesToKeep);
  return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* ptr) {
  attributes->device = DeviceOf(ptr);
  attributes->type =
      attributes->device == kHost ? cudaMemoryTypeUnregistered : cudaMemoryTypeDevice;
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* dst, const void* src, size_t count, cudaMemcpyKind /*kind*/,
                            cudaStream_t /*stream*/) {
  // A pool's memory is out of other devices' reach.
  for (const int device : {DeviceOf(dst), DeviceOf(src)}) {
    if (device != kHost && device != current_device) return cudaErrorInvalidValue;
  }
  std::memcpy(dst, src, count);
  return cudaSuccess;
}

cudaError_t cudaMemcpyPeerAsync(void* dst, int dstDevice, const void* src, int srcDevice,
                                size_t count, cudaStream_t /*stream*/) {
  if (DeviceOf(dst) != dstDevice || DeviceOf(src) != srcDevice) return cudaErrorInvalidValue;
  std::memcpy(dst, src, count);
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* devPtr, int value, size_t count, cudaStream_t /*stream*/) {
  std::memset(devPtr, value, count);
  return cudaSuccess;
}

const char* cudaGetErrorString(cudaError_t error) {
  return error == cudaErrorMemoryAllocation ? "out of memory" : "an error in the mock runtime";
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* memPool, const cudaMemPoolProps* /*props*/) {
  return HasQuirk("no-pools") ? cudaErrorNotSupported : MakeDummy(memPool);
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  return MakeDummy(event);
}

// NOLINTBEGIN(readability-named-parameter): these ignore every argument.
cudaError_t cudaGetLastError() { return cudaSuccess; }
cudaError_t cudaDeviceSynchronize() { return cudaSuccess; }
cudaError_t cudaStreamSynchronize(cudaStream_t) { return cudaSuccess; }
cudaError_t cudaStreamWaitEvent(cudaStream_t, cudaEvent_t, unsigned) { return cudaSuccess; }
cudaError_t cudaEventRecord(cudaEvent_t, cudaStream_t) { return cudaSuccess; }
cudaError_t cudaEventDestroy(cudaEvent_t) { return cudaSuccess; }
cudaError_t cudaMemPoolDestroy(cudaMemPool_t) { return cudaSuccess; }
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t, cudaMemPoolAttr, void*) { return cudaSuccess; }
// NOLINTEND(readability-named-parameter)
