// The random stream and the initializers, restated from their definitions in plain scalar code on
// the words of cuRAND's generator. It shares no code with ndforge.
#ifndef NDFORGE_TESTS_ABI_SUPPORT_REFERENCE_H_
#define NDFORGE_TESTS_ABI_SUPPORT_REFERENCE_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "support/dtypes.h"

namespace ndforge::test {

// The state of a generator.
struct State {
  uint64_t seed = 0;
  uint64_t draw = 0;

  bool operator==(const State&) const = default;
};

namespace reference {

// What curand4() gives after curand_init(seed, draw, 4 * first_block).
std::vector<uint32_t> Words(State state, uint64_t first_block, int64_t num_blocks);

uint64_t NamedSeed(uint64_t parent_seed, std::string_view name);

Bytes Uniform(State state, NDFDType dtype, int64_t count, double low = 0, double high = 1);

// Not for float64, whose bits depend on the choice of polynomials.
Bytes Normal(State state, NDFDType dtype, int64_t count, double loc = 0, double scale = 1);

struct PreciseNormal {
  long double value;
  double radius;
};

// The standard normals that float64 draws approximate, from the C library's long double functions.
std::vector<PreciseNormal> PreciseNormals(State state, int64_t count);

double XavierScale(const Shape& shape, std::string_view factor_type = "avg", double magnitude = 3);

Values Bilinear(const Shape& shape);

}  // namespace reference
}  // namespace ndforge::test

#endif  // NDFORGE_TESTS_ABI_SUPPORT_REFERENCE_H_
