// The kernel behind copies, conversions and elementwise formulas.
#pragma once

#include <array>
#include <utility>

#include "base/arithmetic.h"
#include "cuda/launch.h"
#include "cuda/layout.h"

namespace ndforge::cuda {

// Function maps kInputs elements of In to a std::array of kOutputs elements of Out.
template <class Function, class Out, int kOutputs, class In, int kInputs>
class Elementwise {
 public:
  static Status Run(Queue queue, const Function& function, const Loop& loop) {
    return Launch(queue, DivideUp(loop.size, kPerBlock), Elementwise(function, loop));
  }

  NDF_INLINE void operator()(int64_t block, int thread) const {
    constexpr auto kEachInput = std::make_index_sequence<kInputs>();
    const int64_t first = block * kPerBlock;
    if (first + kPerBlock <= packet_limit_)
      return RunPacket(block * kThreadsPerBlock + thread, kEachInput);
    const int64_t end = std::min(first + kPerBlock, size_);
    for (int64_t i = first + thread; i < end; i += kThreadsPerBlock) RunElement(i, kEachInput);
  }

 private:
  static constexpr int kPerThread = std::clamp<int>(16 / std::max(sizeof(In), sizeof(Out)), 2, 8);
  static constexpr int64_t kPerBlock = int64_t{kPerThread} * kThreadsPerBlock;

  Elementwise(const Function& function, const Loop& loop)
      : function_(function), size_(loop.size), layout_(loop, loop.ndim) {
    bool fits_packets = true;
    for (int k = 0; k < kOutputs; ++k) {
      outputs_[k] = loop.operands[k].data;
      fits_packets &= loop.IsContiguous(k) && IsAlignedFor<Packet<Out, kPerThread>>(outputs_[k]);
    }
    for (int k = 0; k < kInputs; ++k) {
      const Operand& input = loop.operands[kOutputs + k];
      inputs_[k] = Source<In>(input);
      fits_packets &= input.is_immediate || (loop.IsContiguous(kOutputs + k) &&
                                             IsAlignedFor<Packet<In, kPerThread>>(input.data));
    }
    packet_limit_ = fits_packets ? size_ : 0;
  }

  template <size_t... kInput>
  NDF_INLINE void RunPacket(int64_t index, std::index_sequence<kInput...> /*inputs*/) const {
    const std::array packets{inputs_[kInput].template PacketAt<kPerThread>(index)...};
    std::array<Packet<Out, kPerThread>, kOutputs> results;
    for (int i = 0; i < kPerThread; ++i) {
      const std::array<Out, kOutputs> result = function_(packets[kInput].elements[i]...);
      for (int k = 0; k < kOutputs; ++k) results[k].elements[i] = result[k];
    }
    for (int k = 0; k < kOutputs; ++k) {
      reinterpret_cast<Packet<Out, kPerThread>*>(outputs_[k])[index] = results[k];
    }
  }

  template <size_t... kInput>
  NDF_INLINE void RunElement(int64_t index, std::index_sequence<kInput...> /*inputs*/) const {
    const auto offsets = layout_.OffsetsOf(index);
    const std::array<Out, kOutputs> result =
        function_(inputs_[kInput].At(offsets[kOutputs + kInput])...);
    for (int k = 0; k < kOutputs; ++k)
      *reinterpret_cast<Out*>(outputs_[k] + offsets[k]) = result[k];
  }

  Function function_;
  int64_t size_;
  int64_t packet_limit_;  // Elements below this can move in packets.
  std::array<std::byte*, kOutputs> outputs_;
  std::array<Source<In>, kInputs> inputs_;
  Layout<kOutputs + kInputs> layout_;
};

}  // namespace ndforge::cuda
