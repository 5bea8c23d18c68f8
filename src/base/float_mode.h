#pragma once

#include <cstdint>

#ifdef __x86_64__
#include <xmmintrin.h>
#elif !defined(__aarch64__)
#error "ndforge supports x86-64 and AArch64"
#endif

namespace ndforge {

// Selects IEEE defaults (round to nearest, subnormals kept, no traps) for its lifetime. A host that
// runs with flush-to-zero or another rounding would otherwise get other bits.
class DefaultFloatMode {
 public:
  DefaultFloatMode() : saved_(Read()) {
    if (!IsDefault(saved_)) Write(kDefault);
  }
  ~DefaultFloatMode() {
    if (!IsDefault(saved_)) Write(saved_);
  }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;

 private:
#ifdef __x86_64__
  static constexpr uint32_t kDefault = _MM_MASK_MASK;
  static bool IsDefault(uint32_t mode) { return (mode & ~_MM_EXCEPT_MASK) == kDefault; }
  static uint32_t Read() { return _mm_getcsr(); }
  static void Write(uint32_t mode) { _mm_setcsr(mode); }
#else
  static constexpr uint32_t kDefault = 0;
  static bool IsDefault(uint32_t mode) { return mode == kDefault; }
  static uint32_t Read() { return __builtin_aarch64_get_fpcr(); }
  static void Write(uint32_t mode) { __builtin_aarch64_set_fpcr(mode); }
#endif

  uint32_t saved_;
};

}  // namespace ndforge
