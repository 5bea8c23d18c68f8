// The calling thread's floating-point control bits.
#ifndef NDFORGE_TESTS_ABI_SUPPORT_FLOAT_MODE_H_
#define NDFORGE_TESTS_ABI_SUPPORT_FLOAT_MODE_H_

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace ndforge::test {

#ifdef __x86_64__
inline constexpr unsigned kDefaultFloatMode = _MM_MASK_MASK;
inline constexpr unsigned kRoundUpward = _MM_ROUND_UP;
inline constexpr unsigned kFlushToZero = 0x8040;  // Both results and operands.

inline unsigned FloatMode() { return _mm_getcsr() & ~_MM_EXCEPT_MASK; }
inline void SetFloatMode(unsigned mode) { _mm_setcsr(mode); }
#else
inline constexpr unsigned kDefaultFloatMode = 0;
inline constexpr unsigned kRoundUpward = 1U << 22;
inline constexpr unsigned kFlushToZero = 1U << 24;

inline unsigned FloatMode() { return __builtin_aarch64_get_fpcr(); }
inline void SetFloatMode(unsigned mode) { __builtin_aarch64_set_fpcr(mode); }
#endif

}  // namespace ndforge::test

#endif  // NDFORGE_TESTS_ABI_SUPPORT_FLOAT_MODE_H_
