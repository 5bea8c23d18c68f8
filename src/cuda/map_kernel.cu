#include "cuda/elementwise.h"
#include "cuda/kernels.h"
#include "kernels/formulas.h"

namespace ndforge::cuda {
namespace {

// Wraps a formula in the conversions between stored elements and the type that it computes in.
template <class F, class T>
struct OnElements {
  F formula;

  template <class... Inputs>
  NDF_INLINE auto operator()(Inputs... inputs) const {
    const auto results = AsOutputs(formula(Convert<ComputeTypeOf<T>>(inputs)...));
    std::array<T, std::tuple_size_v<decltype(results)>> stored;
    for (size_t k = 0; k < stored.size(); ++k) stored[k] = Convert<T>(results[k]);
    return stored;
  }

  template <class V>
  NDF_INLINE static std::array<V, 1> AsOutputs(V result) {
    return {result};
  }

  template <class V, size_t kCount>
  NDF_INLINE static std::array<V, kCount> AsOutputs(std::array<V, kCount> results) {
    return results;
  }
};

template <class F, class T, size_t... kInput>
Status RunFormula(Queue queue, const MapTask& task, std::index_sequence<kInput...> /*inputs*/) {
  if constexpr (F::kTypes.Has(kDTypeOf<T>)) {
    const OnElements<F, T> function{task.formula.As<F>()};
    using Outputs = decltype(function((kInput, T())...));
    return Elementwise<OnElements<F, T>, typename Outputs::value_type, std::tuple_size_v<Outputs>,
                       T, F::kInputs>::Run(queue, function, task.loop);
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
