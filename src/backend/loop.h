#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "base/dims.h"
#include "base/dtype.h"

namespace ndforge {

inline constexpr int kMaxOperands = 8;

struct Operand {
  std::byte* data;
  DType dtype;
  // One value in host memory, whatever the device. Its strides are zero.
  bool is_immediate;
  std::array<int64_t, kMaxNdim> strides;  // In bytes.
};

// A visit to every index of a shape, in any order. Its axes are sorted by the first operand's
// strides and merged where every operand allows, so contiguous work has one axis. There is at least
// one axis and one element.
struct Loop {
  int ndim;
  int num_operands;
  int64_t size;
  std::array<int64_t, kMaxNdim> shape;
  std::array<Operand, kMaxOperands> operands;

  // Whether this operand's elements follow one another in the order of the loop.
  bool IsContiguous(int operand) const {
    return ndim == 1 &&
           (size == 1 || operands[operand].strides[0] == ItemSize(operands[operand].dtype));
  }
};

}  // namespace ndforge
