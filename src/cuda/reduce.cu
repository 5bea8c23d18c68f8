// Extremes, and sums and products of integers, which no order changes.
//
// A team reduces one part of one line. If lines have several parts, a second launch joins them.
//
// What is accumulated is described by a fold: a State, how to Start it, Add an element to it and
// Join two of them, and how to Store a line's last.

#include "cuda/kernels.h"
#include "cuda/lines.h"
#include "kernels/formulas.h"

namespace ndforge::cuda {
namespace {

// Enough to fill a large GPU a few times over, so that the last blocks leave little of it idle.
constexpr int64_t kThreadsWanted = int64_t{1} << 19;
constexpr int64_t kMaxPartsPerMember = 256;

struct Results {
  explicit Results(const ReduceTask& task)
      : totals(task.loop.operands[ReduceTask::kOutput].data),
        positions(task.output_positions),
        length(task.length) {}

  template <class A>
  NDF_INLINE A& TotalAt(int64_t offset) const {
    return *reinterpret_cast<A*>(totals + offset);
  }

  std::byte* totals;
  int64_t* positions;
  int64_t length;
};

template <class R, class A>
struct TotalFold {
  using Value = A;
  using State = A;

  NDF_INLINE static State Start() { return R::template kIdentity<State>; }
  NDF_INLINE static State Join(State a, State b) { return R::Combine(a, b); }

  NDF_INLINE static State Add(State total, A x, int64_t /*position*/) {
    return R::Combine(total, x);
  }

  NDF_INLINE static void Store(State total, const Results& results, int64_t offset) {
    results.TotalAt<A>(offset) = total;
  }
};

template <class R, class A>
struct PositionFold {
  using Value = A;
  struct State {
    A best;
    int64_t position;
  };

  // If nothing beats the identity, the first element equals it.
  NDF_INLINE static State Start() { return {R::template kIdentity<A>, 0}; }

  NDF_INLINE static State Join(State a, State b) {
    const bool takes_b =
        b.position < a.position ? !R::Beats(a.best, b.best) : R::Beats(b.best, a.best);
    return takes_b ? b : a;
  }

  NDF_INLINE static State Add(State state, A x, int64_t position) {
    return R::Beats(x, state.best) ? State{x, position} : state;
  }

  NDF_INLINE static void Store(State state, const Results& results, int64_t offset) {
    results.TotalAt<A>(offset) = state.best;
    results.positions[offset / sizeof(A)] = state.position;
  }
};

// What both launches do once each member has its own state.
template <class Fold>
struct Finisher {
  using State = Fold::State;

  template <class Accumulate>
  NDF_INLINE void Run(int64_t block, Slots<State>& states, const Accumulate& accumulate) const {
    PerThread<int64_t> output;
    EachThread([&](int thread) {
      const Member member = teams.MemberAt(block, thread);
      const auto offsets = layout.OffsetsOf(member.line);
      output[thread] = teams.parts() > 1 ? member.part * teams.lines() + member.line
                                         : offsets[ReduceTask::kOutput];
      states[thread] = accumulate(member, offsets);
    });
    teams.Reduce(states, [](State a, State b) { return Fold::Join(a, b); });
    EachThread([&](int thread) {
      if (teams.RankOf(thread) != 0 || !teams.MemberAt(block, thread).has_line) return;
      if (teams.parts() > 1) {
        of_parts[output[thread]] = states[thread];
      } else {
        Fold::Store(states[thread], results, output[thread]);
      }
    });
  }

  Teams teams;
  Results results;
  State* of_parts;  // A row for each part, with a column for each line.
  Layout<3> layout;
};

template <class Fold, class Line>
struct FoldElements {
  using A = Fold::Value;
  using Shared = Slots<typename Fold::State>;

