// Stands for another framework, which lends a tensor through DLPack.
#ifndef NDFORGE_TESTS_ABI_SUPPORT_DLPACK_PRODUCER_H_
#define NDFORGE_TESTS_ABI_SUPPORT_DLPACK_PRODUCER_H_

#include <dlpack/dlpack.h>

#include <type_traits>
#include <utility>
#include <vector>

#include "support/handles.h"

namespace ndforge::test {

// Describes `elements` as a float32 tensor on the CPU. It must outlive every array made from it.
template <class Managed = DLManagedTensorVersioned>
struct Producer {
  static constexpr bool kVersioned = std::is_same_v<Managed, DLManagedTensorVersioned>;

  Producer(std::vector<float> values, Shape sizes, Shape steps = {})
      : elements(std::move(values)), shape(std::move(sizes)), strides(std::move(steps)) {
    if constexpr (kVersioned) managed.version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
    managed.dl_tensor = {.data = elements.data(),
                         .device = {kDLCPU, 0},
                         .ndim = static_cast<int32_t>(shape.size()),
                         .dtype = {kDLFloat, 32, 1},
                         .shape = shape.data(),
                         .strides = strides.empty() ? nullptr : strides.data(),
                         .byte_offset = 0};
    managed.manager_ctx = this;
    managed.deleter = [](Managed* self) { ++static_cast<Producer*>(self->manager_ctx)->deletions; };
  }
  Producer(const Producer&) = delete;
  Producer& operator=(const Producer&) = delete;

  int TryImport(NDArrayHandle* out) {
    if constexpr (kVersioned) {
      return NDFArrayFromDLPack(&managed, out);
    } else {
      return MXNDArrayFromDLPack(&managed, out);
    }
  }

  Array Import() {
    return GetArray([this](NDArrayHandle* out) { return TryImport(out); });
  }

  std::vector<float> elements;
  Shape shape;
  Shape strides;
  Managed managed{};  // NOLINT(bugprone-invalid-enum-default-initialization): set above
  int deletions = 0;
};

}  // namespace ndforge::test

#endif  // NDFORGE_TESTS_ABI_SUPPORT_DLPACK_PRODUCER_H_
