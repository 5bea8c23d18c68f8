#pragma once

#include <optional>

#include "registry/registry.h"

namespace ndforge {

inline const Dims kScalarShape;

// The arguments of an op that makes an array. What is left out comes from the caller's `out`.
struct NewArray : Call {
  std::optional<Dims> shape;
  std::optional<DType> dtype;
  std::optional<Device> device;
  bool requires_grad = false;

  void Differentiate(Tape& /*tape*/) const override {}
  LeafMode leaf_mode() const override { return requires_grad ? LeafMode::kYes : LeafMode::kNo; }

  // With neither a shape nor an out, the result is 0-d.
  const Dims& ResultShape(const Output& out) const {
    if (shape) return *shape;
    return out.given() != nullptr ? out.given()->shape() : kScalarShape;
  }

  DType ResultDType(const Output& out, DType fallback = DType::kFloat32) const {
    const DType result = dtype.value_or(out.given() != nullptr ? out.given()->dtype() : fallback);
    if (leaf_mode() == LeafMode::kYes) RequireDifferentiable(result);
    return result;
  }

  Device ResultDevice(const Output& out, Device fallback = {}) const {
    return device.value_or(out.given() != nullptr ? out.given()->device() : fallback);
  }
};

template <class T>
void MayRequireGrad(OpBuilder<T>& op) {
  op.Optional("requires_grad", &T::requires_grad, "Whether the result is a leaf with a gradient.");
}

template <class T>
void DTypeAndDevice(OpBuilder<T>& op) {
  op.Optional("dtype", &T::dtype, "The result's dtype. By default that of `out`, or else float32.")
      .Optional("device", &T::device,
                "Where the result lives. By default with `out`, or on the CPU.");
}

template <class T>
void ShapeDTypeAndDevice(OpBuilder<T>& op) {
  op.Optional("shape", &T::shape, "The result's shape. By default that of `out`.")
      .With(DTypeAndDevice);
}

}  // namespace ndforge
