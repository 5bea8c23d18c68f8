// Makes, counts and frees array handles.

#include <array>
#include <atomic>
#include <utility>

#include "base/os.h"
#include "base/small_blocks.h"
#include "registry/handles.h"

namespace {

// Live arrays are counted in parts. A thread with a part to itself needs no locked instruction.
struct alignas(64) Part {
  std::atomic<int64_t> count;
  std::atomic<bool> is_taken;
};

std::array<Part, 64> parts;
std::atomic<int64_t> shared_count = 0;
thread_local Part* own_part = nullptr;

void GiveUpPart(ndforge::os::ThreadExitHook& /*hook*/) {
  if (own_part != nullptr) std::exchange(own_part, nullptr)->is_taken = false;
}

void ClaimPart() {
  thread_local ndforge::os::ThreadExitHook hook{.run = GiveUpPart};
  thread_local bool has_tried = false;
  if (std::exchange(has_tried, true) || !AtThreadExit(hook)) return;
  for (Part* part = parts.begin(); part != parts.end() && own_part == nullptr; ++part) {
    if (!part->is_taken.exchange(true)) own_part = part;
  }
}

void CountLive(int64_t change) {
  if (Part* part = own_part) {
    return part->count.store(part->count.load(std::memory_order_relaxed) + change,
                             std::memory_order_relaxed);
  }
  shared_count += change;
  if (change > 0) ClaimPart();
}

}  // namespace

void* NDFArray::operator new(size_t bytes) {
  void* block = ndforge::AllocateSmall(bytes);
  CountLive(1);
  return block;
}

void NDFArray::operator delete(void* block) {
  CountLive(-1);
  ndforge::FreeSmall(block, sizeof(NDFArray));
}

int64_t NDFArray::LiveCount() {
  int64_t count = shared_count;
  for (const Part& part : parts) count += part.count;
  return count;
}

namespace ndforge {

std::span<NDArrayHandle> ReleaseInto(std::vector<NDArrayHandle>& scratch,
                                     std::vector<Ref<NDFArray>> handles) {
  scratch.resize(handles.size());
  for (size_t i = 0; i < handles.size(); ++i) scratch[i] = handles[i].release();
  return scratch;
}

NDArrayHandle ToHandle(Array array) {
  auto* handle = new NDFArray;
  handle->array = std::move(array);
  return handle;
}

std::vector<Ref<NDFArray>> ToHandles(std::span<const Array> arrays) {
  std::vector<Ref<NDFArray>> handles;
  handles.reserve(arrays.size());
  for (const Array& array : arrays) handles.emplace_back(ToHandle(array));
  return handles;
}

}  // namespace ndforge
