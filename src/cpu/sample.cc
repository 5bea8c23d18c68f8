// The driver of samplers. It makes a batch of words that stays in the first-level cache, then turns
// the batch into samples: two short loops that each fit in the registers, unlike one fused loop.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/sample.cc"
#include <hwy/foreach_target.h>

#include <algorithm>
#include <cstring>

#include "base/arithmetic.h"
#include "cpu/dispatch.h"
#include "cpu/kernels.h"
#include "cpu/simd_lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ndforge::cpu::HWY_NAMESPACE {
namespace {

#include "kernels/philox-inl.h"
#include "kernels/sampling-inl.h"

// A step is one block per 64-bit lane. Its words fill two vectors: the first word of each pair, and
// the second.
constexpr int64_t kBlocksPerStep = kLanes<uint64_t>;
constexpr int kGroups = 6;
constexpr int64_t kBatchSteps = 3 * 2048 / (2 * kVectorBytes);

template <class Word>
using StepWords = std::array<Vec<Word>, 2>;

template <class Word, size_t kSteps>
NDF_INLINE void MakeSteps(const PhiloxKeys& keys, uint64_t draw, uint64_t high_half,
                          Vec<uint64_t>& blocks, StepWords<Word>* steps) {
  // Three of the four counter words are the same for every block, so the compiler lifts part of the
  // first two rounds out of the caller's loop.
  std::array<std::array<Vec<uint64_t>, 4>, kSteps> counters;
  NDF_UNROLL
  for (auto& counter : counters) {
    counter = {blocks, Like(blocks, high_half), Like(blocks, draw), Like(blocks, draw >> 32)};
    blocks += Like(blocks, kBlocksPerStep);
  }
  Philox(counters, keys);
  NDF_UNROLL
  for (const auto& c : counters) {
    const auto join = [&](int low, int high) NDF_INLINE_LAMBDA {
      return As<Word>(
          hn::InterleaveEven(Tag<uint32_t>(), As<uint32_t>(c[low]), As<uint32_t>(c[high])));
    };
    *steps++ =
        sizeof(Word) == 4 ? std::array{join(0, 2), join(1, 3)} : std::array{join(0, 1), join(2, 3)};
  }
}

// The blocks that the caller uses must not cross a multiple of 2^32.
template <class Word>
HWY_NOINLINE void MakeWords(Stream stream, uint64_t first_block, int64_t count,
                            StepWords<Word>* steps) {
  const PhiloxKeys keys(stream.seed);
  auto blocks = hn::Iota(Tag<uint64_t>(), first_block);
  int64_t i = 0;
  for (; i + kGroups <= count; i += kGroups) {
    MakeSteps<Word, kGroups>(keys, stream.draw, first_block >> 32, blocks, steps + i);
  }
  for (; i < count; ++i)
    MakeSteps<Word, 1>(keys, stream.draw, first_block >> 32, blocks, steps + i);
}

// Stores first[0], second[0], first[1], ...
template <class T, class V>
NDF_INLINE void StorePairs(V first, V second, T* to) {
  if constexpr (std::is_same_v<T, BFloat16>) {
    // Samples are never NaN.
    const auto low = As<uint16_t>(hn::ShiftRight<16>(RoundToUpperHalf(first)));
    const auto high = As<uint16_t>(RoundToUpperHalf(second));
    hn::StoreU(hn::OddEven(high, low), Tag<uint16_t>(), reinterpret_cast<uint16_t*>(to));
  } else {
    constexpr hn::DFromV<V> kTag;
    StoreLanes(hn::InterleaveWholeLower(kTag, first, second), to);
    StoreLanes(hn::InterleaveWholeUpper(kTag, first, second), to + hn::MaxLanes(kTag));
  }
}

template <class S, class T, class Word>
HWY_NOINLINE void Transform(const Formula& erased, const StepWords<Word>* steps, int64_t count,
                            T* to) {
  const S sampler = erased.As<S>();
#pragma GCC unroll 4
  for (int64_t i = 0; i < count; ++i) {
    const auto [first, second] = sampler(steps[i][0], steps[i][1]);
    StorePairs(first, second, to + i * 2 * kLanes<Word>);
  }
}

// Writes the stream's elements from `index` on to contiguous memory.
template <class S, class T>
void SampleRun(const SampleTask& task, int64_t index, int64_t count, std::byte* out) {
  using Word = WordOf<ComputeTypeOf<T>>;
  constexpr int64_t kPerBlock = kElementsPerBlock<T>;
  constexpr int64_t kPerStep = kPerBlock * kBlocksPerStep;
  constexpr int64_t kPerCarry = kPerBlock << 32;
  std::array<StepWords<Word>, kBatchSteps> words;
  alignas(64) std::array<T, kPerStep> partial;
  for (T* to = reinterpret_cast<T*>(out); count > 0;) {
    // A run that starts inside a block takes one step to get in line.
    const int64_t skip = index % kPerBlock;
    const int64_t room = skip > 0 ? kPerStep - skip : kBatchSteps * kPerStep;
    const int64_t batch = std::min({count, room, kPerCarry - index % kPerCarry});
    const int64_t whole = batch / kPerStep;
    MakeWords<Word>(task.stream, index / kPerBlock, DivideUp(batch, kPerStep), words.data());
    if (whole > 0) Transform<S, T, Word>(task.sampler, words.data(), whole, to);
    if (const int64_t rest = batch % kPerStep; rest > 0) {
      Transform<S, T, Word>(task.sampler, words.data() + whole, 1, partial.data());
      std::memcpy(to + whole * kPerStep, partial.data() + skip, rest * sizeof(T));
    }
    to += batch;
    index += batch;
    count -= batch;
  }
}

using SampleKernel = void (*)(const SampleTask& task, int64_t index, int64_t count, std::byte* out);

constexpr auto kKernels = Samplers::Table([]<class S>() {
  return ElementTypes::Table([]<class T>() -> SampleKernel {
    if constexpr (S::kTypes.Has(kDTypeOf<T>)) return SampleRun<S, T>;
    return nullptr;
  });
});

auto FindKernel(int sampler, DType dtype) { return kKernels[sampler][static_cast<int>(dtype)]; }

}  // namespace
}  // namespace ndforge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ndforge::cpu {

