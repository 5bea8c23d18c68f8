#pragma once

#include "backend/loop.h"
#include "core/array.h"
#include "core/scalar.h"

namespace ndforge {

// Describes work over `shape`, which is not empty, as a Loop. What is added must outlive the loop.
class LoopBuilder {
 public:
  LoopBuilder(Loop& loop, const Dims& shape, int64_t size) : loop_(loop), shape_(shape) {
    loop.num_operands = 0;
    loop.size = size;
  }

  // The array must broadcast to the shape.
  void Add(const Array& array);
  void Add(const Element& immediate);
  // Memory with these strides, in bytes, along the shape.
  void Add(std::byte* data, DType dtype, const Dims& strides);
  // An operand with no memory, whose offsets are counted with these strides.
  void AddCounter(const Dims& strides);

  // Sorts and merges the axes, and announces the loop if it is long.
  void Finish();

 private:
  Operand& Next(std::byte* data, DType dtype, bool is_immediate);
  // Gives the operands so far a stride for each axis.
  void Unflatten();

  Loop& loop_;
  const Dims& shape_;
  // While every operand is row-major or one value, each has only the stride of the merged axis.
  bool is_flat_ = true;
};

}  // namespace ndforge
