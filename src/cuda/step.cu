// Optimizer steps and gradient norms. One launch serves many tensors, whose addresses travel as the
// kernel's parameters, so nothing is copied to the device and the host never waits.

#include "backend/step.h"

#include "cuda/any_dtype.h"
#include "cuda/kernels.h"
#include "cuda/launch.h"
#include "cuda/runs.h"
#include "kernels/step_formulas.h"

namespace ndforge::cuda {
namespace {

// Gives each block to the Body of the tensor that owns it.
template <class Tensor, class Body>
class ManyTensors {
 public:
  static Status Run(Queue queue, std::span<const Tensor> tensors, const Body& body) {
    ManyTensors kernel(body);
    for (size_t first = 0; first < tensors.size(); first += kCapacity) {
      kernel.count_ = static_cast<int>(std::min<size_t>(kCapacity, tensors.size() - first));
      int64_t blocks = 0;
      for (int i = 0; i < kernel.count_; ++i) {
        Tensor& tensor = kernel.tensors_[i] = tensors[first + i];
        tensor.start = blocks;
        blocks += Body::BlocksFor(tensor.size);
      }
      NDF_CUDA_TRY(Launch(queue, blocks, kernel));
    }
    return {};
  }

  NDF_INLINE void operator()(int64_t block, int thread) const {
    int owner = 0;
    for (int past = count_; past - owner > 1;) {
      const int middle = (owner + past) / 2;
      (tensors_[middle].start <= block ? owner : past) = middle;
    }
    body_(tensors_[owner], block - tensors_[owner].start, thread);
  }

 private:
  // Parameters past 4 KiB make a launch slower.
  static constexpr int kCapacity = (4096 - 32 - sizeof(Body)) / sizeof(Tensor);

  explicit ManyTensors(const Body& body) : body_(body) {}

  Body body_;
  int count_ = 0;
  std::array<Tensor, kCapacity> tensors_{};  // Here, `start` counts blocks.
};

template <class F, class T>
struct StepBlock {
  using A = ComputeTypeOf<T>;
  static constexpr int kPerPacket = 16 / sizeof(A);
  static constexpr int64_t kPerRound = int64_t{kPerPacket} * kThreadsPerBlock;
  static constexpr int64_t kPerBlock = 4 * kPerRound;

  static int64_t BlocksFor(int64_t size) { return DivideUp(size, kPerBlock); }

  NDF_INLINE void operator()(const StepTensor& tensor, int64_t block, int thread) const {
    const A factor = filter.Factor<A>();
    const int64_t first = block * kPerBlock;
    const int64_t end = std::min(first + kPerBlock, tensor.size);
    const int64_t packets_end = FitsPackets(tensor) ? end - end % kPerPacket : first;
    for (int64_t i = first + int64_t{thread} * kPerPacket; i < packets_end; i += kPerRound) {
      StepAt<kPerPacket>(tensor, i, factor);
    }
    for (int64_t i = packets_end + thread; i < end; i += kThreadsPerBlock) {
      StepAt<1>(tensor, i, factor);
    }
  }

  NDF_INLINE static bool FitsPackets(const StepTensor& tensor) {
    const auto address = [](const std::byte* data) { return reinterpret_cast<uintptr_t>(data); };
    uintptr_t wide = address(tensor.master);
    for (int k = 0; k < F::kStates; ++k) wide |= address(tensor.states[k]);
    return wide % (kPerPacket * sizeof(A)) == 0 &&
           (address(tensor.weight) | address(tensor.grad)) % (kPerPacket * sizeof(T)) == 0;
  }

