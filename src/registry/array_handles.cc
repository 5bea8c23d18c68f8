// Makes, counts and frees array handles.

#include <atomic>
#include <utility>

#include "base/small_blocks.h"
#include "registry/handles.h"

namespace {

std::atomic<int64_t> live_count = 0;

}  // namespace

void* NDFArray::operator new(size_t bytes) {
  void* block = ndforge::AllocateSmall(bytes);
  live_count.fetch_add(1, std::memory_order_relaxed);
  return block;
}

void NDFArray::operator delete(void* block) {
  live_count.fetch_sub(1, std::memory_order_relaxed);
  ndforge::FreeSmall(block, sizeof(NDFArray));
}

int64_t NDFArray::LiveCount() { return live_count; }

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

std::vector<const Array*> ArraysOf(std::span<const NDArrayHandle> handles, std::string_view what) {
  std::vector<const Array*> arrays;
  arrays.reserve(handles.size());
  for (NDArrayHandle handle : handles) arrays.push_back(&ArrayOf(handle, what));
  return arrays;
}

}  // namespace ndforge
