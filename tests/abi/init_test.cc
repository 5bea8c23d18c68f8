// The initializers.

#include "support/statistics.h"
#include "support/support.h"

namespace ndforge::test {
namespace {

NDF_BACKEND_SUITE(InitTest);

Arguments Seeded(const Arguments& arguments = {}) {
  return arguments + Arguments{{"generator", Generator(42)}};
}

Values Outer(const Values& rows, const Values& columns) {
  Values product;
  for (const double row : rows) {
    for (const double column : columns) product.push_back(row * column);
  }
  return product;
}

TEST_P(InitTest, ConstantInitializersTakeNoDraw) {
  const Generator generator(1);
  const Arguments seeded = {{"generator", generator}};

  for (const NDFDType dtype : kFloatDTypes) {
    EXPECT_THAT(Fill("init.ones", {2}, dtype, seeded), HasValues({1, 1}));
    EXPECT_THAT(Fill("init.zeros", {2}, dtype, seeded), HasValues({0, 0}));
    EXPECT_THAT(Fill("init.constant", {2}, dtype, seeded + Arguments{{"value", 0.1}}),
                HasValues({0.1, 0.1}));
    EXPECT_THAT(Fill("init.loc_bias", {6}, dtype, seeded), HasValues({1, 0, 0, 0, 1, 0}));
    EXPECT_THAT(Fill("init.bilinear", {1, 1, 1, 1}, dtype, seeded), HasValues({1}));
  }
  EXPECT_EQ(StateOf(generator), (State{1, 0}));
}

TEST_P(InitTest, UniformAndNormalHaveMXNetsDefaults) {
  EXPECT_THAT(Fill("init.uniform", {99}, NDF_FLOAT32, Seeded()),
              HasBytes(reference::Uniform({.seed = 42}, NDF_FLOAT32, 99, -0.07, 0.07)));
  EXPECT_THAT(Fill("init.normal", {99}, NDF_FLOAT32, Seeded()),
              HasBytes(reference::Normal({.seed = 42}, NDF_FLOAT32, 99, 0, 0.01)));
}

// The fans are 288 and 576, so the scale is sqrt(3 / 432) = 1 / 12.
TEST_P(InitTest, XavierIsCentredOnZeroWithTheScaleOfItsFans) {
  const auto xavier = [](const Arguments& arguments) {
    return ToValues(Fill("init.xavier", {64, 32, 3, 3}, NDF_FLOAT32, Seeded(arguments)));
  };
  const Values uniform = xavier({});
  const Values gaussian = xavier({{"rnd_type", "gaussian"}});
  const Values msra = xavier({{"rnd_type", "gaussian"}, {"factor_type", "in"}, {"magnitude", 2}});

  EXPECT_THAT(uniform, Each(AllOf(Ge(-1.0 / 12), Le(1.0 / 12))));
  EXPECT_THAT(uniform, AllOf(testing::Contains(Lt(-0.083)), testing::Contains(Ge(0.083))));
  EXPECT_NEAR(Mean(gaussian), 0, 0.003);
  EXPECT_NEAR(StandardDeviation(gaussian), 1.0 / 12, 0.03 / 12);
  EXPECT_NEAR(StandardDeviation(msra), 1.0 / 12, 0.03 / 12);
}

TEST_P(InitTest, XavierIsAPlainDrawAtTheFormulasScale) {
  for (const Shape& shape :
       {Shape{7, 13}, Shape{5, 3, 11}, Shape{64, 8, 3, 3}, Shape{2, 3, 4, 5, 6}}) {
    for (const char* factor_type : {"avg", "in", "out"}) {
      const double scale = reference::XavierScale(shape, factor_type, 2.34);
      const Arguments fans = {{"factor_type", factor_type}, {"magnitude", 2.34}};

      EXPECT_THAT(
          Fill("init.xavier", shape, NDF_FLOAT64, Seeded(fans)),
          HasBytes(reference::Uniform({.seed = 42}, NDF_FLOAT64, CountOf(shape), -scale, scale)));
      EXPECT_THAT(Fill("init.xavier", shape, NDF_FLOAT32,
                       Seeded(fans + Arguments{{"rnd_type", "gaussian"}})),
                  HasBytes(reference::Normal({.seed = 42}, NDF_FLOAT32, CountOf(shape), 0, scale)));
    }
  }
}

TEST_P(InitTest, XavierAcceptsAnEmptyWeightWhoseFanIsZero) {
  for (const char* factor_type : {"avg", "in", "out"}) {
    for (const Shape& shape : {Shape{0, 5}, Shape{5, 0}, Shape{5, 5, 0}}) {
      EXPECT_EQ(TryInvoke("init.xavier", {{"factor_type", factor_type}},
                          Empty(shape, NDF_FLOAT32, device())),
                0)
          << MXGetLastError();
    }
  }
}

TEST_P(InitTest, BilinearIsTheOuterProductOfTwoTents) {
  const Values three = {0.5, 1, 0.5};
  const Values four = {0.25, 0.75, 0.75, 0.25};
  const Values five = {1.0 / 3, 2.0 / 3, 1, 2.0 / 3, 1.0 / 3};

  for (const NDFDType dtype : {NDF_FLOAT16, NDF_BFLOAT16, NDF_FLOAT32}) {
    EXPECT_THAT(Fill("init.bilinear", {1, 1, 4, 4}, dtype), HasValues(Outer(four, four)));
    EXPECT_THAT(Fill("init.bilinear", {1, 1, 5, 5}, dtype), HasValues(Outer(five, five)));
    EXPECT_THAT(Fill("init.bilinear", {1, 1, 3, 3}, dtype), HasValues(Outer(three, three)));
    EXPECT_THAT(Fill("init.bilinear", {2, 3, 3, 4}, dtype),
                HasValues(Outer(Values(6, 1), Outer(three, four))));
  }
}

Values MXNetsTent(int width) {
  const int f = (width + 1) / 2;
  const double centre = ((2.0 * f) - 1 - (f % 2)) / (2 * f);
  Values tent(width);
  for (int x = 0; x < width; ++x) tent[x] = 1 - std::abs((static_cast<double>(x) / f) - centre);
  return tent;
}

TEST_P(InitTest, BilinearIsSymmetricAndEqualsMXNetsWhereverThatIs) {
  const auto is_near = [](const Values& x) {
    return testing::Pointwise(testing::DoubleNear(1e-15), x);
  };
  std::vector<int> shared_widths;

  for (int width = 1; width <= 17; ++width) {
    const Values ours = ToValues(Fill("init.bilinear", {1, 1, 1, width}, NDF_FLOAT64));
    const Values theirs = MXNetsTent(width);
    EXPECT_EQ(ours, Values(ours.rbegin(), ours.rend())) << width;
    if (!testing::Value(theirs, is_near({theirs.rbegin(), theirs.rend()}))) continue;
    EXPECT_THAT(ours, is_near(theirs)) << width;
    shared_widths.push_back(width);
  }
  EXPECT_THAT(shared_widths, ElementsAre(1, 4, 5, 8, 9, 12, 13, 16, 17));
}

TEST_P(InitTest, AViewIsFilledByItsOwnShape) {
  const Array kernel = Transpose(Empty({4, 3, 2, 1}, NDF_FLOAT32, device()));
  const Array bias = Slice(Empty({12}, NDF_FLOAT32, device()), 0, "None", "None", -2);

  EXPECT_THAT(Invoke("init.bilinear", {}, kernel), HasValues(reference::Bilinear({1, 2, 3, 4})));
  EXPECT_THAT(Invoke("init.xavier", Seeded(), kernel),
              HasBytes(ToBytes(Invoke("init.xavier", Seeded(), Empty({1, 2, 3, 4})))));
  EXPECT_THAT(Invoke("init.loc_bias", {}, bias), HasValues({1, 0, 0, 0, 1, 0}));
}

TEST_P(InitTest, AnArrayOfTheWrongShapeIsRefusedAndUnchanged) {
  const Array x = Filled(7, {5}, NDF_FLOAT32, device());

  for (const char* op : {"init.xavier", "init.bilinear", "init.loc_bias"}) {
    EXPECT_THAT(TryInvoke(op, {}, x), FailsWith(NDF_INVALID_ARGUMENT, {op, "(5,)"}));
  }
  EXPECT_THAT(x, HasValues(Values(5, 7)));
}

TEST(InitArgumentsTest, AnInitializerNeedsAnArrayToFill) {
  EXPECT_THAT(TryInvoke("init.ones"), FailsWith(NDF_INVALID_ARGUMENT, {"init.ones: ", "out"}));
}

}  // namespace
}  // namespace ndforge::test
