// The one way from a task to a backend.
#pragma once

#include <span>

#include "core/array.h"
#include "core/devices.h"

namespace ndforge {

// Runs a task on a device, or queues it there. Each array that it writes gets a new version first,
// since a task that fails may have written too. Arrays that nothing else can see may be left out.
template <class Task>
[[gnu::always_inline]] inline void Submit(Kernel<Task> Backend::* kernel, const Task& task,
                                          Device device,
                                          std::span<const Array* const> written = {}) {
  const Backend& backend = BackendFor(device);
  for (const Array* array : written) array->storage().NoteWrite();
  Check((backend.*kernel)(QueueFor(device), task), device);
}

// For a task that writes one array, on that array's device.
template <class Task>
[[gnu::always_inline]] inline void Submit(Kernel<Task> Backend::* kernel, const Task& task,
                                          const Array& written) {
  const Array* const only = &written;
  Submit(kernel, task, written.device(), {&only, 1});
}

inline bool Supports(Device device, Fusion fusion, const LineShape& shape) {
  return BackendFor(device).supports(fusion, shape);
}

}  // namespace ndforge
