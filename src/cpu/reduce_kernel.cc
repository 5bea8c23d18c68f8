#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/reduce_kernel.cc"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>

#include <algorithm>
#include <bit>

#include "cpu/dispatch.h"
#include "cpu/reduce_kernel.h"
#include "cpu/simd_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ndforge::cpu::HWY_NAMESPACE {
namespace {

#include "kernels/reduction-inl.h"

template <class R, class A>
struct Reducer {
  using V = Vec<A>;
  static constexpr int64_t kStep = kLanes<A>;
  static constexpr bool kCanLocate = requires { R::kCanLocate; };

  NDF_INLINE static V Identity() { return hn::Set(Tag<A>(), R::template kIdentity<A>); }

  NDF_INLINE static V FirstAt(const std::byte* x, int64_t count) {
    return hn::LoadNOr(Identity(), Tag<A>(), reinterpret_cast<const A*>(x), count);
  }

  // A tree keeps the chain of dependent steps short.
  template <int kCount>
  NDF_INLINE static V Tree(const std::byte* x, int64_t stride) {
    if constexpr (kCount > 1) {
      return R::Combine(Tree<kCount / 2>(x, stride),
                        Tree<kCount / 2>(x + kCount / 2 * stride, stride));
    } else {
      return hn::LoadU(Tag<A>(), reinterpret_cast<const A*>(x));
    }
  }

  // Joins the lanes to the total.
  template <class Lanes>
  NDF_INLINE static void Fold(Lanes x, A* total) {
    constexpr hn::DFromV<Lanes> kTag;
    if constexpr (hn::MaxLanes(kTag) == 1) {
      hn::StoreU(R::Combine(hn::LoadU(kTag, total), x), kTag, total);
    } else {
      constexpr hn::Half<decltype(kTag)> kHalf;
      Fold(R::Combine(hn::LowerHalf(kHalf, x), hn::UpperHalf(kHalf, x)), total);
    }
  }

  static void Reset(std::byte* totals, int64_t count) {
    for (int64_t i = 0; i < count; i += kStep)
      hn::StoreU(Identity(), Tag<A>(), reinterpret_cast<A*>(totals) + i);
  }

  // The hardware's extreme is three times as fast as Combine, and right unless it meets a NaN or
  // ends on a zero, which has two signs. A sum on the side finds the NaN.
  NDF_INLINE static bool TryPlainExtreme(const A* x, int64_t count, A& extreme) {
    constexpr bool kGreatest = std::is_same_v<R, MaxReduction>;
    const auto pick = [](V a, V b)
                          NDF_INLINE_LAMBDA { return kGreatest ? hn::Max(a, b) : hn::Min(a, b); };
    V best = Identity();
    V sum = hn::Zero(Tag<A>());
    const auto take_four = [&](const A* first) NDF_INLINE_LAMBDA {
      const auto at = [&](int i)
                          NDF_INLINE_LAMBDA { return hn::LoadU(Tag<A>(), first + i * kStep); };
      best = pick(best, pick(pick(at(0), at(1)), pick(at(2), at(3))));
      sum += (at(0) + at(1)) + (at(2) + at(3));
    };
    const int64_t last = count - 4 * kStep;  // It overlaps the one before.
    if (last < 0) return false;
    for (int64_t i = 0; i < last; i += 4 * kStep) take_four(x + i);
    take_four(x + last);
    extreme = kGreatest ? hn::ReduceMax(Tag<A>(), best) : hn::ReduceMin(Tag<A>(), best);
    return extreme != 0 && hn::AllFalse(Tag<A>(), hn::IsNaN(sum));
  }

  NDF_INLINE static V ByLane(const std::byte* x, int64_t count) {
    constexpr int kTree = 8;
    V total = Identity();
    for (; count >= kTree * kStep; count -= kTree * kStep, x += kTree * kVectorBytes) {
      total = R::Combine(total, Tree<kTree>(x, kVectorBytes));
    }
    for (; count >= kStep; count -= kStep, x += kVectorBytes) {
      total = R::Combine(total, Tree<1>(x, kVectorBytes));
    }
    return count > 0 ? R::Combine(total, FirstAt(x, count)) : total;
  }

  static bool Along(const std::byte* x, int64_t count, std::byte* total_at) {
    A& total = *reinterpret_cast<A*>(total_at);
    if constexpr (kCanLocate && std::is_floating_point_v<A>) {
      if (A extreme; TryPlainExtreme(reinterpret_cast<const A*>(x), count, extreme)) {
        const bool is_new = R::Beats(extreme, total);
        total = is_new ? extreme : total;
        return is_new;
      }
    }
    const A before = total;
    Fold(ByLane(x, count), &total);
    if constexpr (kCanLocate) return R::Beats(total, before);
    return false;
  }

