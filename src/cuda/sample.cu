#include "base/arithmetic.h"
#include "cuda/kernels.h"
#include "cuda/launch.h"
#include "cuda/layout.h"
#include "cuda/philox.h"
#include "kernels/formulas.h"

namespace ndforge::cuda {
namespace {

// Two elements as the words that hold them. Keeping 16-bit pairs packed saves a GPU two
// instructions per pair, on top of rounding both in one.
template <class T, class V>
NDF_INLINE auto Pack(std::array<V, 2> pair) {
  if constexpr (kIsHalf<T>) {
    uint32_t both = 0;
#if __CUDA_ARCH__ >= 800
    if constexpr (std::is_same_v<T, BFloat16>) {
      asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(both) : "f"(pair[1]), "f"(pair[0]));
    } else {
      asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(both) : "f"(pair[1]), "f"(pair[0]));
    }
#else
    both = BitCast<uint32_t>(std::array{Convert<T>(pair[0]), Convert<T>(pair[1])});
#endif
    return both;
  } else {
    return pair;
  }
}

// The elements of one block, ready to store in one instruction.
template <class T, class S>
NDF_INLINE auto SamplesOf(const S& sampler, uint4 words) {
  if constexpr (kElementsPerBlock<T> == 2) {
    return Packet<T, 2>{
        sampler(uint64_t{words.y} << 32 | words.x, uint64_t{words.w} << 32 | words.z)};
  } else {
    const auto first = Pack<T>(sampler(words.x, words.y));
    return Packet<std::remove_const_t<decltype(first)>, 2>{
        {first, Pack<T>(sampler(words.z, words.w))}};
  }
}

// Whole, aligned blocks with no bounds to check, and one high half of the counter for all.
template <class S, class T>
struct DenseKernel {
  using Samples = decltype(SamplesOf<T>(S(), uint4()));

  // Enough to hide the latency of the rounds, and to share the work on keys.
  static constexpr int kPerThread = 8;
  static constexpr int64_t kPerBlock = int64_t{kPerThread} * kThreadsPerBlock;

  NDF_INLINE void operator()(int64_t block, int thread) const {
    const int64_t first = block * kPerBlock + thread;
    NDF_UNROLL
    for (int i = 0; i < kPerThread * kThreadsPerBlock; i += kThreadsPerBlock) {
      const uint32_t number = first_low + static_cast<uint32_t>(first) + i;
      out[first + i] = SamplesOf<T>(sampler, PhiloxBlock(stream, number, high));
    }
  }

  S sampler;
  Stream stream;
  uint32_t first_low;
  uint32_t high;
  Samples* out;
};

// Any layout. A thread takes one of the blocks that a row touches.
template <class S, class T>
struct RowsKernel {
  NDF_INLINE void operator()(int64_t block, int thread) const {
    const int64_t task = block * kThreadsPerBlock + thread;
    const int64_t row = Layout<2>::Divide(task, blocks_per_row);
    if (row >= rows) return;
    const auto offsets = layout.OffsetsOf(row);
    const int64_t row_start = first_index + offsets[SampleTask::kIndex];
    const int64_t number = row_start / kElementsPerBlock<T> + (task - row * blocks_per_row);
    const auto samples = BitCast<std::array<T, kElementsPerBlock<T>>>(SamplesOf<T>(
        sampler,
        PhiloxBlock(stream, static_cast<uint32_t>(number), static_cast<uint32_t>(number >> 32))));
    for (int i = 0; i < kElementsPerBlock<T>; ++i) {
      const int64_t col = number * kElementsPerBlock<T> + i - row_start;
      if (col < 0 || col >= cols) continue;
      *reinterpret_cast<T*>(out + offsets[SampleTask::kOutput] + col * col_stride) = samples[i];
    }
  }

  S sampler;
  Stream stream;
  int64_t first_index;
  int64_t rows;
  int64_t cols;
  int64_t blocks_per_row;
  int64_t col_stride;
  std::byte* out;
  Layout<2> layout;
};

template <class S, class T>
Status RunSampler(Queue queue, const SampleTask& task) {
  using Dense = DenseKernel<S, T>;
  constexpr int64_t kPerPhilox = kElementsPerBlock<T>;
  const Loop& loop = task.loop;
  const Operand& out = loop.operands[SampleTask::kOutput];
  const S sampler = task.sampler.As<S>();
  const int64_t row_length = loop.shape[loop.ndim - 1];

  int64_t done = 0;
  if (loop.IsContiguous(SampleTask::kOutput) && task.first_index % kPerPhilox == 0 &&
      IsAlignedFor<typename Dense::Samples>(out.data)) {
    for (;;) {
      const int64_t number = (task.first_index + done) / kPerPhilox;
      const int64_t before_carry = (int64_t{1} << 32) - static_cast<uint32_t>(number);
      const int64_t blocks =
          std::min((loop.size - done) / kPerPhilox, before_carry) / Dense::kPerBlock;
      if (blocks == 0) break;
      NDF_CUDA_TRY(Launch(
          queue, blocks,
          Dense{.sampler = sampler,
                .stream = task.stream,
                .first_low = static_cast<uint32_t>(number),
                .high = static_cast<uint32_t>(number >> 32),
                .out = reinterpret_cast<typename Dense::Samples*>(out.data + done * sizeof(T))}));
      done += blocks * Dense::kPerBlock * kPerPhilox;
    }
    if (done == loop.size) return {};
  }

  const RowsKernel<S, T> kernel{
      .sampler = sampler,
      .stream = task.stream,
      .first_index = task.first_index + done,
      .rows = loop.size / row_length,
      .cols = row_length - done,
      // A row may start at the last element of a block.
      .blocks_per_row = DivideUp(row_length - done + kPerPhilox - 1, kPerPhilox),
      .col_stride = out.strides[loop.ndim - 1],
      .out = out.data + done * sizeof(T),
      .layout = {loop, loop.ndim - 1},
  };
  return Launch(queue, DivideUp(kernel.rows * kernel.blocks_per_row, kThreadsPerBlock), kernel);
}

}  // namespace

Status Sample(Queue queue, const SampleTask& task) noexcept {
  return scalar::Samplers::Visit(task.sampler.index(), [&]<class S>() {
    return VisitDType(task.loop.operands[SampleTask::kOutput].dtype, [&]<class T>() -> Status {
      if constexpr (S::kTypes.Has(kDTypeOf<T>)) {
        return RunSampler<S, T>(queue, task);
      } else {
        return {.kind = NDF_INTERNAL_ERROR, .message = "the sampler has no kernel for this dtype"};
      }
    });
  });
}

}  // namespace ndforge::cuda
