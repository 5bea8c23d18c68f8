#include "launch/loop_builder.h"

#include <algorithm>
#include <cstdlib>
#include <span>
#include <utility>

#include "base/long_call.h"

namespace ndforge {

Operand& LoopBuilder::Next(std::byte* data, DType dtype, bool is_immediate) {
  Operand& operand = loop_.operands[loop_.num_operands++];
  operand.data = data;
  operand.dtype = dtype;
  operand.is_immediate = is_immediate;
  return operand;
}

void LoopBuilder::Unflatten() {
  if (!std::exchange(is_flat_, false)) return;
  for (Operand& operand : std::span(loop_.operands.data(), loop_.num_operands)) {
    int64_t stride = operand.strides[0];
    for (int axis = shape_.size() - 1; axis >= 0; --axis) {
      operand.strides[axis] = stride;
      stride *= shape_[axis];
    }
  }
}

void LoopBuilder::Add(const Array& array) {
  if (is_flat_ && array.is_contiguous() && (array.size() == loop_.size || array.size() == 1)) {
    Next(array.data(), array.dtype(), false).strides[0] =
        array.size() == 1 ? 0 : ItemSize(array.dtype());
    return;
  }
  Unflatten();
  auto& strides = Next(array.data(), array.dtype(), false).strides;
  const int extra = shape_.size() - array.ndim();
  for (int axis = 0; axis < shape_.size(); ++axis) {
    const bool is_stretched = axis < extra || array.shape()[axis - extra] == 1;
    strides[axis] = is_stretched ? 0 : array.strides()[axis - extra] * ItemSize(array.dtype());
  }
}

void LoopBuilder::Add(const Element& immediate) {
  Operand& operand = Next(const_cast<std::byte*>(immediate.bytes.data()), immediate.dtype, true);
  std::fill_n(operand.strides.begin(), is_flat_ ? 1 : shape_.size(), 0);
}

void LoopBuilder::Add(std::byte* data, DType dtype, const Dims& strides) {
  Unflatten();
  std::ranges::copy(strides, Next(data, dtype, false).strides.begin());
}

void LoopBuilder::AddCounter(const Dims& strides) { Add(nullptr, DType::kUInt8, strides); }

void LoopBuilder::Finish() {
  AnnounceWork(loop_.size);
  if (is_flat_) {
    loop_.ndim = 1;
    loop_.shape[0] = loop_.size;
    return;
  }
  const std::span operands(loop_.operands.data(), loop_.num_operands);
  auto& shape = loop_.shape;

  // An insertion sort that skips axes of size one. Most loops are in order already.
  int ndim = 0;
  for (int axis = 0; axis < shape_.size(); ++axis) {
    if (shape_[axis] == 1) continue;
    int at = ndim++;
    shape[at] = shape_[axis];
    for (Operand& operand : operands) operand.strides[at] = operand.strides[axis];
    const auto& leading = operands[0].strides;
    for (; at > 0 && std::abs(leading[at - 1]) < std::abs(leading[at]); --at) {
      std::swap(shape[at - 1], shape[at]);
      for (Operand& operand : operands) std::swap(operand.strides[at - 1], operand.strides[at]);
    }
  }
  if (ndim == 0) {
    shape[0] = 1;
    for (Operand& operand : operands) operand.strides[0] = 0;
  }

  int last = 0;
  for (int axis = 1; axis < ndim; ++axis) {
    const bool merges = std::ranges::all_of(operands, [&](const Operand& operand) {
      return operand.strides[last] == operand.strides[axis] * shape[axis];
    });
    const int64_t size = merges ? shape[last] * shape[axis] : shape[axis];
    last += merges ? 0 : 1;
    shape[last] = size;
    for (Operand& operand : operands) operand.strides[last] = operand.strides[axis];
  }
  loop_.ndim = last + 1;
}

}  // namespace ndforge