  static void Across(const std::byte* x, int64_t row_stride, int64_t rows, int64_t cols,
                     std::byte* totals_at) {
    constexpr int kTree = 4;
    auto* totals = reinterpret_cast<A*>(totals_at);
    const int64_t whole = cols / kStep * kStep;
    const auto add_rows = [&]<int kRows>(int64_t row) NDF_INLINE_LAMBDA {
      for (int64_t col = 0; col < whole; col += kStep) {
        // Rows are too short for the hardware to see the next ones coming.
        for (int next = kRows; next < 2 * kRows && kRows == kTree; ++next)
          hwy::Prefetch(x + (row + next) * row_stride + col * sizeof(A));
        const V terms = Tree<kRows>(x + row * row_stride + col * sizeof(A), row_stride);
        hn::StoreU(R::Combine(hn::LoadU(Tag<A>(), totals + col), terms), Tag<A>(), totals + col);
      }
    };
    int64_t row = 0;
    for (; row + kTree <= rows; row += kTree) add_rows.template operator()<kTree>(row);
    for (; row < rows; ++row) add_rows.template operator()<1>(row);
    if (whole == cols) return;

    V sum = hn::LoadU(Tag<A>(), totals + whole);
    for (row = 0; row < rows; ++row) {
      sum = R::Combine(sum, FirstAt(x + row * row_stride + whole * sizeof(A), cols - whole));
    }
    hn::StoreU(sum, Tag<A>(), totals + whole);
  }
};

template <class T>
int64_t LocateAlong(const std::byte* x_at, int64_t count, const std::byte* best_at) {
  const auto* x = reinterpret_cast<const T*>(x_at);
  const auto best = hn::Set(Tag<T>(), *reinterpret_cast<const T*>(best_at));
  const auto find = [&](Vec<T> lanes) NDF_INLINE_LAMBDA {
    const auto is_nan = hn::Not(lanes == lanes);  // Highway's != is false for NaN.
    return hn::FindFirstTrue(Tag<T>(), hn::Or(lanes == best, is_nan));
  };
  int64_t i = 0;
  if (const T value = hn::GetLane(best); value == value) {  // Then the run has no NaN.
    constexpr int64_t kPerWord = std::min<int64_t>(64, 4 * kLanes<T>);
    for (; i + kPerWord <= count; i += kPerWord) {
      uint64_t found = 0;
      for (int64_t j = 0; j < kPerWord; j += kLanes<T>) {
        found |= hn::BitsFromMask(Tag<T>(), hn::LoadU(Tag<T>(), x + i + j) == best) << j;
      }
      if (found != 0) return i + std::countr_zero(found);
    }
  }
  for (; i + kLanes<T> < count; i += kLanes<T>) {
    if (const intptr_t found = find(hn::LoadU(Tag<T>(), x + i)); found >= 0) return i + found;
  }
  // The bounds hold even if another thread has changed the array since its extreme was found.
  return std::clamp<int64_t>(i + find(hn::LoadN(Tag<T>(), x + i, count - i)), 0, count - 1);
}

template <class T>
void LocateAcross(const std::byte* x_at, int64_t row_stride, int64_t rows, int64_t cols,
                  const std::byte* best_at, int32_t first_row, int32_t* __restrict positions) {
  const auto* best = reinterpret_cast<const T*>(best_at);
  for (auto row = static_cast<int32_t>(rows); row-- > 0;) {
    const auto* x = reinterpret_cast<const T*>(x_at + row * row_stride);
    for (int64_t col = 0; col < cols; ++col) {
      const bool holds = static_cast<int>(x[col] == best[col]) | static_cast<int>(x[col] != x[col]);
      positions[col] = holds ? first_row + row : positions[col];
    }
  }
}

constexpr auto kKernels = Reductions::Table([]<class R>() {
  return ElementTypes::Table([]<class T>() -> ReduceKernel {
    if constexpr (R::kTypes.Has(kDTypeOf<T>) && !kIsOrdered<R, T>) {
      using Kernel = Reducer<R, T>;
      ReduceKernel kernel{};
      kernel.reset = Kernel::Reset;
      kernel.along = Kernel::Along;
      kernel.across = Kernel::Across;
      if constexpr (Kernel::kCanLocate) {
        kernel.locate_along = LocateAlong<T>;
        kernel.locate_across = LocateAcross<T>;
      }
      return kernel;
    }
    return {};
  });
});

ReduceKernel FindKernel(const ReduceTask& task) {
  return kKernels[task.reduction][static_cast<int>(task.dtype)];
}

}  // namespace
}  // namespace ndforge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ndforge::cpu {

ReduceKernel FindReduceKernel(const ReduceTask& task) noexcept {
  return NDF_DISPATCH(FindKernel)(task);
}

}  // namespace ndforge::cpu
#endif
