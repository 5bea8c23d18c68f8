#pragma once

#include <cstddef>
#include <cstdint>

#include "base/dtype.h"
#include "base/inline.h"

namespace ndforge {

// Writes start + i * step, converted to `dtype`, to element i of an array with one axis.
struct SequenceTask {
  enum class Terms : uint8_t { kIntegers, kReals, kFlooredReals };

  // Integers wrap, so these serve signed types too.
  NDF_INLINE uint64_t IntegerAt(int64_t i) const { return integer_start + i * integer_step; }
  NDF_INLINE double RealAt(double i) const { return start + i * step; }

  Terms terms = Terms::kIntegers;
  uint64_t integer_start = 0;
  uint64_t integer_step = 0;
  double start = 0;
  double step = 0;

  std::byte* data = nullptr;
  DType dtype{};
  int64_t size = 0;
  int64_t stride = 0;  // In bytes.
};

}  // namespace ndforge
