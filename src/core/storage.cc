#include "core/storage.h"

#include <new>

#include "base/error.h"
#include "core/devices.h"

namespace ndforge {
namespace {

// Up to here, host data shares one allocation with its Storage.
constexpr int64_t kMaxInlineBytes = 8192;
constexpr size_t kInlineAlignment = 64;

}  // namespace

Ref<Storage> Storage::Create(int64_t bytes, Device device, size_t room_after) {
  return Ref(new (::operator new(sizeof(Storage) + room_after)) Storage(bytes, device));
}

Ref<Storage> Storage::Allocate(int64_t bytes, Device device) {
  if (device.is_cpu() && bytes <= kMaxInlineBytes) {
    size_t room = bytes + kInlineAlignment;
    Ref<Storage> storage = Create(bytes, device, room);
    void* after = storage.get() + 1;
    storage->data_ = static_cast<std::byte*>(std::align(kInlineAlignment, bytes, after, room));
    return storage;
  }
  const Backend& backend = BackendFor(device);
  Ref<Storage> storage = Create(bytes, device, 0);
  if (bytes == 0) return storage;
  void* data = nullptr;
  if (const Status status = backend.allocate(QueueFor(device), bytes, &data); !status.ok()) {
    Fail(status.kind, "cannot allocate {} bytes on {}: {}", bytes, device, status.message);
  }
  storage->data_ = static_cast<std::byte*>(data);
  storage->is_from_backend_ = true;
  return storage;
}

Ref<Storage> Storage::Adopt(std::byte* data, int64_t bytes, Device device, Owner owner) {
  if (!device.is_cpu()) BackendFor(device);
  Ref<Storage> storage = Create(bytes, device, 0);
  storage->data_ = data;
  storage->owner_ = std::move(owner);
  return storage;
}

void Storage::Destroy() noexcept {
  if (!device_.is_cpu()) {
    // The backend's release is ordered after the default stream only, and an owner's after nothing.
    const bool may_be_in_use =
        is_from_backend_ ? is_exported_ || UsesOtherStreams() : owner_ != nullptr;
    if (may_be_in_use) static_cast<void>(LoadedBackend(device_).synchronize(device_.id));
  }
  if (is_from_backend_) LoadedBackend(device_).release(device_.id, data_, bytes_);
  this->~Storage();
  ::operator delete(this);
}

}  // namespace ndforge
