#include "cuda/elementwise.h"
#include "cuda/kernels.h"
#include "kernels/formulas.h"

namespace ndforge::cuda {
namespace {

// Wraps a formula in the conversions between stored elements and the type that it computes in.
template <class F, class T>
struct OnElements {
  F formula;
  WideNumbers numbers;

  template <class... Inputs>
  NDF_INLINE auto operator()(Inputs... inputs) const {
    return Apply(std::index_sequence_for<Inputs...>(), inputs...);
  }

  template <class Input>
  NDF_INLINE ComputeTypeOf<T> Widened([[maybe_unused]] size_t position, Input input) const {
    if constexpr (kIsHalf<T>) {
      if (numbers.Has(position)) return numbers.values[position];
    }
    return Convert<ComputeTypeOf<T>>(input);
  }

  template <size_t... kPosition, class... Inputs>
  NDF_INLINE auto Apply(std::index_sequence<kPosition...> /*positions*/, Inputs... inputs) const {
    auto result = formula(Widened(kPosition, inputs)...);
    using Result = decltype(result);
    constexpr bool kIsMask = std::is_same_v<Result, bool>;
    using Stored = std::conditional_t<kIsMask, Bool, std::conditional_t<kIsComplex<T>, Result, T>>;
    return Convert<Stored>(result);
  }
};

template <class F, class T, size_t... kInput>
Status RunFormula(Queue queue, const MapTask& task,
                  [[maybe_unused]] std::index_sequence<kInput...> inputs) {
  if constexpr (!std::is_same_v<KernelTypeOf<F, T>, T>) {
    return RunFormula<F, KernelTypeOf<F, T>>(queue, task, inputs);
  } else if constexpr (F::kTypes.Has(kDTypeOf<T>)) {
    const OnElements<F, T> function{task.formula.As<F>(), task.numbers};
    using Out = decltype(function((kInput, T())...));
    using First = std::conditional_t<kStartsWithMask<F>, Bool, T>;
    return Elementwise<OnElements<F, T>, Out, T, F::kInputs, First>::Run(queue, function,
                                                                         task.loop);
  } else {
    return {.kind = NDF_INTERNAL_ERROR, .message = "the formula has no kernel for this dtype"};
  }
}

}  // namespace

Status MapWithoutConversion(Queue queue, const MapTask& task) noexcept {
  return scalar::ElementwiseFormulas::Visit(task.formula.index(), [&]<class F>() {
    return VisitDType(task.input_dtype, [&]<class T>() {
      return RunFormula<F, T>(queue, task, std::make_index_sequence<F::kInputs>());
    });
  });
}

}  // namespace ndforge::cuda
