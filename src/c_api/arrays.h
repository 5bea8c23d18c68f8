// What the entry points for arrays share with their twins in libmxnet.so.
#pragma once

#include <array>
#include <functional>
#include <utility>

#include "c_api/guard.h"
#include "io/checkpoint.h"
#include "mxnet/views.h"
#include "registry/handles.h"

namespace ndforge {

template <class MakeView>
int CreateView(NDArrayHandle array, NDArrayHandle* out, const MakeView& make) {
  return Guard([&] {
    NDArrayHandle& result = ClearOutput(out);
    result = ToHandle(make(ArrayOf(array, "array")));
  });
}

// The result is scratch.
template <class Integer>
const Integer* ShapeAs(const Dims& shape) {
  thread_local std::array<Integer, kMaxNdim> scratch;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (!std::in_range<Integer>(shape[axis])) {
      Fail(NDF_UNSUPPORTED, "shape {} does not fit in 32 bits; use NDFArrayGetInfo", shape);
    }
    scratch[axis] = static_cast<Integer>(shape[axis]);
  }
  return scratch.data();
}

// MXNDArrayLoad(), from what `open` gives.
int LoadAll(const std::function<Checkpoint()>& open, mx_uint* count, NDArrayHandle** arrays,
            mx_uint* num_names, const char*** names);

}  // namespace ndforge
