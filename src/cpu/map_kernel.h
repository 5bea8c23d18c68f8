#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "backend/backend.h"

namespace ndforge::cpu {

struct Pointers {
  std::array<std::byte*, kMaxOperands> at;
  // Bit k says that operand k is one vector, which stands for every position.
  uint32_t repeated;
};

// One formula for one dtype and instruction set. It is a single loop over whole vectors of
// contiguous elements; layouts, other dtypes, tails and threads are the driver's job.
struct MapKernel {
  void (*run)(const MapTask& task, const Pointers& operands, int64_t count);
  int64_t lanes;  // A power of two that divides `count`.
  bool is_costly;
};

// By formula, then by dtype, for the instruction set in use.
using MapFamily = std::span<const std::array<MapKernel, kNumDTypes>>;

MapFamily ArithmeticKernels() noexcept;
MapFamily LogicKernels() noexcept;
MapFamily TranscendentalKernels() noexcept;
MapFamily SpecialKernels() noexcept;
MapFamily SamplingKernels() noexcept;

}  // namespace ndforge::cpu