  template <int kCount>
  NDF_INLINE void StepAt(const StepTensor& tensor, int64_t index, A factor) const {
    using Narrow = Packet<T, kCount>;
    using Wide = Packet<A, kCount>;
    const auto wide_at = [&](std::byte* data) -> Wide& {
      return *reinterpret_cast<Wide*>(data + index * sizeof(A));
    };
    auto& stored = *reinterpret_cast<Narrow*>(tensor.weight + index * sizeof(T));
    Narrow weights = stored;
    const Narrow grads = *reinterpret_cast<const Narrow*>(tensor.grad + index * sizeof(T));
    [[maybe_unused]] Wide masters;
    if constexpr (kIsHalf<T>) masters = wide_at(tensor.master);
    std::array<Wide, kMaxStates> states;
    for (int k = 0; k < F::kStates; ++k) states[k] = wide_at(tensor.states[k]);

    for (int i = 0; i < kCount; ++i) {
      A weight = Convert<A>(weights.elements[i]);
      if constexpr (kIsHalf<T>) {
        const A master = masters.elements[i];
        weight = trusts_master
                     ? master
                     : scalar::CurrentWeight(master, Convert<A>(Convert<T>(master)), weight);
      }
      scalar::States<A, F::kStates> state;
      for (int k = 0; k < F::kStates; ++k) state[k] = states[k].elements[i];
      formula(weight, scalar::Filtered(filter, factor, Convert<A>(grads.elements[i]), weight),
              state);
      for (int k = 0; k < F::kStates; ++k) states[k].elements[i] = state[k];
      masters.elements[i] = weight;
      weights.elements[i] = Convert<T>(weight);
    }

    for (int k = 0; k < F::kStates; ++k) wide_at(tensor.states[k]) = states[k];
    if constexpr (kIsHalf<T>) wide_at(tensor.master) = masters;
    stored = weights;
  }

  F formula;
  GradientFilter filter;
  bool trusts_master;
};

// A thread measures one part.
template <class T>
struct NormBlock {
  static int64_t BlocksFor(int64_t size) {
    return DivideUp(NormParts::CountFor(size), kThreadsPerBlock);
  }

  NDF_INLINE void operator()(const NormTensor& tensor, int64_t block, int thread) const {
    const int64_t parts = NormParts::CountFor(tensor.size);
    const int64_t part = block * kThreadsPerBlock + thread;
    if (part >= parts) return;
    const int64_t chunk_start = part / NormParts::kLanes * NormParts::kChunk;
    const int64_t end = std::min(chunk_start + NormParts::kChunk, tensor.size);
    const int64_t stride = parts == 1 ? 1 : NormParts::kLanes;
    const auto* values = reinterpret_cast<const T*>(tensor.data);

    constexpr int kInFlight = 16;  // Loads. Past the end they are zeros, which change no sum.
    double sum = 0;
    const int64_t first = chunk_start + part % NormParts::kLanes;
    for (int64_t i = first; i < end; i += kInFlight * stride) {
      std::array<T, kInFlight> batch;
      for (int k = 0; k < kInFlight; ++k) {
        batch[k] = i + k * stride < end ? values[i + k * stride] : T();
      }
      for (int k = 0; k < kInFlight; ++k) {
        const auto x = Convert<double>(batch[k]);
        sum += x * x;
      }
    }
    tensor.parts[part] = tensor.scale * NormParts::NormOf(sum, values, first, end, stride);
  }
};

}  // namespace

Status Step(Queue queue, const StepTask& task) noexcept {
  return scalar::StepFormulas::Visit(task.formula.index(), [&]<class F>() {
    return VisitFloatType(task.dtype, [&]<class T>() {
      const StepBlock<F, T> body{task.formula.As<F>(), task.filter, task.trusts_master};
      return ManyTensors<StepTensor, StepBlock<F, T>>::Run(queue, task.tensors, body);
    });
  });
}

Status Norm(Queue queue, const NormTask& task) noexcept {
  return VisitFloatType(task.dtype, [&]<class T>() {
    return ManyTensors<NormTensor, NormBlock<T>>::Run(queue, task.tensors, {});
  });
}

}  // namespace ndforge::cuda
