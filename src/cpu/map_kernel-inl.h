// Makes the kernels of a family of formulas. Each family is compiled in a file of its own.

#if defined(NDFORGE_CPU_MAP_KERNEL_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef NDFORGE_CPU_MAP_KERNEL_INL_H_
#undef NDFORGE_CPU_MAP_KERNEL_INL_H_
#else
#define NDFORGE_CPU_MAP_KERNEL_INL_H_
#endif

#include <utility>

#include "cpu/dispatch.h"
#include "cpu/map_kernel.h"
#include "cpu/simd_math-inl.h"
#include "kernels/elementwise.h"

HWY_BEFORE_NAMESPACE();
namespace ndforge::cpu::HWY_NAMESPACE {

template <class T>
using PartOf = RealOf<ComputeTypeOf<T>>;

template <class T, class Result>
NDF_INLINE void StoreResult(Result result, std::byte* to, int64_t index) {
  if constexpr (std::is_same_v<Result, hn::Mask<Tag<PartOf<T>>>>) {
    StoreMask<PartOf<T>>(result, reinterpret_cast<Bool*>(to) + index);
  } else {
    using Stored = std::conditional_t<kIsComplex<Result>, T, RealOf<T>>;
    StoreLanes(result, reinterpret_cast<Stored*>(to) + index);
  }
}

template <class F, class T, size_t... kInput>
void MapVectors(const MapTask& task, const Pointers& operands, int64_t count) {
  // Locals, which the compiler can see that no store changes.
  const F formula = task.formula.As<F>();
  constexpr int64_t kStep = kLanes<PartOf<T>>;
  std::byte* const out = operands.at[0];
  const std::array inputs{reinterpret_cast<const T*>(operands.at[1 + kInput])...};
  const std::array masks{static_cast<int64_t>((operands.repeated >> (1 + kInput)) & 1) - 1 ...};
  [[maybe_unused]] const std::array is_number{(kIsHalf<T> && task.numbers.Has(kInput))...};

  const auto input_at = [&](size_t k, int64_t i) NDF_INLINE_LAMBDA {
    if constexpr (kIsHalf<T>) {
      if (is_number[k]) return hn::Set(Tag<float>(), task.numbers.values[k]);
    }
    return LoadLanes(inputs[k] + (i & masks[k]));
  };
  const auto result_at = [&](int64_t i)
                             NDF_INLINE_LAMBDA { return formula(input_at(kInput, i)...); };
  int64_t i = 0;
  // Two at a time gives a long formula other work while it waits. Only AVX-512 has the registers.
  if constexpr (HWY_TARGET == HWY_AVX3 && std::is_floating_point_v<T>) {
    for (; i + 2 * kStep <= count; i += 2 * kStep) {
      const auto first = result_at(i);
      const auto second = result_at(i + kStep);
      StoreResult<T>(first, out, i);
      StoreResult<T>(second, out, i + kStep);
    }
  }
  for (; i < count; i += kStep) StoreResult<T>(result_at(i), out, i);
}

template <class F, class T, size_t... kInput>
constexpr MapKernel KernelFor(std::index_sequence<kInput...> /*inputs*/) {
  if constexpr (F::kTypes.Has(kDTypeOf<T>)) {
    return {.run = MapVectors<F, KernelTypeOf<F, T>, kInput...>,
            .lanes = kLanes<PartOf<T>>,
            .is_costly = requires { F::kIsCostly; }};
  } else {
    return {};
  }
}

template <class Family>
MapFamily KernelsOf() {
  static constexpr auto kKernels = Family::Table([]<class F>() {
    return ElementTypes::Table(
        []<class T>() { return KernelFor<F, T>(std::make_index_sequence<F::kInputs>()); });
  });
  return kKernels;
}

}  // namespace ndforge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
