// The objects behind the C ABI's handles. Each starts with a tag, so that a handle of the wrong
// kind is an error rather than a crash.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "autograd/gradients.h"
#include "base/ref.h"
#include "c_api.h"
#include "core/array.h"
#include "core/generator.h"

namespace ndforge {

enum class HandleKind : uint32_t {
  kFreed = 0,
  kArray = 0x4146444e,
  kGenerator = 0x4746444e,
  kOp = 0x4f46444e,
  kOptimizer = 0x5a46444e,
  kInitRules = 0x5246444e,
  kPlan = 0x5046444e,
  kCheckpoint = 0x4346444e,
  kPreparedOp = 0x4246444e,
};

template <HandleKind kOwnKind>
struct Handle {
  static constexpr HandleKind kKind = kOwnKind;

  Handle() = default;
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { *static_cast<volatile HandleKind*>(&kind) = HandleKind::kFreed; }

  HandleKind kind = kOwnKind;
};

[[noreturn]] void RefuseHandle(const void* handle, HandleKind wanted, std::string_view what);

// `what` names the argument in the error.
template <class Object>
Object& FromHandle(Object* handle, std::string_view what) {
  if (handle == nullptr || handle->kind != Object::kKind) RefuseHandle(handle, Object::kKind, what);
  return *handle;
}

}  // namespace ndforge

struct NDFArray : ndforge::Handle<ndforge::HandleKind::kArray> {
  // Of those on the heap.
  static int64_t LiveCount();

  static void* operator new(size_t bytes);
  static void operator delete(void* block);

  void Retain() { refs.Add(); }
  void Release() {
    if (refs.Drop()) delete this;
  }

  // The array whose gradient this handle shows: it keeps that while requires_grad is off.
  const ndforge::Array& leaf() const {
    return frozen_leaf != nullptr && frozen_leaf->IsSameView(array) && !RequiresGrad(array)
               ? *frozen_leaf
               : array;
  }

  ndforge::RefCount refs;
  ndforge::Array array;
  std::unique_ptr<ndforge::Array> frozen_leaf;
};

struct NDFGenerator : ndforge::Handle<ndforge::HandleKind::kGenerator> {
  explicit NDFGenerator(ndforge::Stream state) : generator(state) {}

  void Retain() { refs.Add(); }
  void Release() {
    if (refs.Drop()) delete this;
  }

  ndforge::RefCount refs;
  ndforge::Generator generator;
};

struct NDFOp : ndforge::Handle<ndforge::HandleKind::kOp> {};

namespace ndforge {

NDArrayHandle ToHandle(Array array);
std::vector<Ref<NDFArray>> ToHandles(std::span<const Array> arrays);

// Hands the arrays to the caller of the C ABI, in a scratch list.
std::span<NDArrayHandle> ReleaseInto(std::vector<NDArrayHandle>& scratch,
                                     std::vector<Ref<NDFArray>> handles);

[[noreturn]] void RefuseNoneArray(std::string_view what);

// Refuses a none array too.
inline const Array& ArrayOf(NDArrayHandle handle, std::string_view what) {
  const Array& array = FromHandle(handle, what).array;
  if (array.is_none()) RefuseNoneArray(what);
  return array;
}

std::vector<const Array*> ArraysOf(std::span<const NDArrayHandle> handles, std::string_view what);

// Null stays null: it stands for the default generator.
inline Generator* GeneratorOf(NDFGeneratorHandle handle, std::string_view what) {
  return handle == nullptr ? nullptr : &FromHandle(handle, what).generator;
}

}  // namespace ndforge
