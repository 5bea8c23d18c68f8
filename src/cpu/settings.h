#pragma once

#include <cstdint>
#include <string_view>

namespace ndforge::cpu {

enum class SimdLevel : uint8_t { kBaseline, kAvx2, kAvx512 };

inline constexpr int kMaxThreads = 1024;

// Reads NDFORGE_NUM_THREADS and NDFORGE_SIMD for the settings that are not yet made, and fails if
// one is malformed. It must have succeeded before the getters below are called.
void LoadSettings();

int NumThreads() noexcept;
SimdLevel CurrentSimdLevel() noexcept;
const char* SimdLevelName() noexcept;

void SetNumThreads(int count);
void CapSimdLevel(std::string_view name);

}  // namespace ndforge::cpu
