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

// A buffer on one device, shared by the arrays that view it.
class Storage {
 public:
  static Ref<Storage> Allocate(int64_t bytes, Device device);
  static Ref<Storage> Adopt(std::byte* data, int64_t bytes, Device device, Owner owner);

  std::byte* data() const { return data_; }
  int64_t bytes() const { return bytes_; }
  Device device() const { return device_; }

  // Notes that another library may use the memory, on a stream that we do not know.
  void MarkExported() { is_exported_ = true; }

  void Retain() { refs_.Add(); }
  void Release() {
    if (refs_.Drop()) Destroy();
  }

 private:
  Storage(int64_t bytes, Device device) : bytes_(bytes), device_(device) {}

  static Ref<Storage> Create(int64_t bytes, Device device, size_t room_after);
  void Destroy() noexcept;

  RefCount refs_;
  std::byte* data_ = nullptr;
  int64_t bytes_;
  Device device_;
  bool is_from_backend_ = false;
  std::atomic<bool> is_exported_ = false;
  Owner owner_ = NoOwner();
};

}  // namespace ndforge
