// How a block's threads share the lines of a reduction, scan or softmax. A team of threads takes
// one part of one line, and its members take turns along it, a run at a time.
#pragma once

#include <cstdint>

#include "base/inline.h"
#include "cuda/launch.h"
#include "cuda/layout.h"

namespace ndforge::cuda {

struct Member {
  int64_t line;
  int64_t part;
  // The part's elements. A team beyond the last line has none, and is given line 0.
  int64_t begin;
  int64_t end;
  int rank;
  bool has_line;
};

class Teams {
 public:
  // `size` is a power of two.
  Teams(const LineShape& shape, int size, int64_t part_length);

  // Aims for `threads` in all.
  // A line has at most `max_parts_per_member` times as many parts as a team has members, or one.
  Teams(int64_t lines, int64_t length, bool is_dense, int64_t threads,
        int64_t max_parts_per_member);

  // For a kernel that needs only Reduce and Scan, over all of a block's threads.
  static Teams OfWholeBlocks();

  int64_t blocks() const { return groups_.value() * parts_; }
  NDF_INLINE int64_t lines() const { return lines_; }
  NDF_INLINE int64_t parts() const { return parts_; }
  NDF_INLINE int64_t part_length() const { return part_length_; }
  NDF_INLINE int size() const { return size_; }

  NDF_INLINE Member MemberAt(int64_t block, int thread) const {
    const int64_t part = groups_.Quotient(block);
    const int64_t line = (block - part * groups_.value()) * per_block_ +
                         ((thread >> team_shift_) & (per_block_ - 1));
    const bool has_line = line < lines_;
    const int64_t begin = part * part_length_;
    return {.line = has_line ? line : 0,
            .part = part,
            .begin = begin,
            .end = has_line ? std::min(begin + part_length_, length_) : begin,
            .rank = RankOf(thread),
            .has_line = has_line};
  }

  NDF_INLINE int RankOf(int thread) const { return (thread >> rank_shift_) & (size_ - 1); }

  // The thread of the same team that has this rank.
  NDF_INLINE int Mate(int thread, int rank) const {
    return thread ^ ((rank ^ RankOf(thread)) << rank_shift_);
  }

  // Joins each team's slots into that of its rank 0.
  template <class T, class Join>
  NDF_INLINE void Reduce(Slots<T>& slots, const Join& join) const {
    NDF_NO_UNROLL
    for (int half = size_ / 2; half > 0; half /= 2) {
      EachThread([&](int thread) {
        if (RankOf(thread) < half)
          slots[thread] = join(slots[thread], slots[thread + (half << rank_shift_)]);
      });
    }
  }

  // Joins each of slots[0] with all of lower rank. Returns whichever array then has the results.
  template <class T, class Join>
  NDF_INLINE const Slots<T>& Scan(std::array<Slots<T>, 2>& slots, const Join& join) const {
    int from = 0;
    NDF_NO_UNROLL
    for (int distance = 1; distance < size_; distance *= 2, from ^= 1) {
      EachThread([&](int thread) {
        T total = slots[from][thread];
        if (RankOf(thread) >= distance)
          total = join(slots[from][thread - (distance << rank_shift_)], total);
        slots[from ^ 1][thread] = total;
      });
    }
    return slots[from];
  }

 private:
  void Arrange(bool is_dense);

  int64_t lines_;
  int64_t length_;
  int64_t parts_;
  int64_t part_length_;
  Divisor groups_;  // How many blocks it takes to cover one part of every line.
  // Both are powers of two, and each has its own bits of a thread's number.
  int size_;
  int per_block_;
  int rank_shift_;
  int team_shift_;
};

}  // namespace ndforge::cuda
