#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/pairwise_kernel.cc"
#include <hwy/foreach_target.h>

#include <algorithm>
#include <bit>

#include "backend/pairwise.h"
#include "cpu/dispatch.h"
#include "cpu/pairwise_kernel.h"
#include "cpu/simd_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ndforge::cpu::HWY_NAMESPACE {
namespace {

#include "kernels/reduction-inl.h"

using pairwise::kGroupRows;

// Joins rows of one vector each: of float32 if kIsNarrow, and else of totals.
template <class R, class T, bool kIsNarrow>
struct RowTree {
  using A = R::template Total<T>;
  using V = Vec<std::conditional_t<kIsNarrow, float, A>>;
  using Stored = std::conditional_t<kIsHalf<T>, uint16_t, T>;
  using StoredTag = hn::Rebind<Stored, hn::DFromV<V>>;

  NDF_INLINE static V Widened(hn::Vec<StoredTag> stored) {
    const auto promoted = [](auto x) NDF_INLINE_LAMBDA {
      if constexpr (std::is_same_v<decltype(x), V>) {
        return x;
      } else {
        return hn::PromoteTo(hn::DFromV<V>(), x);
      }
    };
    if constexpr (kIsHalf<T>) {
      return promoted(WidenLanes<T>(stored));
    } else {
      return promoted(stored);
    }
  }

  // The terms of a row. Unless kIsWhole, only its first `lanes` exist.
  template <bool kIsWhole>
  NDF_INLINE V Row(int64_t row) const {
    const auto* from = reinterpret_cast<const Stored*>(x + row * stride);
    const V loaded =
        Widened(kIsWhole ? hn::LoadU(StoredTag(), from) : hn::LoadN(StoredTag(), from, lanes));
    if constexpr (kIsNarrow) {
      return loaded;
    } else if constexpr (kIsWhole) {
      return R::Term(loaded, center);
    } else {
      const auto is_inside = hn::FirstN(Tag<A>(), lanes);
      return hn::IfThenElse(is_inside, R::Term(hn::IfThenElse(is_inside, loaded, center), center),
                            hn::Set(Tag<A>(), R::template kIdentity<A>));
    }
  }

  template <int kRows, bool kIsWhole = true>
  NDF_INLINE V Rows(int64_t first) const {
    if constexpr (kRows == 1) {
      return Row<kIsWhole>(first);
    } else {
      return R::Combine(Rows<kRows / 2, kIsWhole>(first),
                        Rows<kRows / 2, kIsWhole>(first + kRows / 2));
    }
  }

  // Of the first `count` rows of a group. The last need not be whole, even with kIsWhole.
  template <bool kIsWhole>
  NDF_INLINE V SomeRows(int64_t count) const {
    const int64_t before = count - 1;
    V total = Row<false>(before);
    if ((before & 1) != 0) total = R::Combine(Rows<1, kIsWhole>(before & 6), total);
    if ((before & 2) != 0) total = R::Combine(Rows<2, kIsWhole>(before & 4), total);
    if ((before & 4) != 0) total = R::Combine(Rows<4, kIsWhole>(0), total);
    return total;
  }

  // Joins `count` rows as the lanes of a part are joined: those from `first` on, kApart apart.
  template <int kApart = 1>
  NDF_INLINE V ByHalves(int64_t first, int64_t count) const {
    if constexpr (kApart == pairwise::kWidth) {
      return Row<true>(first);
    } else {
      const V lower = ByHalves<2 * kApart>(first, count);
      return first + kApart < count ? R::Combine(lower, ByHalves<2 * kApart>(first + kApart, count))
                                    : lower;
    }
  }

  const std::byte* x;
  int64_t stride;
  Vec<A> center;
  int64_t lanes;
};

template <class R, class T>
struct Pairwise {
  using A = R::template Total<T>;
  using V = Vec<A>;
  static constexpr Tag<A> kTag{};
  static constexpr int64_t kStep = kLanes<A>;
  static constexpr bool kIsNarrow = kStartsNarrow<R, T>;
  // How many vectors of totals come from one of elements.
  static constexpr int kSpan = kIsNarrow ? 2 : 1;

  NDF_INLINE static V Identity() { return hn::Set(kTag, R::template kIdentity<A>); }

  // Gives join(tree) for a group, in kSpan vectors. Only kIsCareful looks for an overflow of
  // float32.
  template <bool kIsCareful, class Join>
  NDF_INLINE static void OfGroup(const std::byte* x, int64_t stride, V center, int64_t lanes,
                                 const Join& join, V* totals) {
    const auto total =
        join(RowTree<R, T, kIsNarrow>{x, stride, center, std::max<int64_t>(lanes, 0)});
    if constexpr (kIsNarrow) {
      totals[0] = hn::PromoteLowerTo(kTag, total);
      totals[1] = hn::PromoteUpperTo(kTag, total);
      if (!kIsCareful || hn::AllTrue(Tag<float>(), hn::IsFinite(total))) [[likely]]
        return;
      for (int i = 0; i < kSpan; ++i) {
        const RowTree<R, T, false> wide{x + i * kStep * sizeof(T), stride, center,
                                        std::max<int64_t>(lanes - i * kStep, 0)};
        totals[i] = hn::IfThenElse(hn::IsFinite(totals[i]), totals[i], join(wide));
      }
    } else {
      totals[0] = total;
    }
  }

