// A team goes over its line three times: for the maximum, for the sum, and to write. All but the
// first find it in the cache.

#include "cuda/kernels.h"
#include "cuda/pairwise.h"

namespace ndforge::cuda {
namespace {

template <class T, class F>
struct SoftmaxKernel {
  using A = ComputeTypeOf<T>;
  using Max = scalar::MaxReduction;

  struct Shared {
    Slots<A> maxima;
    Slots<A> sums;
  };

  NDF_INLINE void operator()(int64_t block, Shared& shared) const {
    const Teams& teams = tree.teams();
    PerThread<Member> members;
    PerThread<Layout<2>::Offsets> offsets;
    const auto line_of = [&](int thread) {
      return LineOf<T>(input + offsets[thread][LinesTask::kInput], strides[LinesTask::kInput]);
    };

    EachThread([&](int thread) {
      members[thread] = teams.MemberAt(block, thread);
      offsets[thread] = layout.OffsetsOf(members[thread].line);
      A greatest = Max::kIdentity<A>;
      // A NaN need not be kept here, since it spoils the sum.
      ForEachElement(line_of(thread), members[thread], teams.size(),
                     [&](T x, int64_t /*i*/) { greatest = std::fmax(greatest, Convert<A>(x)); });
      shared.maxima[thread] = greatest;
    });
    teams.Reduce(shared.maxima, [](A a, A b) { return std::fmax(a, b); });

    EachThread([&](int thread) {
      const A greatest = shared.maxima[teams.Mate(thread, 0)];
      const LineOf<T, 1> line(line_of(thread).first, strides[LinesTask::kInput]);
      shared.sums[thread] = tree.ShareOf<scalar::ExpSum, A>(
          members[thread], greatest, [&](int64_t i) { return line.RunAt(i, 1).elements[0]; });
    });
    teams.Reduce(shared.sums, [](A a, A b) { return a + b; });

    EachThread([&](int thread) {
      const A greatest = shared.maxima[teams.Mate(thread, 0)];
      A sum = shared.sums[teams.Mate(thread, 0)];
      if constexpr (std::is_same_v<F, scalar::LogSoftmaxFn>) sum = scalar::LogFn()(sum);
      std::byte* first = output + offsets[thread][LinesTask::kOutput];
      const int64_t stride = strides[LinesTask::kOutput];
      ForEachRun(line_of(thread), members[thread], teams.size(),
                 [&](auto run, int64_t i, int count) {
                   NDF_UNROLL_ON_DEVICE
                   for (T& x : run.elements) x = Convert<T>(F()(Convert<A>(x), greatest, sum));
                   StoreRun(run, first + i * stride, stride, count);
                 });
    });
  }

  PairwiseTree tree;
  const std::byte* input;
  std::byte* output;
  std::array<int64_t, 2> strides;
  Layout<2> layout;
};

template <class T, class F>
Status RunSoftmax(Queue queue, const SoftmaxTask& task, const PairwiseTree& tree) {
  return Launch(queue, tree.teams().blocks(),
                SoftmaxKernel<T, F>{.tree = tree,
                                    .input = task.loop.operands[LinesTask::kInput].data,
                                    .output = task.loop.operands[LinesTask::kOutput].data,
                                    .strides = task.strides,
                                    .layout = {task.loop, task.loop.ndim}});
}

}  // namespace

bool SuitsSoftmax(const LineShape& shape) noexcept { return shape.length <= pairwise::kPartLength; }

Status Softmax(Queue queue, const SoftmaxTask& task) noexcept {
  const PairwiseTree tree({task.loop.size, task.length, task.is_dense});
  return VisitFloatType(task.loop.operands[LinesTask::kInput].dtype, [&]<class T>() {
    return task.takes_log ? RunSoftmax<T, scalar::LogSoftmaxFn>(queue, task, tree)
                          : RunSoftmax<T, scalar::SoftmaxFn>(queue, task, tree);
  });
}

}  // namespace ndforge::cuda
