#pragma once

#include <cstddef>
#include <cstdint>

#include "backend/backend.h"

namespace ndforge::cpu {

// A batch of words stays in the first-level cache between being made and being transformed. Two
// short loops each fit in the registers, where one fused loop would not.
inline constexpr int64_t kBatchBlocks = 384;
inline constexpr int64_t kBatchBytes = kBatchBlocks * sizeof(Block);

// One sampler for one dtype and instruction set. It works in steps of whole vectors.
struct SampleKernel {
  int64_t blocks_per_step;  // A power of two.
  int sets;

  // The words of consecutive blocks, which must not cross a multiple of 2^32.
  void (*make_run)(Stream stream, uint64_t first_block, int64_t steps, std::byte* words);
  // The words of blocks[i] + offset.
  void (*make_listed)(Stream stream, const uint64_t* blocks, uint64_t offset, int64_t steps,
                      std::byte* words);
  // Lists `per_row` blocks from element `first + row * row_step` of each row, and may write a step
  // more.
  void (*list_rows)(int64_t first, int64_t row_step, int log2_per_block, int64_t rows,
                    int64_t per_row, uint64_t* blocks);
  // Each set of words is a batch after the last. Returns whether it rejected any element.
  bool (*transform)(const SampleTask& task, const std::byte* words, int64_t steps, std::byte* out);
};

const SampleKernel& FindSampleKernel(const SampleTask& task) noexcept;

}  // namespace ndforge::cpu
