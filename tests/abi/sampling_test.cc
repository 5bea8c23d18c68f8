// What random.normal and random.uniform promise of their values, and what they refuse.
#include <algorithm>
#include <cmath>
#include <span>

#include "support/statistics.h"
#include "support/support.h"

namespace ndforge::test {
namespace {

NDF_BACKEND_SUITE(SamplingTest);

Values Draw(const std::string& op, int count, NDFDType dtype) {
  return ToValues(Invoke(op, {{"shape", count}, {"dtype", dtype}, {"generator", Generator(1)}}));
}

TEST(DistributionTest, UniformNeverReachesOne) {
  for (const NDFDType dtype : {NDF_FLOAT16, NDF_BFLOAT16, NDF_FLOAT32}) {
    const Values x = Draw("random.uniform", 10'000'000, dtype);

    const auto [least, greatest] = std::ranges::minmax(x);
    EXPECT_GE(least, 0) << NameOf(dtype);
    EXPECT_LT(greatest, 1) << NameOf(dtype);
    EXPECT_NEAR(Mean(x), 0.5, 0.004) << NameOf(dtype);
  }
}

TEST(DistributionTest, NormalFollowsTheGaussianCurve) {
  constexpr int kCount = 1'000'000;
  for (const NDFDType dtype : {NDF_FLOAT32, NDF_FLOAT64}) {
    const Values x = Draw("random.normal", kCount, dtype);

    for (const double z : {-3.0, -2.0, -1.0, -0.3, 0.0, 0.3, 1.0, 2.0, 3.0}) {
      const double p = std::erfc(-z * std::sqrt(0.5)) / 2;
      const auto below = std::ranges::count_if(x, [&](double value) { return value < z; });
      EXPECT_NEAR(below, kCount * p, 5 * std::sqrt(kCount * p * (1 - p))) << z;
    }
  }
}

TEST(DistributionTest, NormalHasItsFarTails) {
  const Array x = Invoke("random.normal", {{"shape", 1 << 26}, {"generator", Generator(1)}});

  int beyond_four = 0;
  int beyond_five = 0;
  float largest = 0;
  for (const float z : std::span(static_cast<const float*>(x.info().data), x.size())) {
    beyond_four += std::abs(z) > 4 ? 1 : 0;
    beyond_five += std::abs(z) > 5 ? 1 : 0;
    largest = std::max(largest, std::abs(z));
  }
  EXPECT_NEAR(beyond_four, 4251, 330);
  EXPECT_THAT(beyond_five, AllOf(Ge(15), Le(70)));
  EXPECT_LT(largest, 6.67);
  EXPECT_THAT(InfoOf(OpNamed("random.normal")).doc, HasSubstr("6.66"));
}

TEST(DistributionTest, BFloat16NormalHasTailsToo) {
  const auto [least, greatest] =
      std::ranges::minmax(Draw("random.normal", 1'000'000, NDF_BFLOAT16));

  EXPECT_LT(least, -4);
  EXPECT_GT(greatest, 4);
}

TEST_P(SamplingTest, UniformExcludesHighWhereRoundingWouldReachIt) {
  const auto draw = [](NDFDType dtype, double low, double high) {
    return ToValues(Fill("random.uniform", {10'000}, dtype,
                         {{"low", low}, {"high", high}, {"generator", Generator(1)}}));
  };

  EXPECT_THAT(draw(NDF_FLOAT64, 0x1p32 - 3, 0x1p32 - 1),
              Each(AllOf(Ge(0x1p32 - 3), Lt(0x1p32 - 1))));
  for (const NDFDType dtype : kFloatDTypes) {
    EXPECT_THAT(draw(dtype, 1, NextAfter(dtype, 1, 2)), Each(1)) << NameOf(dtype);
  }
}

TEST(DistributionTest, Float64UniformExcludesHighOverManyDraws) {
  // One draw in about eight million rounds up to the bound.
  const Values x = ToValues(Invoke("random.uniform", {{"low", 0x1p32 - 3},
                                                      {"high", 0x1p32 - 1},
                                                      {"shape", 10'000'000},
                                                      {"dtype", NDF_FLOAT64},
                                                      {"generator", Generator(1)}}));

  EXPECT_LT(std::ranges::max(x), 0x1p32 - 1);
}

TEST_P(SamplingTest, ADegenerateDistributionGivesItsOneValue) {
  for (const NDFDType dtype : kFloatDTypes) {
    EXPECT_THAT(Fill("random.normal", {67}, dtype, {{"loc", 3}, {"scale", 0}}),
                HasValues(Values(67, 3)));
    EXPECT_THAT(Fill("random.uniform", {67}, dtype, {{"low", -2.5}, {"high", -2.5}}),
                HasValues(Values(67, -2.5)));
  }
}

TEST_P(SamplingTest, CreatesTheArrayThatItsArgumentsDescribe) {
  for (const char* op : kSamplers) {
    EXPECT_THAT(Invoke(op), IsArray({}, NDF_FLOAT32, kCpu));
    EXPECT_THAT(Invoke(op, {{"shape", Shape{2, 0}}, {"dtype", NDF_BFLOAT16}, {"device", device()}}),
                IsArray({2, 0}, NDF_BFLOAT16, device()));
  }
}

TEST_P(SamplingTest, ARefusedCallNamesTheCauseAndChangesNothing) {
  struct Case {
    std::string op;
    Arguments arguments;
    std::vector<std::string> phrases;
    NDFDType dtype = NDF_FLOAT32;
    NDFErrorKind kind = NDF_INVALID_ARGUMENT;
  };
  const NDFDevice elsewhere = device() == kCpu ? kCuda : kCpu;
  const std::vector<Case> cases = {
      {"random.normal", {{"scale", -1.5}}, {"scale", "-1.5"}},
      {"random.normal", {{"scale", kNaN}}, {"scale", "nan"}},
      {"random.normal", {{"scale", kInf}}, {"scale", "inf"}},
      {"random.normal", {{"loc", kNaN}}, {"loc", "nan"}},
      {"random.normal", {{"scale", 1e39}}, {"scale", "1e+39"}},
      {"random.normal", {{"shape", Shape{3, 2}}}, {"shape", "(3, 2)", "(2, 3)"}},
      {"random.normal", {{"device", elsewhere}}, {"cpu", "cuda:0"}},
      {"random.normal",
       {{"dtype", NDF_FLOAT64}},
       {"float64", "float32"},
       NDF_FLOAT32,
       NDF_INVALID_TYPE},
      {"random.normal", {}, {"int32"}, NDF_INT32, NDF_INVALID_TYPE},
      {"random.uniform", {}, {"bool"}, NDF_BOOL, NDF_INVALID_TYPE},
      {"random.uniform", {{"low", 2.5}, {"high", 1.5}}, {"low", "2.5", "high", "1.5"}},
      {"random.uniform", {{"low", kNaN}}, {"low", "nan"}},
      {"random.uniform", {{"high", kInf}}, {"high", "inf"}},
      {"random.uniform", {{"low", 1.001}, {"high", 1.002}}, {"bfloat16", "1.001"}, NDF_BFLOAT16},
      {"init.normal", {{"scale", -0.5}}, {"scale", "-0.5"}},
      {"init.uniform", {{"low", 1}}, {"low", "high", "0.07"}},
      {"init.xavier", {{"magnitude", -3}}, {"magnitude", "-3"}},
      {"init.xavier", {{"rnd_type", "cauchy"}}, {"rnd_type", "cauchy", "uniform", "gaussian"}},
      {"init.xavier", {}, {"int64"}, NDF_INT64, NDF_INVALID_TYPE},
  };
  const Generator generator(4, 5);
  const Arguments seeded = {{"generator", generator}};

  for (Case c : cases) {
    const Array out = Filled(1, {2, 3}, c.dtype, device());
    c.phrases.push_back(c.op + ": ");

    EXPECT_THAT(TryInvoke(c.op, c.arguments + seeded, out), FailsWith(c.kind, c.phrases));
    EXPECT_THAT(out, HasValues(Values(6, 1)));
    ASSERT_EQ(StateOf(generator), (State{4, 5}));
  }
  EXPECT_THAT(Fill("random.normal", {6}, NDF_FLOAT32, seeded),
              HasBytes(reference::Normal({4, 5}, NDF_FLOAT32, 6)));
}

TEST_P(SamplingTest, AFailedAllocationTakesNoDraw) {
  const Generator generator(4, 5);

  EXPECT_THAT(
      TryInvoke("random.normal",
                {{"shape", int64_t{1} << 47}, {"device", device()}, {"generator", generator}}),
      FailsWith(NDF_OUT_OF_MEMORY, {"random.normal: "}));
  EXPECT_EQ(StateOf(generator), (State{4, 5}));
}

}  // namespace
}  // namespace ndforge::test
