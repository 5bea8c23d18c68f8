// Owners of the ABI's handles, and ways to move values in and out of arrays on any device.
#ifndef NDFORGE_TESTS_ABI_SUPPORT_HANDLES_H_
#define NDFORGE_TESTS_ABI_SUPPORT_HANDLES_H_

#include <memory>
#include <ostream>
#include <stdexcept>
#include <vector>

#include "c_api.h"
#include "support/dtypes.h"
#include "support/errors.h"
#include "support/reference.h"

inline bool operator==(NDFDevice a, NDFDevice b) { return a.type == b.type && a.id == b.id; }

namespace ndforge::test {

inline constexpr NDFDevice kCpu = {.type = NDF_CPU, .id = 0};
inline constexpr NDFDevice kCuda = {.type = NDF_CUDA, .id = 0};

// Converts to the handle, so that it can be passed to the ABI. Copies share the handle.
template <class Object, int (*kFree)(Object*)>
class Owned {
 public:
  Owned() = default;
  explicit Owned(Object* handle) : handle_(handle, kFree) {}

  Object* get() const { return handle_.get(); }
  operator Object*() const { return get(); }

 private:
  std::shared_ptr<Object> handle_;
};

class Array : public Owned<NDFArray, MXNDArrayFree> {
 public:
  using Owned::Owned;

  NDFArrayInfo info() const { return Get<NDFArrayInfo>(NDFArrayGetInfo, get()); }
  NDFDType dtype() const { return static_cast<NDFDType>(info().dtype); }
  NDFDevice device() const { return info().device; }
  int64_t size() const { return info().size; }
  Shape shape() const;
  Shape strides() const;
};

class Generator : public Owned<NDFGenerator, NDFGeneratorFree> {
 public:
  explicit Generator(uint64_t seed, uint64_t draw = 0)
      : Owned(Get<NDFGeneratorHandle>(NDFGeneratorCreate, seed, draw)) {}
  Generator(NDFGeneratorHandle parent, const char* name)
      : Owned(Get<NDFGeneratorHandle>(NDFGeneratorNamed, parent, name)) {}
};

// NULL stands for the default generator.
State StateOf(NDFGeneratorHandle generator);

// Gives the array that a call writes to its last parameter.
template <class Function, class... Arguments>
Array GetArray(Function function, const Arguments&... arguments) {
  return Array(Get<NDArrayHandle>(function, arguments...));
}

Array Empty(const Shape& shape, NDFDType dtype = NDF_FLOAT32, NDFDevice device = kCpu);
Array FromBytes(const Bytes& bytes, const Shape& shape, NDFDType dtype, NDFDevice device = kCpu);
Array FromValues(const Values& values, const Shape& shape, NDFDType dtype = NDF_FLOAT32,
                 NDFDevice device = kCpu);
Array Filled(double value, const Shape& shape, NDFDType dtype = NDF_FLOAT32,
             NDFDevice device = kCpu);

// 0, 1, 2 and so on, in row-major order.
Array Iota(const Shape& shape, NDFDType dtype = NDF_FLOAT32, NDFDevice device = kCpu);

template <class T>
Array FromVector(const std::vector<T>& elements, NDFDevice device = kCpu) {
  return FromBytes(BytesOf(elements), {std::ssize(elements)}, DTypeOf<T>(), device);
}

// These three give the elements in row-major order.
Bytes ToBytes(const Array& array);
Values ToValues(const Array& array);

template <class T>
std::vector<T> ToVector(const Array& array) {
  if (array.dtype() != DTypeOf<T>()) throw std::invalid_argument("the array has another dtype");
  return ElementsOf<T>(ToBytes(array));
}

// For GoogleTest's messages.
void PrintTo(const Array& array, std::ostream* out);
void PrintTo(const State& state, std::ostream* out);

}  // namespace ndforge::test

#endif  // NDFORGE_TESTS_ABI_SUPPORT_HANDLES_H_