  static constexpr auto kWholeGroup = [](const auto& tree) NDF_INLINE_LAMBDA {
    return tree.template Rows<kGroupRows>(0);
  };

  // Joins the upper half of the lanes to the lower, until kWays are left.
  template <int kWays, class Lanes>
  NDF_INLINE static void Fold(Lanes x, A* totals) {
    constexpr hn::DFromV<Lanes> kOwn;
    if constexpr (hn::MaxLanes(kOwn) == kWays) {
      hn::StoreU(R::Combine(hn::Set(kOwn, R::template kIdentity<A>), x), kOwn, totals);
    } else {
      constexpr hn::Half<decltype(kOwn)> kHalf;
      Fold<kWays>(R::Combine(hn::LowerHalf(kHalf, x), hn::UpperHalf(kHalf, x)), totals);
    }
  }

  // For kWays lines that take turns, so that a row is as many times wider.
  template <int kWays, bool kIsCareful>
  NDF_INLINE static void Part(const std::byte* x, int64_t count, V center, A* totals) {
    constexpr int64_t kWidth = kWays * pairwise::kWidth;
    constexpr int64_t kRowBytes = kWidth * sizeof(T);
    constexpr int kVectors = kWidth / kStep;
    using Row = std::array<V, kVectors>;
    const auto join_earlier = [](const Row& earlier, Row& row) NDF_INLINE_LAMBDA {
      for (int i = 0; i < kVectors; ++i) row[i] = R::Combine(earlier[i], row[i]);
    };

    // As in a binary counter, level k holds the total of 2^k groups that has no partner yet.
    constexpr int64_t kGroupBytes = kGroupRows * kRowBytes;
    std::array<Row, pairwise::kGroupLevels> levels;
    const auto last = static_cast<uint32_t>((count * kWays - 1) / (kWidth * kGroupRows));
    for (uint32_t group = 0; group < last; ++group) {
      const std::byte* first = x + group * kGroupBytes;
      // The cache's prefetcher is half as fast unless loads go in the order of memory.
      using Tree = RowTree<R, T, kIsNarrow>;
      std::array<std::array<typename Tree::V, kGroupRows / 2>, kVectors / kSpan> pairs;
#pragma GCC unroll 4
      for (int pair = 0; pair < kGroupRows / 2; ++pair) {
        for (int i = 0; i < kVectors; i += kSpan) {
          const Tree tree{first + i * kStep * sizeof(T), kRowBytes, center, 0};
          pairs[i / kSpan][pair] = tree.template Rows<2>(2 * pair);
        }
        if constexpr (!std::is_same_v<R, ExpSum>) HWY_FENCE;
      }
      Row row;
      for (int i = 0; i < kVectors; i += kSpan) {
        const auto join = [&]<class Given>(const Given& tree) NDF_INLINE_LAMBDA {
          if constexpr (std::is_same_v<Given, Tree>) {
            const auto& of = pairs[i / kSpan];
            return R::Combine(R::Combine(of[0], of[1]), R::Combine(of[2], of[3]));
          } else {
            return kWholeGroup(tree);
          }
        };
        OfGroup<kIsCareful>(first + i * kStep * sizeof(T), kRowBytes, center, 0, join, &row[i]);
      }
      int level = 0;
      for (; (group >> level & 1) != 0; ++level) join_earlier(levels[level], row);
      levels[level] = row;
    }
    const int64_t rest = count * kWays - int64_t{last} * kWidth * kGroupRows;
    const int64_t rows = (rest - 1) / kWidth + 1;
    Row row;
    for (int i = 0; i < kVectors; i += kSpan) {
      OfGroup<kIsCareful>(
          x + last * kGroupBytes + i * kStep * sizeof(T), kRowBytes, center,
          rest - (rows - 1) * kWidth - i * kStep,
          [&](const auto& tree) NDF_INLINE_LAMBDA { return tree.template SomeRows<true>(rows); },
          &row[i]);
    }
    for (uint32_t waiting = last; waiting != 0; waiting &= waiting - 1) {
      join_earlier(levels[std::countr_zero(waiting)], row);
    }
    for (int half = kVectors / 2; half > 0; half /= 2) {
      for (int i = 0; i < half; ++i) row[i] = R::Combine(row[i], row[i + half]);
    }
    Fold<kWays>(row[0], totals);
  }

  template <int kWays>
  HWY_NOINLINE static void CarefulPart(const std::byte* x, int64_t count, A* totals) {
    Part<kWays, true>(x, count, Identity(), totals);
  }

