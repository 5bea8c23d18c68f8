// NDFArrayToString. The expected texts are from NumPy 2.5's array2string(x, separator=", ").

#include "support/support.h"

namespace ndforge::test {
namespace {

std::string Text(const Array& x, int indent = 0) {
  return Get<const char*>(NDFArrayToString, x, indent);
}

std::string Text(const Values& values, NDFDType dtype = NDF_FLOAT32) {
  return Text(FromValues(values, {std::ssize(values)}, dtype));
}

// Lets an expected text start on a line of its own.
std::string Lines(const Shape& shape) { return "\n" + Text(Iota(shape, NDF_INT64)); }

TEST(ToStringTest, ZeroDimensionalAndEmptyArrays) {
  EXPECT_EQ(Text(Filled(1.5, {})), "1.5");
  EXPECT_EQ(Text(Filled(1, {})), "1.");
  EXPECT_EQ(Text(Filled(7, {}, NDF_INT64)), "7");
  EXPECT_EQ(Text(Empty({0, 3})), "[]");
}

TEST(ToStringTest, IntegersAndBoolsAlignRight) {
  EXPECT_EQ(Text({1, -20, 300}, NDF_INT64), "[  1, -20, 300]");
  EXPECT_EQ(Text({-128, 65}, NDF_INT8), "[-128,   65]");
  EXPECT_EQ(Text(FromVector<uint64_t>({UINT64_MAX, 0})),
            "[18446744073709551615,                    0]");
  EXPECT_EQ(Text({1, 0}, NDF_BOOL), "[ True, False]");
}

TEST(ToStringTest, FloatsAlignOnThePointWithTheDigitsThatTheirTypeNeeds) {
  EXPECT_EQ(Text({1, 2, 3}), "[1., 2., 3.]");
  EXPECT_EQ(Text({0.5, -1.25, 100}), "[  0.5 ,  -1.25, 100.  ]");
  EXPECT_EQ(Text({0.1, 1.0 / 3}), "[0.1       , 0.33333334]");
  EXPECT_EQ(Text({0.1, 1.0 / 3}, NDF_FLOAT64), "[0.1       , 0.33333333]");
  EXPECT_EQ(Text({0.1, 2.5}, NDF_FLOAT16), "[0.1, 2.5]");
}

TEST(ToStringTest, SpecialValues) {
  EXPECT_EQ(Text({kNaN, kInf, -kInf, 1.5}), "[ nan,  inf, -inf,  1.5]");
  EXPECT_EQ(Text({-0.0, 0.0}, NDF_FLOAT64), "[-0.,  0.]");
}

TEST(ToStringTest, AWideRangeUsesExponents) {
  EXPECT_EQ(Text({1e-5, 1, 1000}), "[1.e-05, 1.e+00, 1.e+03]");
  EXPECT_EQ(Text({1.5e10, -2.25e-3}, NDF_FLOAT64), "[ 1.50e+10, -2.25e-03]");
  EXPECT_EQ(Text({0.5, 1000}, NDF_FLOAT64), "[5.e-01, 1.e+03]");
  EXPECT_EQ(Text({1e100, 1}, NDF_FLOAT64), "[1.e+100, 1.e+000]");
}

TEST(ToStringTest, ComplexNumbers) {
  EXPECT_EQ(Text(FromVector<std::complex<float>>({{1, 2}, {-0.5, -1.25}})),
            "[ 1. +2.j  , -0.5-1.25j]");
}

TEST(ToStringTest, BlocksAreSetApartByBlankLines) {
  EXPECT_EQ(Lines({2, 2, 3}), R"(
[[[ 0,  1,  2],
  [ 3,  4,  5]],

 [[ 6,  7,  8],
  [ 9, 10, 11]]])");
}

TEST(ToStringTest, LongRowsWrap) {
  EXPECT_EQ(Lines({2, 25}), R"(
[[ 0,  1,  2,  3,  4,  5,  6,  7,  8,  9, 10, 11, 12, 13, 14, 15, 16, 17,
  18, 19, 20, 21, 22, 23, 24],
 [25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42,
  43, 44, 45, 46, 47, 48, 49]])");
}

TEST(ToStringTest, OverAThousandElementsAreAbridged) {
  EXPECT_THAT(Lines({1000}), Not(HasSubstr("...")));
  EXPECT_EQ(Lines({1001}), "\n[   0,    1,    2, ...,  998,  999, 1000]");
  EXPECT_EQ(Lines({40, 30}), R"(
[[   0,    1,    2, ...,   27,   28,   29],
 [  30,   31,   32, ...,   57,   58,   59],
 [  60,   61,   62, ...,   87,   88,   89],
 ...,
 [1110, 1111, 1112, ..., 1137, 1138, 1139],
 [1140, 1141, 1142, ..., 1167, 1168, 1169],
 [1170, 1171, 1172, ..., 1197, 1198, 1199]])");
  EXPECT_THAT(Lines({7, 2, 100}), HasSubstr("598,  599]],\n\n ...,\n\n [[ 800,  801"));
}

TEST(ToStringTest, TheIndentActsAsNumPysPrefix) {
  EXPECT_EQ(Text(Iota({2, 2}, NDF_INT64), 6), "[[0, 1],\n       [2, 3]]");
}

TEST(ToStringTest, AViewOnAnyDeviceReadsInLogicalOrder) {
  for (const NDFDevice device : Devices()) {
    EXPECT_EQ(Text(Transpose(Iota({2, 3}, NDF_INT64, device))), "[[0, 3],\n [1, 4],\n [2, 5]]");
    EXPECT_EQ(Text(Iota({40, 30}, NDF_INT64, device)), Text(Iota({40, 30}, NDF_INT64)));
  }
}

}  // namespace
}  // namespace ndforge::test
