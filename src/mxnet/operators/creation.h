#pragma once

#include "mxnet/adapter.h"

namespace ndforge::mxnet {

// An operator that makes an array. What is left out comes from the caller's `out`.
struct Creation : Adapter {
  std::optional<Dims> shape;
  std::optional<Device> ctx;
  std::optional<DType> dtype;

 protected:
  DType ResultDType(const Output& out, DType fallback = DType::kFloat32) const {
    return dtype.value_or(out.given() != nullptr ? out.given()->dtype() : fallback);
  }

  Device ResultDevice(const Output& out) const {
    return out.given() != nullptr ? out.given()->device() : ctx.value_or(Device());
  }

  // Without NumPy's shapes, () says nothing.
  Dims ResultShape(const Output& out) const {
    if (shape && (!shape->empty() || modes.has_numpy_shapes())) return *shape;
    if (out.given() != nullptr) return out.given()->shape();
    return modes.has_numpy_shapes() ? Dims() : Dims{1};
  }

  // Checks the caller's array, or allocates one.
  const Array& Prepare(Output& out, DType fallback = DType::kFloat32) const {
    return out.Prepare(ResultShape(out), ResultDType(out, fallback), ResultDevice(out));
  }
};

template <class T>
void ContextAndDType(OpBuilder<T>& op) {
  op.Optional("ctx", &T::ctx, "The device, such as cpu(0) or gpu(1).")
      .Optional("dtype", &T::dtype, "The result's dtype.");
}

template <class T>
void ShapeContextAndDType(OpBuilder<T>& op) {
  op.Optional("shape", &T::shape, "The result's shape.").With(ContextAndDType);
}

}  // namespace ndforge::mxnet
