// A thread reduces one part of one line. Parts are interleaved, so that neighbouring threads read
// neighbouring elements; the runtime merges the parts with further launches.

#include "base/arithmetic.h"
#include "cuda/any_dtype.h"
#include "cuda/kernels.h"
#include "cuda/launch.h"
#include "cuda/layout.h"
#include "kernels/formulas.h"

namespace ndforge::cuda {
namespace {

template <class R, class A>
class ReduceKernel {
 public:
  explicit ReduceKernel(const ReduceTask& task)
      : lines_(task.loop.size),
        length_(task.length),
        stride_(task.stride),
        parts_(task.parts),
        part_stride_(task.part_stride),
        is_dense_(task.is_dense),
        input_dtype_(task.loop.operands[ReduceTask::kInput].dtype),
        input_(task.loop.operands[ReduceTask::kInput].data),
        output_(task.loop.operands[ReduceTask::kOutput].data),
        center_(task.loop.operands[ReduceTask::kCenter]),
        output_positions_(task.output_positions),
        input_positions_(task.input_positions),
        layout_(task.loop, task.loop.ndim) {}

  NDF_INLINE void operator()(int64_t block, int thread) const {
    const int64_t task = block * kThreadsPerBlock + thread;
    if (task >= lines_ * parts_) return;
    const int64_t slow = Layout<3>::Divide(task, is_dense_ ? parts_ : lines_);
    const int64_t fast = task - slow * (is_dense_ ? parts_ : lines_);
    const int64_t part = is_dense_ ? fast : slow;
    const auto offsets = layout_.OffsetsOf(is_dense_ ? slow : fast);
    const int64_t in = offsets[ReduceTask::kInput];
    const int64_t out = offsets[ReduceTask::kOutput] + part * part_stride_;

    WithType(RealElementTypes(), input_dtype_, [&]<class T>(T /*model*/) {
      if constexpr (requires { R::kCanLocate; }) {
        // Extremes are found in the input's own type, but for the few that formulas do not see.
        if constexpr (std::is_same_v<ComputeTypeOf<T>, A>) {
          return output_positions_ != nullptr ? Locate<T>(in, part, out)
                                              : Total<T>(in, part, A(), out);
        }
      } else {
        Total<T>(in, part, center_.At(offsets[ReduceTask::kCenter]), out);
      }
    });
  }

 private:
  template <class T>
  NDF_INLINE A ValueAt(int64_t offset) const {
    return Convert<A>(*reinterpret_cast<const T*>(input_ + offset));
  }

  template <class T>
  NDF_INLINE void Total(int64_t in, int64_t first, A center, int64_t out) const {
    const auto term = [&](int64_t i) { return R::Term(ValueAt<T>(in + i * stride_), center); };
    A total = R::template kIdentity<A>;
    int64_t i = first;
    // Four loads are in flight at once.
    for (; i + 3 * parts_ < length_; i += 4 * parts_) {
      total = R::Combine(total, R::Combine(R::Combine(term(i), term(i + parts_)),
                                           R::Combine(term(i + 2 * parts_), term(i + 3 * parts_))));
    }
    for (; i < length_; i += parts_) total = R::Combine(total, term(i));
    *reinterpret_cast<A*>(output_ + out) = total;
  }

  template <class T>
  NDF_INLINE void Locate(int64_t in, int64_t first, int64_t out) const {
    A best{};
    int64_t best_position = 0;
    for (int64_t i = first; i < length_; i += parts_) {
      const int64_t offset = in + i * stride_;
      const A x = ValueAt<T>(offset);
      const int64_t position =
          input_positions_ != nullptr ? input_positions_[offset / sizeof(A)] : i;
      // Interleaved parts do not arrive in order, so a tie goes to the lower position.
      if (i == first || R::Beats(x, best) || (position < best_position && !R::Beats(best, x))) {
        best = x;
        best_position = position;
      }
    }
    *reinterpret_cast<A*>(output_ + out) = best;
    output_positions_[out / sizeof(A)] = best_position;
  }

  int64_t lines_;
  int64_t length_;
  int64_t stride_;
  int64_t parts_;
  int64_t part_stride_;
  bool is_dense_;
  DType input_dtype_;
  const std::byte* input_;
  std::byte* output_;
  Source<A> center_;
  int64_t* output_positions_;
  const int64_t* input_positions_;
  Layout<3> layout_;
};

}  // namespace

int64_t CountParts(int64_t lines, int64_t length, bool is_dense) noexcept {
  constexpr int64_t kThreadsToFillAGpu = int64_t{1} << 19;
  constexpr int64_t kWarp = 32;
  const int64_t wanted = std::max(DivideUp(kThreadsToFillAGpu, lines), is_dense ? kWarp : 1);
  return std::max<int64_t>(std::min(wanted, DivideUp(length, 16)), 1);
}

Status Reduce(Queue queue, const ReduceTask& task) noexcept {
  const int64_t blocks = DivideUp(task.loop.size * task.parts, kThreadsPerBlock);
  return scalar::Reductions::Visit(task.reduction, [&]<class R>() {
    return VisitDType(task.dtype, [&]<class T>() -> Status {
      if constexpr (R::kTypes.Has(kDTypeOf<T>)) {
        return Launch(queue, blocks, ReduceKernel<R, typename R::template Total<T>>(task));
      } else {
        return {.kind = NDF_INTERNAL_ERROR,
                .message = "the reduction has no kernel for this dtype"};
      }
    });
  });
}

}  // namespace ndforge::cuda
