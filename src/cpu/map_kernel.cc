#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/map_kernel.cc"
#include <hwy/foreach_target.h>

#include <utility>

#include "cpu/dispatch.h"
#include "cpu/map_kernel.h"
#include "cpu/simd_lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ndforge::cpu::HWY_NAMESPACE {
namespace {

#include "kernels/elementwise-inl.h"

template <class V>
NDF_INLINE std::array<V, 1> AsOutputs(V result) {
  return {result};
}

template <class V, size_t kCount>
NDF_INLINE std::array<V, kCount> AsOutputs(std::array<V, kCount> results) {
  return results;
}

template <class F, class T, size_t... kInput>
void MapVectors(const Formula& erased, const Pointers& operands, int64_t count) {
  // Copies, which the compiler can see that no store changes.
  const F formula = erased.As<F>();
  const Pointers at = operands;
  using Outputs = decltype(AsOutputs(formula((kInput, LoadLanes<T>(nullptr))...)));
  constexpr size_t kOutputs = std::tuple_size_v<Outputs>;
  for (int64_t i = 0; i < count; i += kLanes<ComputeTypeOf<T>>) {
    const Outputs results =
        AsOutputs(formula(LoadLanes(reinterpret_cast<const T*>(at[kOutputs + kInput]) + i)...));
    for (size_t k = 0; k < kOutputs; ++k) StoreLanes(results[k], reinterpret_cast<T*>(at[k]) + i);
  }
}

template <class F, class T, size_t... kInput>
constexpr MapKernel KernelFor(std::index_sequence<kInput...> /*inputs*/) {
  if constexpr (F::kTypes.Has(kDTypeOf<T>)) {
    return {.run = MapVectors<F, T, kInput...>, .lanes = kLanes<ComputeTypeOf<T>>};
  } else {
    return {};
  }
}

constexpr auto kKernels = ElementwiseFormulas::Table([]<class F>() {
  return ElementTypes::Table(
      []<class T>() { return KernelFor<F, T>(std::make_index_sequence<F::kInputs>()); });
});

MapKernel FindKernel(const MapTask& task) {
  return kKernels[task.formula.index()][static_cast<int>(task.input_dtype)];
}

}  // namespace
}  // namespace ndforge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ndforge::cpu {

MapKernel FindMapKernel(const MapTask& task) noexcept { return NDF_DISPATCH(FindKernel)(task); }

}  // namespace ndforge::cpu
#endif
