// How a thread finds its elements.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "backend/loop.h"
#include "base/inline.h"

namespace ndforge::cuda {

// A Loop's shape and strides, in a form small enough to be a kernel's parameter.
template <int kOperands>
class Layout {
 public:
  using Offsets = std::array<int64_t, kOperands>;

  // Takes the first `ndim` axes.
  Layout(const Loop& loop, int ndim) : ndim_(ndim) {
    for (int axis = 0; axis < ndim; ++axis) {
      shape_[axis] = loop.shape[axis];
      for (int k = 0; k < kOperands; ++k) strides_[axis][k] = loop.operands[k].strides[axis];
    }
  }

  NDF_INLINE Offsets OffsetsOf(int64_t index) const {
    Offsets offsets{};
    for (int axis = ndim_ - 1; axis >= 0; --axis) {
      const int64_t outer = axis == 0 ? 0 : Divide(index, shape_[axis]);
      for (int k = 0; k < kOperands; ++k)
        offsets[k] += (index - outer * shape_[axis]) * strides_[axis][k];
      index = outer;
    }
    return offsets;
  }

  // A GPU divides 32-bit numbers several times faster.
  NDF_INLINE static int64_t Divide(int64_t a, int64_t b) {
    if (((a | b) >> 32) == 0) return static_cast<uint32_t>(a) / static_cast<uint32_t>(b);
    return a / b;
  }

 private:
  int ndim_;
  std::array<int64_t, kMaxNdim> shape_{};
  std::array<Offsets, kMaxNdim> strides_{};
};

// Elements that move in one instruction.
template <class T, int kCount>
struct alignas(std::min<size_t>(sizeof(T) * kCount, 16)) Packet {
  std::array<T, kCount> elements;
};

template <class P>
bool IsAlignedFor(const std::byte* data) {
  return reinterpret_cast<uintptr_t>(data) % alignof(P) == 0;
}

// An input in device memory, or an immediate value that travels with the kernel.
template <class T>
struct Source {
  Source() = default;
  explicit Source(const Operand& operand) : data(operand.is_immediate ? nullptr : operand.data) {
    if (operand.is_immediate) std::memcpy(&value, operand.data, sizeof(T));
  }

  NDF_INLINE T At(int64_t offset) const {
    return data == nullptr ? value : *reinterpret_cast<const T*>(data + offset);
  }

  template <int kCount>
  NDF_INLINE Packet<T, kCount> PacketAt(int64_t index) const {
    if (data != nullptr) return reinterpret_cast<const Packet<T, kCount>*>(data)[index];
    Packet<T, kCount> packet;
    for (T& element : packet.elements) element = value;
    return packet;
  }

  const std::byte* data = nullptr;
  T value{};
};

}  // namespace ndforge::cuda
