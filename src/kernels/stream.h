// How words are addressed in the random stream. docs/random.md is the specification.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "base/inline.h"

namespace ndforge {

// One draw of one generator: an endless sequence of 128-bit blocks.
struct Stream {
  uint64_t seed;
  uint64_t draw;
};

using Block = std::array<uint32_t, 4>;

// Block numbers from here on are kept for samplers that need more words.
inline constexpr int64_t kMaxSampleElements = int64_t{1} << 48;

inline constexpr int kMaxSets = 1 << 16;

// Set k of an element's words comes from this much further on, k times.
inline constexpr uint64_t kBlocksPerSet = uint64_t{1} << 48;

// How many sets of words a sampler takes for one attempt.
template <class S>
inline constexpr int kSetsOf = 1;
template <class S>
  requires requires { S::kSets; }
inline constexpr int kSetsOf<S> = S::kSets;

template <class S>
inline constexpr bool kCanReject = requires { S::kRejects; };

// For a sampler that rejects. Both are the bits of an element.
struct Rejection {
  uint64_t marker = UINT64_MAX;  // A NaN, as a float.
  uint64_t fallback = 0;         // For an element that has used all its sets.
};

// A block gives four elements that compute in 32 bits, or two of 64.
template <class T>
inline constexpr int64_t kElementsPerBlock = sizeof(T) == 8 ? 2 : 4;

struct PhiloxKeys {
  NDF_INLINE explicit PhiloxKeys(uint64_t seed) {
    for (uint32_t round = 0; round < rounds.size(); ++round) {
      rounds[round] = {static_cast<uint32_t>(seed) + round * 0x9E3779B9,
                       static_cast<uint32_t>(seed >> 32) + round * 0xBB67AE85};
    }
  }

  std::array<std::array<uint32_t, 2>, 10> rounds;
};

}  // namespace ndforge
