#include "cuda/teams.h"

#include <algorithm>
#include <bit>

namespace ndforge::cuda {
namespace {

constexpr int64_t kWarp = 32;
constexpr int64_t kLongestRun = 8;
// Less than this for each thread does not repay the launch that joins the parts.
constexpr int64_t kLeastPerThread = 48;

int64_t PowerOfTwoFor(int64_t count) {
  return static_cast<int64_t>(std::bit_ceil<uint64_t>(std::min<int64_t>(count, kThreadsPerBlock)));
}

}  // namespace

Teams::Teams(int64_t lines, int64_t length, bool is_dense, int64_t threads,
             int64_t max_parts_per_member)
    : lines_(lines), length_(length) {
  // A warp must read neighbouring elements: along one line if that is dense, else across lines.
  const int64_t wanted = PowerOfTwoFor(DivideUp(threads, lines));
  const int64_t coalesced =
      is_dense ? std::max(wanted, kWarp)
               : std::min(wanted, kThreadsPerBlock / std::min(PowerOfTwoFor(lines), kWarp));
  size_ = static_cast<int>(std::min(coalesced, PowerOfTwoFor(DivideUp(length, kLongestRun))));
  Arrange(is_dense);

  const int64_t parts = std::min(
      {threads / lines / size_, length / (size_ * kLeastPerThread), max_parts_per_member * size_});
  part_length_ = RoundUp(DivideUp(length, std::max<int64_t>(parts, 1)), kLongestRun * size_);
  parts_ = parts > 1 ? DivideUp(length, part_length_) : 1;
}

Teams::Teams(const LineShape& shape, int size, int64_t part_length)
    : lines_(shape.lines),
      length_(shape.length),
      parts_(std::max<int64_t>(DivideUp(shape.length, part_length), 1)),
      part_length_(part_length),
      size_(size) {
  Arrange(shape.is_dense);
}

void Teams::Arrange(bool is_dense) {
  per_block_ = kThreadsPerBlock / size_;
  rank_shift_ = is_dense ? 0 : std::countr_zero<unsigned>(per_block_);
  team_shift_ = is_dense ? std::countr_zero<unsigned>(size_) : 0;
  groups_ = Divisor(DivideUp(lines_, per_block_));
}

Teams Teams::OfWholeBlocks() {
  return {1, kLongestRun * kThreadsPerBlock, /*is_dense=*/true, kThreadsPerBlock, 0};
}

}  // namespace ndforge::cuda
