#include "support/reference.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <initializer_list>
#include <numbers>
#include <stdexcept>

// Compiles cuRAND's device functions for the host.
#define QUALIFIERS static inline
#include <curand_kernel.h>

namespace ndforge::test::reference {
namespace {

// Enough words for `count` elements of `words_each`, in whole blocks.
std::vector<uint32_t> WordsFor(State state, int64_t count, int words_each) {
  return Words(state, 0, ((count * words_each) + 3) / 4);
}

uint64_t WideWord(const std::vector<uint32_t>& words, int64_t index) {
  return words[2 * index] | (uint64_t{words[(2 * index) + 1]} << 32);
}

// The arithmetic uses the bounds rounded to T, and the clamp uses them as they were given.
template <class T>
Values ScaleAndClamp(Values fractions, NDFDType dtype, double low, double high) {
  double least = RoundTo(dtype, low);
  if (least < low) least = NextAfter(dtype, least, HUGE_VAL);
  double greatest = RoundTo(dtype, high);
  if (greatest >= high) greatest = NextAfter(dtype, greatest, -HUGE_VAL);
  if (least > greatest) throw std::invalid_argument("the range holds no value of the type");

  const T shrink = std::isinf(static_cast<T>(high) - static_cast<T>(low)) ? 2 : 1;
  const T start = static_cast<T>(low) / shrink;
  const T width = (static_cast<T>(high) / shrink) - start;
  for (double& value : fractions) {
    const T sample = std::fma(static_cast<T>(value), width, start) * shrink;
    value = std::clamp(RoundTo(dtype, sample), least, greatest);
  }
  return fractions;
}

// The coefficients run from the highest power down.
float Polynomial(float x, std::initializer_list<float> coefficients) {
  float sum = 0;
  for (const float coefficient : coefficients) sum = std::fma(sum, x, coefficient);
  return sum;
}

float MinusTwoLog(float u) {
  // u = (1 + f) * 2^exponent, with 1 + f in [sqrt(1/2), sqrt(2)).
  int exponent = 0;
  float fraction = std::frexp(u, &exponent);
  if (fraction < std::bit_cast<float>(0x3f3504f3)) {
    fraction *= 2;
    --exponent;
  }
  const float f = fraction - 1;
  const float p = Polynomial(f, {-0.17487891F, 0.287546605F, -0.298981905F, 0.331213921F,
                                 -0.399139553F, 0.500043094F, -0.666683674F, 0.999999762F, -2.0F});
  return std::fma(static_cast<float>(exponent), -2 * std::numbers::ln2_v<float>, p * f);
}

std::array<float, 2> NormalPair(uint32_t radius_word, uint32_t angle_word) {
  const float u = std::fma(static_cast<float>(radius_word >> 1), 0x1p-31F, 0x1p-32F);
  const float root = std::sqrt(MinusTwoLog(u));
  const float radius = (angle_word >> 31) != 0 ? -root : root;
  // In right angles.
  const float angle = static_cast<float>(static_cast<int32_t>(angle_word << 1)) * 0x1p-31F;
  const float square = angle * angle;
  const float sine = angle * Polynomial(square, {0.000151675122F, -0.00467415061F, 0.0796899199F,
                                                 -0.645963788F, 1.57079637F});
  const float cosine =
      Polynomial(square, {0.00085816253F, -0.0208105706F, 0.253650695F, -1.23369825F, 0.99999994F});
  return {radius * sine, radius * cosine};
}

double Tent(int64_t position, int64_t width) {
  const auto w = static_cast<double>(width);
  return 1 - (std::abs(static_cast<double>(position) - ((w - 1) / 2)) / std::ceil(w / 2));
}

}  // namespace

std::vector<uint32_t> Words(State state, uint64_t first_block, int64_t num_blocks) {
  curandStatePhilox4_32_10_t philox;
  // The offset counts words, and 4 * first_block need not fit in 64 bits.
  curand_init(state.seed, state.draw, first_block, &philox);
  for (int i = 0; i < 3; ++i) skipahead(first_block, &philox);

  std::vector<uint32_t> words;
  words.reserve(4 * num_blocks);
  for (int64_t i = 0; i < num_blocks; ++i) {
    const uint4 block = curand4(&philox);
    words.insert(words.end(), {block.x, block.y, block.z, block.w});
  }
  return words;
}

uint64_t NamedSeed(uint64_t parent_seed, std::string_view name) {
  uint64_t fnv1a = 0xcbf29ce484222325;
  for (const char c : name) fnv1a = (fnv1a ^ static_cast<uint8_t>(c)) * 0x100000001b3;
  return WideWord(Words({.seed = parent_seed, .draw = UINT64_MAX}, fnv1a, 1), 0);
}

Bytes Uniform(State state, NDFDType dtype, int64_t count, double low, double high) {
  const bool wide = dtype == NDF_FLOAT64;
  const std::vector<uint32_t> words = WordsFor(state, count, wide ? 2 : 1);
  Values fractions(count);
  for (int64_t i = 0; i < count; ++i) {
    fractions[i] =
        wide ? static_cast<double>(WideWord(words, i) >> 11) * 0x1p-53 : (words[i] >> 8) * 0x1p-24;
  }
  const auto scale_and_clamp = wide ? ScaleAndClamp<double> : ScaleAndClamp<float>;
  return Encode(dtype, scale_and_clamp(std::move(fractions), dtype, low, high));
}

Bytes Normal(State state, NDFDType dtype, int64_t count, double loc, double scale) {
  if (dtype == NDF_FLOAT64) throw std::invalid_argument("float64 normals have no exact reference");
  const std::vector<uint32_t> words = WordsFor(state, count, 1);
  Values values;
  values.reserve(words.size());
  for (size_t i = 0; i < words.size(); i += 2) {
    for (const float z : NormalPair(words[i], words[i + 1])) {
      values.push_back(std::fma(z, static_cast<float>(scale), static_cast<float>(loc)));
    }
  }
  values.resize(count);
  return Encode(dtype, values);
}

std::vector<PreciseNormal> PreciseNormals(State state, int64_t count) {
  const std::vector<uint32_t> words = WordsFor(state, count, 2);
  std::vector<PreciseNormal> normals;
  for (int64_t i = 0; i < count; i += 2) {
    const uint64_t angle_word = WideWord(words, i + 1);
    const long double u = (static_cast<long double>(WideWord(words, i) >> 12) + 0.5L) * 0x1p-52L;
    const long double root = std::sqrt(-2 * std::log(u));
    const long double radius = (angle_word >> 63) != 0 ? -root : root;
    const long double angle =
        static_cast<long double>(static_cast<int64_t>(angle_word << 1) >> 12) * 0x1p-51L *
        std::numbers::pi_v<long double> / 2;
    for (const long double factor : {std::sin(angle), std::cos(angle)}) {
      normals.push_back({.value = radius * factor, .radius = static_cast<double>(root)});
    }
  }
  normals.resize(count);
  return normals;
}

double XavierScale(const Shape& shape, std::string_view factor_type, double magnitude) {
  const int64_t area = CountOf(Shape(shape.begin() + 2, shape.end()));
  const auto fan_out = static_cast<double>(shape[0] * area);
  const auto fan_in = static_cast<double>(shape[1] * area);
  if (factor_type == "in") return std::sqrt(magnitude / fan_in);
  if (factor_type == "out") return std::sqrt(magnitude / fan_out);
  return std::sqrt(magnitude / ((fan_in + fan_out) / 2));
}

Values Bilinear(const Shape& shape) {
  const int64_t height = shape[shape.size() - 2];
  const int64_t width = shape.back();
  Values values(CountOf(shape));
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    values[i] = Tent(i / width % height, height) * Tent(i % width, width);
  }
  return values;
}

}  // namespace ndforge::test::reference