  template <int kWays>
  static void Along(const std::byte* x, int64_t count, int64_t line_stride, int64_t lines,
                    const std::byte* centers, std::byte* totals_at) {
    auto* totals = reinterpret_cast<A*>(totals_at);
    for (int64_t line = 0; line < lines; line += kWays, x += line_stride) {
      Part<kWays, false>(x, count, hn::Set(kTag, reinterpret_cast<const A*>(centers)[line]),
                         totals + line);
      if constexpr (kIsNarrow) {
        if (!std::isfinite(totals[line] + totals[line + kWays - 1]))
          CarefulPart<kWays>(x, count, totals + line);
      }
    }
  }

  NDF_INLINE static V At(const std::byte* values, int64_t col) {
    return hn::LoadU(kTag, reinterpret_cast<const A*>(values) + col);
  }

  static void Across(const std::byte* x, int64_t row_stride, int64_t rows, int64_t cols,
                     const std::byte* centers, std::span<const std::byte* const> earlier,
                     std::byte* totals) {
    constexpr int64_t kCols = kSpan * kStep;
    const auto finish = [&](V total, int64_t col) NDF_INLINE_LAMBDA {
      for (const std::byte* partner : earlier) total = R::Combine(At(partner, col), total);
      hn::StoreU(total, kTag, reinterpret_cast<A*>(totals) + col);
    };
    const auto each = [&](int64_t begin, int64_t end, int64_t lanes,
                          const auto& join) NDF_INLINE_LAMBDA {
      for (int64_t col = begin; col < end; col += kCols) {
        std::array<V, kSpan> group;
        OfGroup<true>(x + col * sizeof(T), row_stride, At(centers, col), lanes, join, group.data());
        for (int i = 0; i < kSpan; ++i) finish(group[i], col + i * kStep);
      }
    };
    if (rows == 0) {
      for (int64_t col = 0; col < cols; col += kStep) finish(Identity(), col);
      return;
    }
    const int64_t whole = rows == kGroupRows ? cols / kCols * kCols : 0;
    each(0, whole, kCols, kWholeGroup);
    const int64_t full = cols / kCols * kCols;
    each(whole, full, kCols,
         [&](const auto& tree) NDF_INLINE_LAMBDA { return tree.template SomeRows<true>(rows); });
    each(full, cols, cols - full,
         [&](const auto& tree) NDF_INLINE_LAMBDA { return tree.template SomeRows<false>(rows); });
  }

  static void AcrossShort(const std::byte* x, int64_t row_stride, int64_t rows, int64_t cols,
                          const std::byte* centers, std::byte* totals) {
    for (int64_t col = 0; col < cols; col += kStep) {
      RowTree<R, T, false> tree{x + col * sizeof(T), row_stride, At(centers, col), kStep};
      // The last columns are copied, so that whole vectors can be read.
      std::array<std::array<T, kStep>, pairwise::kWidth> copy;
      if (col + kStep > cols) {
        using Tree = decltype(tree);
        constexpr typename Tree::StoredTag kStored;
        for (int64_t row = 0; row < rows; ++row) {
          const auto* from = reinterpret_cast<const Tree::Stored*>(tree.x + row * row_stride);
          hn::StoreU(hn::LoadN(kStored, from, cols - col), kStored,
                     reinterpret_cast<Tree::Stored*>(&copy[row]));
        }
        tree.x = reinterpret_cast<const std::byte*>(copy.data());
        tree.stride = sizeof(copy[0]);
      }
      hn::StoreU(R::Combine(Identity(), tree.ByHalves(0, rows)), kTag,
                 reinterpret_cast<A*>(totals) + col);
    }
  }
};

constexpr auto kKernels = Reductions::Table([]<class R>() {
  return ElementTypes::Table([]<class T>() -> PairwiseKernel {
    PairwiseKernel kernel{};
    if constexpr (R::kTypes.Has(kDTypeOf<T>) && kIsOrdered<R, T>) {
      kernel.along = Pairwise<R, T>::template Along<1>;
      kernel.across = Pairwise<R, T>::Across;
      kernel.across_short = Pairwise<R, T>::AcrossShort;
      kernel.is_costly = std::is_same_v<R, ExpSum>;
      if constexpr (std::is_same_v<R, SumReduction> && !kIsHalf<T>) {
        kernel.along_pairs = Pairwise<R, T>::template Along<2>;
      }
    }
    return kernel;
  });
});

PairwiseKernel FindKernel(const ReduceTask& task) {
  return kKernels[task.reduction][static_cast<int>(task.dtype)];
}

}  // namespace
}  // namespace ndforge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ndforge::cpu {

PairwiseKernel FindPairwiseKernel(const ReduceTask& task) noexcept {
  return NDF_DISPATCH(FindKernel)(task);
}

}  // namespace ndforge::cpu
#endif
