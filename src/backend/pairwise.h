// The one order of every sum and product of floats. It depends on the line's length alone.
//
// A line is cut into parts. A part is laid out in rows, so that its element i is in lane i % 16.
// In each lane, rows 0 and 1 are joined, 2 and 3 and so on, and then those results in the same way.
// What has no partner stays as it is. Then the upper half of the lanes is joined to the lower,
// until one is left, and that is joined to the identity. The totals of several parts form a new
// line.
//
// Of several axes, the last is reduced first. While that line is short, the axis before it is taken
// into it, in row-major order, if that is to be reduced too.
//
// A plain sum of floats of up to 32 bits joins each group of 8 rows in float32. Where that is not
// finite, it joins them in float64, as it does everything else.
#pragma once

#include <cstdint>

namespace ndforge::pairwise {

inline constexpr int64_t kLongAxis = 1024;
inline constexpr int kWidth = 16;
inline constexpr int kGroupRows = 8;
inline constexpr int kGroupLength = kWidth * kGroupRows;
inline constexpr int kGroupLevels = 6;  // Of the tree above the groups.
inline constexpr int64_t kPartLength = kGroupLength << kGroupLevels;

}  // namespace ndforge::pairwise
