// Sums and products of floats. A team joins one part of one line.

#include "cuda/pairwise.h"

#include "cuda/kernels.h"

namespace ndforge::cuda {
namespace {

template <class R, class T, class Line>
struct PairwiseKernel {
  using A = R::template Total<T>;
  using Shared = Slots<A>;

  NDF_INLINE void operator()(int64_t block, Shared& shares) const {
    const Teams& teams = tree.teams();
    PerThread<int64_t> output;
    EachThread([&](int thread) {
      const Member member = teams.MemberAt(block, thread);
      const auto offsets = layout.OffsetsOf(member.line);
      const Line line{input + offsets[ReduceTask::kInput], stride, dtype};
      output[thread] = offsets[ReduceTask::kOutput] + member.part * part_stride;
      shares[thread] = tree.ShareOf<R, T>(member, centers.At(offsets[ReduceTask::kCenter]),
                                          [&](int64_t i) { return line.RunAt(i, 1).elements[0]; });
    });
    teams.Reduce(shares, [](A a, A b) { return R::Combine(a, b); });
    EachThread([&](int thread) {
      if (teams.RankOf(thread) != 0 || !teams.MemberAt(block, thread).has_line) return;
      *reinterpret_cast<A*>(totals + output[thread]) =
          R::Combine(A{R::template kIdentity<A>}, shares[thread]);
    });
  }

  PairwiseTree tree;
  const std::byte* input;
  int64_t stride;
  DType dtype;
  Source<A> centers;
  std::byte* totals;
  int64_t part_stride;
  Layout<3> layout;
};

template <class R, class T, class Line>
Status Run(Queue queue, const ReduceTask& task) {
  const auto& operands = task.loop.operands;
  const PairwiseKernel<R, T, Line> kernel{
      .tree = PairwiseTree({task.loop.size, task.length, task.is_dense}),
      .input = operands[ReduceTask::kInput].data,
      .stride = task.stride,
      .dtype = operands[ReduceTask::kInput].dtype,
      .centers = Source<typename R::template Total<T>>(operands[ReduceTask::kCenter]),
      .totals = operands[ReduceTask::kOutput].data,
      .part_stride = task.part_stride,
      .layout = {task.loop, task.loop.ndim}};
  return Launch(queue, kernel.tree.teams().blocks(), kernel);
}

}  // namespace

Status ReducePairwise(Queue queue, const ReduceTask& task) noexcept {
  const bool converts = task.loop.operands[ReduceTask::kInput].dtype != task.dtype;
  return scalar::Reductions::Visit(task.reduction, [&]<class R>() {
    return VisitFloatType(task.dtype, [&]<class T>() -> Status {
      if constexpr (R::kTypes.Has(kDTypeOf<T>) && scalar::kIsOrdered<R, T>) {
        if constexpr (!kIsHalf<T>) {
          if (converts) return Run<R, T, LineAs<T, 1>>(queue, task);
        }
        return Run<R, T, LineOf<T, 1>>(queue, task);
      } else {
        return kNoReduction;
      }
    });
  });
}

}  // namespace ndforge::cuda
