// How a team of threads joins one part of a line, in the order of backend/pairwise.h.
//
// The leaves of that tree are the groups of each lane. They are numbered so that partners differ in
// the highest bit that is left: the lane is in the low bits, and above it is the group, reversed. A
// member then takes the leaves whose low bits are its rank, and Teams::Reduce() joins the members.
#pragma once

#include <algorithm>
#include <bit>

#include "backend/pairwise.h"
#include "cuda/lines.h"
#include "kernels/formulas.h"

namespace ndforge::cuda {

// The low `bits` of x in the opposite order.
NDF_INLINE uint32_t Reversed(uint32_t x, int bits) {
#ifdef __CUDA_ARCH__
  return bits == 0 ? 0 : __brev(x) >> (32 - bits);
#else
  uint32_t reversed = 0;
  for (int i = 0; i < bits; ++i) reversed |= (x >> i & 1) << (bits - 1 - i);
  return reversed;
#endif
}

class PairwiseTree {
 public:
  explicit PairwiseTree(const LineShape& shape)
      : PairwiseTree(shape, std::clamp<int64_t>(shape.length, 1, pairwise::kPartLength)) {}

  NDF_INLINE const Teams& teams() const { return teams_; }

  // A member's share of a part, whose element i is element_at(i). T is the reduction's input type.
  template <class R, class T, class A, class ElementAt>
  NDF_INLINE A ShareOf(const Member& member, A center, const ElementAt& element_at) const {
    std::array<A, kMostLevels> waiting;
    A total;
    NDF_NO_UNROLL
    for (uint32_t turn = 0; turn < 1U << own_bits_; ++turn) {
      const uint32_t leaf = member.rank + Reversed(turn, own_bits_) * teams_.size();
      const int64_t first = member.begin + leaf % pairwise::kWidth +
                            Reversed(leaf / pairwise::kWidth, group_bits_) * pairwise::kGroupLength;
      total = Group<R, T>(first, member.end, center, element_at);
      // As in a binary counter. Constant indices keep the totals in registers.
      bool carries = true;
      NDF_UNROLL_ON_DEVICE
      for (int level = 0; level < kMostLevels; ++level) {
        const bool has_partner = (turn >> level & 1) != 0;
        if (carries && has_partner) total = R::Combine(waiting[level], total);
        if (carries && !has_partner) waiting[level] = total;
        carries = carries && has_partner;
      }
    }
    return total;
  }

 private:
  static constexpr int kMostLevels = 8;

  PairwiseTree(const LineShape& shape, int64_t length)
      : group_bits_(std::bit_width<uint64_t>((length - 1) / pairwise::kGroupLength)),
        teams_(TeamsFor(shape, LeavesFor(length))),
        own_bits_(std::countr_zero<unsigned>(LeavesFor(length) / teams_.size())) {}

  int LeavesFor(int64_t length) const {
    return static_cast<int>(std::bit_ceil<uint64_t>(std::min<int64_t>(length, pairwise::kWidth)))
           << group_bits_;
  }

  // A warp must read neighbouring elements: along one line if that is dense, else across lines.
  static Teams TeamsFor(const LineShape& shape, int leaves) {
    constexpr int64_t kThreadsWanted = int64_t{1} << 18;
    constexpr int kWarp = 32;
    const auto power_of_two = [](int64_t count) {
      return static_cast<int>(std::bit_ceil<uint64_t>(std::min<int64_t>(count, kThreadsPerBlock)));
    };
    const int64_t parts = std::max<int64_t>(DivideUp(shape.length, pairwise::kPartLength), 1);
    const int wanted = power_of_two(DivideUp(kThreadsWanted, shape.lines * parts));
    const int coalesced =
        shape.is_dense
            ? std::max(wanted, kWarp)
            : std::min(wanted, kThreadsPerBlock / std::min(power_of_two(shape.lines), kWarp));
    const int size = std::min(std::max(coalesced, leaves >> kMostLevels), leaves);
    return {shape, size, pairwise::kPartLength};
  }

  template <class R, class A>
  NDF_INLINE static A JoinRows(const std::array<A, pairwise::kGroupRows>& x) {
    return R::Combine(R::Combine(R::Combine(x[0], x[1]), R::Combine(x[2], x[3])),
                      R::Combine(R::Combine(x[4], x[5]), R::Combine(x[6], x[7])));
  }

  template <class R, class T, class A, class ElementAt>
  NDF_INLINE static A Group(int64_t first, int64_t end, A center, const ElementAt& element_at) {
    using Loaded = ComputeTypeOf<T>;
    std::array<Loaded, pairwise::kGroupRows> x{};
    const auto is_inside = [&](int row) { return first + row * pairwise::kWidth < end; };
    NDF_UNROLL_ON_DEVICE
    for (int row = 0; row < pairwise::kGroupRows; ++row) {
      if (is_inside(row)) x[row] = Convert<Loaded>(element_at(first + row * pairwise::kWidth));
    }
    if constexpr (scalar::kStartsNarrow<R, T>) {
      if (const float total = JoinRows<R>(x); scalar::IsFinite(total)) return total;
    }
    std::array<A, pairwise::kGroupRows> terms;
    NDF_UNROLL_ON_DEVICE
    for (int row = 0; row < pairwise::kGroupRows; ++row) {
      terms[row] =
          is_inside(row) ? R::Term(static_cast<A>(x[row]), center) : R::template kIdentity<A>;
    }
    return JoinRows<R>(terms);
  }

  int group_bits_;
  Teams teams_;
  int own_bits_;  // Of a leaf's number, those that differ within one member's share.
};

}  // namespace ndforge::cuda
