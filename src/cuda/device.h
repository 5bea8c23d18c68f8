// The host side of a CUDA device: memory, streams and errors.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

#include "backend/backend.h"

// Returns from the enclosing function if `call`, a Status or a cudaError_t, is a failure.
#define NDF_CUDA_TRY(call)                                                                  \
  do {                                                                                      \
    if (const Status status = ::ndforge::cuda::ToStatus(call); !status.ok()) return status; \
  } while (false)

namespace ndforge::cuda {

Status ToStatus(cudaError_t error) noexcept;
inline Status ToStatus(Status status) noexcept { return status; }

inline cudaStream_t StreamOf(Queue queue) { return static_cast<cudaStream_t>(queue.stream); }

// Makes a device current, and afterwards restores the one that the host program had chosen.
class DeviceScope {
 public:
  explicit DeviceScope(int device) noexcept;
  ~DeviceScope();
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;

  Status status() const { return status_; }

 private:
  int previous_ = -1;
  Status status_;
};

Status CountDevices(int* count) noexcept;
Status MaxGridSize(int device, int* blocks) noexcept;
Status Allocate(Queue queue, size_t bytes, void** data) noexcept;
void Release(int device, void* data, size_t bytes) noexcept;
Status EmptyCache(int device) noexcept;
Status Synchronize(int device) noexcept;
Status OrderAfter(Queue queue, void* consumer) noexcept;
Status Transfer(Queue queue, const TransferTask& task) noexcept;

// Scratch memory that is freed in the order of its queue.
class Temporary {
 public:
  Temporary() = default;
  ~Temporary();
  Temporary(const Temporary&) = delete;
  Temporary& operator=(const Temporary&) = delete;

  Status Allocate(Queue queue, size_t bytes) noexcept;
  std::byte* data() const { return static_cast<std::byte*>(data_); }

 private:
  Queue queue_{};
  void* data_ = nullptr;
  size_t bytes_ = 0;
};

}  // namespace ndforge::cuda
