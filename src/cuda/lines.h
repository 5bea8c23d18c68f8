// Reads a member's share of a line.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cuda/any_dtype.h"
#include "cuda/runs.h"
#include "cuda/teams.h"

namespace ndforge::cuda {

inline constexpr Status kNoReduction{.kind = NDF_INTERNAL_ERROR,
                                     .message = "the reduction has no kernel for this dtype"};

// A line whose elements are of type T.
template <class T, int kCount = kRunLength<T>>
struct LineOf {
  static constexpr int kLength = kCount;

  NDF_INLINE LineOf(const std::byte* start, int64_t step, DType /*dtype*/ = {})
      : first(start), stride(step) {}

  NDF_INLINE Packet<T, kLength> RunAt(int64_t i, int count) const {
    return LoadRun<T, kLength>(first + i * stride, stride, count);
  }

  const std::byte* first;
  int64_t stride;
};

// A line of any real dtype, which is converted to A.
template <class A, int kCount>
struct LineAs {
  static constexpr int kLength = kCount;

  NDF_INLINE Packet<A, kLength> RunAt(int64_t i, int count) const {
    Packet<A, kLength> converted{};
    WithType(RealElementTypes(), dtype, [&]<class T>(T /*model*/) {
      const auto run = LoadRun<T, kLength>(first + i * stride, stride, count);
      for (int j = 0; j < kLength; ++j) converted.elements[j] = Convert<A>(run.elements[j]);
    });
    return converted;
  }

  const std::byte* first;
  int64_t stride;
  DType dtype;
};

// Calls visit(run, position, count) for each of the member's runs, in order.
template <class Line, class Visit>
NDF_INLINE void ForEachRun(const Line& line, const Member& member, int team_size,
                           const Visit& visit) {
  constexpr int kLength = Line::kLength;
  const int turn = team_size * kLength;
  int64_t i = member.begin + int64_t{member.rank} * kLength;
  NDF_NO_UNROLL
  for (; i + turn + kLength <= member.end; i += turn + turn) {
    // Both are on their way before either is used.
    const auto run = line.RunAt(i, kLength);
    const auto next = line.RunAt(i + turn, kLength);
    visit(run, i, kLength);
    visit(next, i + turn, kLength);
  }
  NDF_NO_UNROLL
  for (; i < member.end; i += turn) {
    const auto count = static_cast<int>(std::min<int64_t>(+kLength, member.end - i));
    visit(line.RunAt(i, count), i, count);
  }
}

// Calls visit(element, position) for each of the member's elements, in order.
template <class Line, class Visit>
NDF_INLINE void ForEachElement(const Line& line, const Member& member, int team_size,
                               const Visit& visit) {
  ForEachRun(line, member, team_size, [&](const auto& run, int64_t position, int count) {
    NDF_UNROLL_ON_DEVICE
    for (int j = 0; j < Line::kLength; ++j) {
      if (j < count) visit(run.elements[j], position + j);
    }
  });
}

}  // namespace ndforge::cuda
