// Tells the host, through NDFSetLongCallHook(), that the current call will take a while.
#pragma once

#include <atomic>
#include <cstdint>

namespace ndforge {

inline std::atomic<void (*)()> long_call_hook = nullptr;

inline void AnnounceLongCall() {
  if (auto* hook = long_call_hook.load(std::memory_order_acquire)) hook();
}

inline void AnnounceWork(int64_t elements) {
  constexpr int64_t kLong = int64_t{1} << 15;
  if (elements >= kLong) AnnounceLongCall();
}

}  // namespace ndforge
