// Finds each device's backend, and keeps the calling thread's CUDA streams.
#pragma once

#include "backend/backend.h"
#include "base/device.h"

namespace ndforge {

// Loads the CUDA library on first use. Fails with the reason if the device cannot be used.
const Backend& BackendFor(Device device);

// Fails in the same way.
inline void RequireUsable(Device device) { BackendFor(device); }

// The backend of a device for which BackendFor() has succeeded.
const Backend& LoadedBackend(Device device) noexcept;

// 0 if CUDA is unavailable.
int GpuCount();

Queue QueueFor(Device device) noexcept;
void SetStream(Device device, void* stream);

// Makes `consumer`, a stream, wait for what this thread has queued.
void OrderAfter(Device device, void* consumer);

// Whether any thread has chosen a stream other than the default one.
bool UsesOtherStreams() noexcept;

[[noreturn]] void FailWith(Status status, Device device);

inline void Check(Status status, Device device) {
  if (!status.ok()) FailWith(status, device);
}

void Synchronize(Device device);
void SynchronizeUsedDevices();

// Returns the freed memory that is kept for reuse, on every device.
void EmptyCaches();

}  // namespace ndforge
