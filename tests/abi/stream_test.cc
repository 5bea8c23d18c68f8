// The bits of the random stream, against known answers, cuRAND and the scalar reference.
#include <cmath>

#include "support/support.h"

namespace ndforge::test {
namespace {

NDF_BACKEND_SUITE(StreamTest);

// Each of the four 32-bit halves of a state differs somewhere in these.
constexpr std::array kStates = {State{.seed = 0, .draw = 0}, State{.seed = 42, .draw = 7},
                                State{.seed = 0x0123456789abcdef, .draw = 0xfedcba9876543210},
                                State{.seed = UINT64_MAX, .draw = UINT64_MAX - 1}};

Arguments At(State state) { return {{"generator", Generator(state.seed, state.draw)}}; }

TEST(CurandTest, GivesTheKnownBlocks) {
  EXPECT_THAT(reference::Words({0, 0}, 0, 1),
              ElementsAre(0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8));
  EXPECT_THAT(reference::Words({42, 7}, 5, 1),
              ElementsAre(0x0d09deb5, 0xeaac8166, 0x698984a0, 0x6c98929f));
}

TEST_P(StreamTest, UniformGivesTheKnownAnswer) {
  const Array x = Fill("random.uniform", {1 << 20}, NDF_FLOAT32, At({.seed = 42}));

  EXPECT_THAT(ToVector<float>(Slice(x, 0, 0, 4)),
              ElementsAre(0.61295986F, 0.46858650F, 0.07323170F, 0.34086150F));
  EXPECT_EQ(Sha256(ToBytes(x)), "b0c6a693234b83bc8b7214be20951b90f096f1a3cdc4bc816592a517b9ea5f7d");
}

TEST_P(StreamTest, NormalGivesTheKnownAnswer) {
  const Array x = Fill("random.normal", {1 << 20}, NDF_FLOAT32, At({.seed = 42}));

  EXPECT_THAT(ElementsOf<uint32_t>(ToBytes(Slice(x, 0, 0, 4))),
              ElementsAre(0xbe46ace8, 0x3f785e5b, 0xbff6433d, 0x3f9e28d1));
  EXPECT_EQ(Sha256(ToBytes(x)), "84b968690c616ff5357e2ccfafa181820ee9c28cdb417627dc536a01e4ca6fa6");
}

// A float64 uniform shows 53 bits of two words, and a float32 one 24 bits of one.
TEST_P(StreamTest, WordsAreCurands) {
  constexpr int64_t kBlocks = 3001;
  for (const State state : kStates) {
    const std::vector<uint32_t> words = reference::Words(state, 0, kBlocks);
    const Values singles = ToValues(Fill("random.uniform", {4 * kBlocks}, NDF_FLOAT32, At(state)));
    const Values doubles = ToValues(Fill("random.uniform", {2 * kBlocks}, NDF_FLOAT64, At(state)));

    for (size_t i = 0; i < words.size(); i += 2) {
      const auto both = static_cast<uint64_t>(doubles[i / 2] * 0x1p64);
      const auto low = static_cast<uint32_t>(singles[i] * 0x1p32);
      ASSERT_EQ(both >> 32, words[i + 1]) << "word " << i + 1;
      ASSERT_EQ(low >> 8, words[i] >> 8) << "word " << i;
    }
  }
}

TEST_P(StreamTest, LongDrawsEqualTheReference) {
  constexpr int64_t kCount = 1 << 22;
  constexpr State kState = {.seed = 7};

  EXPECT_THAT(Fill("random.normal", {kCount}, NDF_FLOAT32, At(kState)),
              HasBytes(reference::Normal(kState, NDF_FLOAT32, kCount)));
  EXPECT_THAT(Fill("random.uniform", {kCount}, NDF_FLOAT32, At(kState)),
              HasBytes(reference::Uniform(kState, NDF_FLOAT32, kCount)));
}

TEST_P(StreamTest, UniformEqualsTheReferenceOnAnyRange) {
  constexpr int64_t kCount = 5003;
  const std::vector<std::pair<double, double>> ranges = {
      {0, 1},     {-1, 0},       {-0.07, 0.07}, {0.1, 0.3},    {-7.3, -7.1},
      {100, 101}, {-1e-6, 1e-6}, {0, 1e-39},    {-3e38, 3e38}, {-1e5, 1e5}};
  for (const NDFDType dtype : kFloatDTypes) {
    for (size_t i = 0; const auto& [low, high] : ranges) {
      SCOPED_TRACE(fmt::format("[{}, {})", low, high));
      const State state = kStates[i++ % kStates.size()];

      EXPECT_THAT(Fill("random.uniform", {kCount}, dtype,
                       At(state) + Arguments{{"low", low}, {"high", high}}),
                  HasBytes(reference::Uniform(state, dtype, kCount, low, high)));
    }
  }
}

// float32 rounds both bounds down, which puts the first outside the range and the second inside.
TEST_P(StreamTest, UniformKeepsToTheBoundsAsGiven) {
  constexpr double kLow = 1 + 0x1p-25;
  constexpr double kHigh = kLow + 0x1p-22;

  const Array x = Fill("random.uniform", {1001}, NDF_FLOAT32,
                       At({}) + Arguments{{"low", kLow}, {"high", kHigh}});

  EXPECT_THAT(ToValues(x), Each(AllOf(Ge(kLow), Lt(kHigh))));
  EXPECT_THAT(x, HasBytes(reference::Uniform({}, NDF_FLOAT32, 1001, kLow, kHigh)));
}

TEST_P(StreamTest, Float64UniformHalvesAWidthThatOverflows) {
  const Arguments range = {{"low", -1.5e308}, {"high", 1.7e308}};

  EXPECT_THAT(Fill("random.uniform", {1001}, NDF_FLOAT64, At({}) + range),
              HasBytes(reference::Uniform({}, NDF_FLOAT64, 1001, -1.5e308, 1.7e308)));
}

TEST_P(StreamTest, NormalEqualsTheReferenceAtAnyLocationAndScale) {
  constexpr int64_t kCount = 20011;
  // The last three reach float16's subnormals and infinities, and float32's subnormals.
  const std::vector<std::pair<double, double>> parameters = {{0, 1},    {0.1, 0.02}, {-1000, 3},
                                                             {0, 1e-6}, {0, 3e4},    {0, 1e-39}};
  for (const NDFDType dtype : {NDF_FLOAT16, NDF_BFLOAT16, NDF_FLOAT32}) {
    for (size_t i = 0; const auto& [loc, scale] : parameters) {
      SCOPED_TRACE(fmt::format("loc {}, scale {}", loc, scale));
      const State state = kStates[i++ % kStates.size()];

      EXPECT_THAT(Fill("random.normal", {kCount}, dtype,
                       At(state) + Arguments{{"loc", loc}, {"scale", scale}}),
                  HasBytes(reference::Normal(state, dtype, kCount, loc, scale)));
    }
  }
}

TEST_P(StreamTest, Float64NormalIsWithinFourUlpsOfTheRadius) {
  constexpr int64_t kCount = (1 << 18) + 1;
  for (const State state : kStates) {
    const Values actual = ToValues(Fill("random.normal", {kCount}, NDF_FLOAT64, At(state)));

    for (size_t i = 0; const auto& [value, radius] : reference::PreciseNormals(state, kCount)) {
      const double ulp = std::nextafter(radius, kInf) - radius;
      ASSERT_LE(std::abs(actual[i] - value), 4 * ulp) << "element " << i;
      ++i;
    }
  }
}

TEST_P(StreamTest, Float64NormalIsScaledWithOneRounding) {
  Values expected = ToValues(Fill("random.normal", {1001}, NDF_FLOAT64, At({})));
  for (double& z : expected) z = std::fma(z, 0.3, 0.1);

  EXPECT_THAT(
      Fill("random.normal", {1001}, NDF_FLOAT64, At({}) + Arguments{{"loc", 0.1}, {"scale", 0.3}}),
      HasValues(expected));
}

}  // namespace
}  // namespace ndforge::test
