#include "core/storage.h"

#include <functional>
#include <mutex>
#include <new>

#include "base/error.h"
#include "base/os.h"
#include "base/poison.h"
#include "base/small_blocks.h"
#include "core/devices.h"
#include "core/held_bytes.h"

namespace ndforge {

// The watched Storages that another library knows of. Only their memory can be reached through a
// Storage with another version.
class ForeignWatchList {
 public:
  void Add(Storage& storage) {
    const std::scoped_lock lock(mutex);
    if (storage.watched_link_ != nullptr || !storage.is_foreign()) return;
    storage.next_watched_ = first_;
    storage.watched_link_ = &first_;
    if (first_ != nullptr) first_->watched_link_ = &storage.next_watched_;
    first_ = &storage;
    ++count_;
  }

  // Unless it is not in, or has been exported again.
  void Remove(Storage& storage) {
    const std::scoped_lock lock(mutex);
    if (storage.watched_link_ == nullptr || storage.exports_ > 0) return;
    *storage.watched_link_ = storage.next_watched_;
    if (Storage* next = storage.next_watched_) next->watched_link_ = storage.watched_link_;
    storage.watched_link_ = nullptr;
    --count_;
  }

  void BumpOverlapping(const Storage& written) {
    if (count_.load(std::memory_order_relaxed) == 0) return;
    const std::scoped_lock lock(mutex);
    for (Storage* storage = first_; storage != nullptr; storage = storage->next_watched_) {
      if (!storage->Overlaps(written)) continue;
      storage->BumpVersion();
      if (storage->shared_version_ != nullptr) ++*storage->shared_version_;
    }
  }

  std::mutex mutex;

 private:
  Storage* first_ = nullptr;
  std::atomic<int64_t> count_ = 0;
};

namespace {

// Up to here, host data shares one allocation with its Storage.
constexpr int64_t kMaxInlineBytes = 8192;
constexpr size_t kInlineAlignment = 64;

constinit ForeignWatchList watched;

[[maybe_unused]] const bool kForkHandlerIsSet = os::OnFork(
    [] { watched.mutex.lock(); }, [] { watched.mutex.unlock(); }, [] { watched.mutex.unlock(); });

}  // namespace

Ref<Storage> Storage::Create(int64_t bytes, Device device, size_t room_after) {
  const size_t block_bytes = sizeof(Storage) + room_after;
  return Ref(new (AllocateSmall(block_bytes)) Storage(bytes, device, block_bytes));
}

Ref<Storage> Storage::Allocate(int64_t bytes, Device device) {
  if (device.is_cpu() && bytes <= kMaxInlineBytes) {
    size_t room = bytes + kInlineAlignment;
    Ref<Storage> storage = Create(bytes, device, room);
    void* after = storage.get() + 1;
    storage->data_ = static_cast<std::byte*>(std::align(kInlineAlignment, bytes, after, room));
    Poison(storage->data_ + bytes, room - bytes);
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
  if (device.is_meta()) return storage;  // There is nothing to count or to release.
  storage->is_from_backend_ = true;
  held_bytes += bytes;
  return storage;
}

Ref<Storage> Storage::Adopt(std::byte* data, int64_t bytes, Device device, Owner owner) {
  if (device.is_meta()) Refuse("a meta array has no memory, so it cannot view any");
  if (device.is_cuda()) BackendFor(device);
  Ref<Storage> storage = Create(bytes, device, 0);
  storage->data_ = data;
  storage->is_adopted_ = true;
  if (owner != nullptr) held_bytes += bytes;
  storage->owner_ = std::move(owner);
  return storage;
}

Ref<Storage> Storage::Alias(std::byte* data, int64_t bytes) {
  Ref<Storage> alias = Create(bytes, device_, 0);
  alias->data_ = data;
  alias->root_ = root_;
  root_->holds_.Add();
  return alias;
}

void Storage::BeginExport() {
  if (device_.is_meta()) Refuse("a meta array has no memory to share");
  root_->was_exported_.store(true, std::memory_order_relaxed);
  ++root_->exports_;
  if (root_->is_watched_) watched.Add(*root_);
}

void Storage::EndExport() noexcept {
  if (--root_->exports_ == 0 && root_->is_watched_ && !is_adopted()) watched.Remove(*root_);
}

std::shared_ptr<const std::atomic<uint64_t>> Storage::ShareVersion() {
  auto fresh = std::allocate_shared<std::atomic<uint64_t>>(SmallAllocator<uint64_t>(), 0);
  const std::scoped_lock lock(watched.mutex);
  if (root_->shared_version_ == nullptr) root_->shared_version_ = std::move(fresh);
  return root_->shared_version_;
}

void Storage::Watch() {
  if (root_->is_watched_.load(std::memory_order_acquire)) return;
  root_->is_watched_ = true;
  if (root_->is_foreign()) watched.Add(*root_);
}

void Storage::NoteWrite() noexcept {
  root_->BumpVersion();
  if (root_->is_foreign()) watched.BumpOverlapping(*this);
}

bool Storage::Overlaps(const Storage& other) const {
  return device_ == other.device_ && std::less()(data_, other.data_ + other.bytes_) &&
         std::less()(other.data_, data_ + bytes_);
}

void Storage::AttachIfBare(std::unique_ptr<Attachment> attachment) {
  Attachment* none = nullptr;
  if (attachment_.compare_exchange_strong(none, attachment.get()))
    std::ignore = attachment.release();
}

void Storage::Retire() noexcept {
  delete attachment();
  if (root_ != this) root_->DropHold();
  DropHold();
}

void Storage::DropHold() noexcept {
  if (!holds_.Drop()) return;
  if (is_watched_ && is_foreign()) {
    exports_ = 0;  // A raw pointer's export has no end of its own.
    watched.Remove(*this);
  }
  if (device_.is_cuda()) {
    // The backend's release is ordered after the default stream only, and an owner's after nothing.
    const bool may_be_in_use =
        is_from_backend_ ? was_exported_ || UsesOtherStreams() : owner_ != nullptr;
    if (may_be_in_use) static_cast<void>(LoadedBackend(device_).synchronize(device_.id));
  }
  if (is_from_backend_ || owner_ != nullptr) held_bytes -= bytes_;
  if (is_from_backend_) LoadedBackend(device_).release(device_.id, data_, bytes_);
  const size_t block_bytes = block_bytes_;
  this->~Storage();
  FreeSmall(this, block_bytes);
}

}  // namespace ndforge