  NDF_INLINE void operator()(int64_t block, Shared& states) const {
    finisher.Run(block, states, [&](const Member& member, const Layout<3>::Offsets& offsets) {
      const Line line{input + offsets[ReduceTask::kInput], stride, dtype};
      auto state = Fold::Start();
      ForEachElement(line, member, finisher.teams.size(), [&](auto x, int64_t position) {
        state = Fold::Add(state, Convert<A>(x), position);
      });
      return state;
    });
  }

  const std::byte* input;
  int64_t stride;
  DType dtype;
  Finisher<Fold> finisher;
};

template <class Fold>
struct JoinParts {
  using Shared = Slots<typename Fold::State>;

  NDF_INLINE void operator()(int64_t block, Shared& states) const {
    const Teams& teams = finisher.teams;
    finisher.Run(block, states, [&](const Member& member, const Layout<3>::Offsets& /*offsets*/) {
      auto state = Fold::Start();
      for (int64_t part = member.rank; part < member.end; part += teams.size())
        state = Fold::Join(state, finisher.of_parts[part * teams.lines() + member.line]);
      return state;
    });
  }

  Finisher<Fold> finisher;
};

template <class Fold, class Line>
Status RunFold(Queue queue, const ReduceTask& task) {
  const Loop& loop = task.loop;
  const Teams teams(loop.size, task.length, task.is_dense, kThreadsWanted, kMaxPartsPerMember);
  Temporary of_parts;
  using State = Fold::State;
  if (teams.parts() > 1)
    NDF_CUDA_TRY(of_parts.Allocate(queue, teams.parts() * loop.size * sizeof(State)));
  Finisher<Fold> finisher{.teams = teams,
                          .results = Results(task),
                          .of_parts = reinterpret_cast<State*>(of_parts.data()),
                          .layout = {loop, loop.ndim}};
  const FoldElements<Fold, Line> kernel{.input = loop.operands[ReduceTask::kInput].data,
                                        .stride = task.stride,
                                        .dtype = loop.operands[ReduceTask::kInput].dtype,
                                        .finisher = finisher};
  NDF_CUDA_TRY(Launch(queue, teams.blocks(), kernel));
  if (teams.parts() == 1) return {};
  // There are few results, so large teams matter more than neighbouring reads.
  finisher.teams = Teams(loop.size, teams.parts(), /*is_dense=*/true, kThreadsWanted, 0);
  return Launch(queue, finisher.teams.blocks(), JoinParts<Fold>{finisher});
}

template <class R, class A>
Status RunReduction(Queue queue, const ReduceTask& task) {
  return VisitDType(task.loop.operands[ReduceTask::kInput].dtype, [&]<class T>() -> Status {
    if constexpr (!requires { R::kCanLocate; }) {
      // Sums of integers have a kernel for each type. The rest share one.
      constexpr bool kIsCommon =
          std::is_same_v<R, scalar::SumReduction> && !kInexactTypes.Has(kDTypeOf<T>);
      using Line = std::conditional_t<kIsCommon, LineOf<T>, LineAs<A, 1>>;
      return RunFold<TotalFold<R, A>, Line>(queue, task);
    } else if constexpr (std::is_same_v<ComputeTypeOf<T>, A>) {
      return task.output_positions != nullptr ? RunFold<PositionFold<R, A>, LineOf<T>>(queue, task)
                                              : RunFold<TotalFold<R, A>, LineOf<T>>(queue, task);
    } else {
      return kNoReduction;
    }
  });
}

}  // namespace

Status Reduce(Queue queue, const ReduceTask& task) noexcept {
  return scalar::Reductions::Visit(task.reduction, [&]<class R>() {
    return VisitDType(task.dtype, [&]<class T>() -> Status {
      if constexpr (R::kTypes.Has(kDTypeOf<T>) && !scalar::kIsOrdered<R, T>) {
        return RunReduction<R, typename R::template Total<T>>(queue, task);
      } else {
        return kNoReduction;
      }
    });
  });
}

}  // namespace ndforge::cuda
