// Philox4x32-10 over any lane type. Each lane holds one block.
//
// Like every *-inl.h here, this is included inside a namespace that defines the lane primitives
// listed in scalar_lanes.h.

// Runs all ten rounds on several independent groups of counters, which hides the multiplier's
// latency. Only the low half of each 64-bit lane matters, on the way in and out.
template <class W, size_t kGroups>
NDF_INLINE void Philox(std::array<std::array<W, 4>, kGroups>& groups, const PhiloxKeys& keys) {
  NDF_UNROLL
  for (const auto& key : keys.rounds) {
    NDF_UNROLL
    for (auto& c : groups) {
      const W first = MultiplyLowHalves(c[0], 0xD2511F53);
      const W second = MultiplyLowHalves(c[2], 0xCD9E8D57);
      c = {XorWithKey(ShiftRight<32>(second), c[1], key[0]), second,
           XorWithKey(ShiftRight<32>(first), c[3], key[1]), first};
    }
  }
}
