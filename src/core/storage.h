#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "base/device.h"
#include "base/ref.h"

namespace ndforge {

// Something of another library's that keeps memory alive until it is dropped.
using Owner = std::unique_ptr<void, void (*)(void*)>;

inline Owner NoOwner() { return {nullptr, nullptr}; }

// What a higher layer keeps with a Storage: how its values were computed.
struct Attachment {
  virtual ~Attachment() = default;
};

// A higher layer's note that it relies on a buffer's values. That layer keeps and guards the list.
struct Dependent {
  Dependent* next = nullptr;
  Dependent** link = nullptr;  // What points to this, while it is in a list.
};

// A buffer on one device, shared by the arrays that view it.
class Storage {
 public:
  static Ref<Storage> Allocate(int64_t bytes, Device device);
  static Ref<Storage> Adopt(std::byte* data, int64_t bytes, Device device, Owner owner);

  // A Storage for part of the same memory. It shares the version, but it neither has this one's
  // attachment nor keeps that alive, so an attachment can hold it without making a cycle.
  Ref<Storage> Alias(std::byte* data, int64_t bytes);

  std::byte* data() const { return data_; }
  int64_t bytes() const { return bytes_; }
  Device device() const { return device_; }

  // Whether the caller's reference is the only way to the memory.
  bool IsUnshared() const {
    return root_ == this && refs_.IsSole() && holds_.IsSole() && !is_adopted_;
  }

  // Between these, another library may use the memory, on a stream that we do not know.
  void BeginExport();
  void EndExport() noexcept;

  // Whether the memory is another library's, or is lent to one. Either makes it foreign.
  bool is_adopted() const { return root_->is_adopted_; }
  bool is_exported() const { return root_->exports_ > 0; }
  bool is_foreign() const { return is_adopted() || is_exported(); }

  Dependent*& dependents() { return root_->dependents_; }

  // After Watch(), the version changes with each NoteWrite() to any array over this memory, even
  // one that came back through another library.
  void Watch();
  bool is_watched() const { return root_->is_watched_; }
  void NoteWrite() noexcept;
  uint64_t version() const { return root_->version_.load(std::memory_order_relaxed); }
  // For watched, adopted memory: a version that can be read without keeping the memory alive.
  std::shared_ptr<const std::atomic<uint64_t>> ShareVersion();
  bool SharesVersion(const Storage& other) const { return root_ == other.root_ || Overlaps(other); }

  // It is set at most once, and lasts until the last array is gone.
  Attachment* attachment() const { return attachment_.load(std::memory_order_acquire); }
  void AttachIfBare(std::unique_ptr<Attachment> attachment);

  void Retain() { refs_.Add(); }
  void Release() {
    if (refs_.Drop()) Retire();
  }

 private:
  friend class ForeignWatchList;

  Storage(int64_t bytes, Device device, size_t block_bytes)
      : bytes_(bytes), device_(device), block_bytes_(static_cast<uint32_t>(block_bytes)) {}

  static Ref<Storage> Create(int64_t bytes, Device device, size_t room_after);
  bool Overlaps(const Storage& other) const;
  void BumpVersion() { version_.store(version() + 1, std::memory_order_relaxed); }
  void Retire() noexcept;
  void DropHold() noexcept;

  RefCount refs_;
  RefCount holds_;  // One for all the arrays, and one for each alias.
  Storage* root_ = this;
  std::byte* data_ = nullptr;
  int64_t bytes_;
  Device device_;
  uint32_t block_bytes_;
  bool is_from_backend_ = false;
  bool is_adopted_ = false;
  std::atomic<bool> was_exported_ = false;
  std::atomic<bool> is_watched_ = false;
  std::atomic<int64_t> exports_ = 0;
  std::atomic<uint64_t> version_ = 0;
  std::atomic<Attachment*> attachment_ = nullptr;
  Owner owner_ = NoOwner();
  Dependent* dependents_ = nullptr;
  std::shared_ptr<std::atomic<uint64_t>> shared_version_;  // Guarded by the ForeignWatchList.
  Storage* next_watched_ = nullptr;
  Storage** watched_link_ = nullptr;  // What points to this in the ForeignWatchList, if it is in.
};

}  // namespace ndforge