void Sample(const SampleTask& task) noexcept {
  constexpr int64_t kGrain = 6144;  // A whole number of batches.
  const Loop& loop = task.loop;
  const Operand& out = loop.operands[SampleTask::kOutput];
  const auto kernel = NDF_DISPATCH(FindKernel)(task.sampler.index(), out.dtype);
  if (loop.IsContiguous(SampleTask::kOutput)) {
    return ParallelFor(loop.size, kGrain, [&](int64_t begin, int64_t end) {
      kernel(task, task.first_index + begin, end - begin, out.data + begin * out.strides[0]);
    });
  }
  const Tiling tiling(loop);
  const int64_t row_length = tiling.row_stride(SampleTask::kIndex);
  tiling.InParallel(kGrain, [&](int64_t begin, int64_t end) {
    TileBuffer buffer;
    for (int64_t i = begin; i < end; ++i) {
      const Tile tile = tiling[i];
      const int64_t index = task.first_index + tile.offsets[SampleTask::kIndex];
      const Plane samples = Plane::Packed(buffer.bytes.data(), out.dtype, tile.cols);
      if (row_length == tile.cols) {
        kernel(task, index, tile.rows * tile.cols, samples.data);
      } else {
        for (int64_t row = 0; row < tile.rows; ++row) {
          kernel(task, index + row * row_length, tile.cols, samples.Row(row));
        }
      }
      CopyTile(tiling.PlaneOf(tile, SampleTask::kOutput), samples, tile.rows, tile.cols);
    }
  });
}

}  // namespace ndforge::cpu
#endif
