// Creating arrays, and views of them.

#include "support/support.h"

namespace ndforge::test {
namespace {

NDF_BACKEND_SUITE(CreationTest);
NDF_BACKEND_SUITE(ViewTest);

Array Reshape(const Array& x, const Shape& shape) {
  return Invoke("array.reshape", {{"x", x}, {"shape", shape}});
}

Array Permute(const Array& x, const Shape& axes) {
  return Invoke("array.permute_dims", {{"x", x}, {"axes", axes}});
}

bool ShareMemory(const Array& a, const Array& b) { return a.info().storage == b.info().storage; }

TEST_P(CreationTest, ANewArrayIsRowMajorAndWritable) {
  for (const NDFDType dtype : kAllDTypes) {
    const Array x = Empty({2, 3, 4}, dtype, device());

    EXPECT_THAT(x, IsArray({2, 3, 4}, dtype, device()));
    EXPECT_THAT(x.strides(), ElementsAre(12, 4, 1));
    EXPECT_EQ(x.size(), 24);
    EXPECT_GE(x.info().storage_bytes, 24 * SizeOf(dtype));
    EXPECT_TRUE(x.info().is_contiguous);
    EXPECT_FALSE(x.info().is_read_only);
  }
}

TEST_P(CreationTest, ZerosOnesAndFullFillEveryDTypeAndShape) {
  for (const NDFDType dtype : kAllDTypes) {
    for (const Shape& shape : {Shape{}, Shape{0, 3}, Shape{67}, Shape{301, 1001}, Shape(32, 1)}) {
      const Arguments like = {{"shape", shape}, {"dtype", dtype}, {"device", device()}};
      const auto is_all = [&](double value) {
        return AllOf(IsArray(shape, dtype, device()), HasValues(Values(CountOf(shape), value)));
      };

      EXPECT_THAT(Invoke("array.ones", like), is_all(1));
      EXPECT_THAT(Invoke("array.zeros", like), is_all(0));
      EXPECT_THAT(Invoke("array.full", like + Arguments{{"fill_value", 1}}), is_all(1));
    }
  }
}

TEST_P(CreationTest, AFillStaysInsideItsView) {
  for (const NDFDType dtype : kAllDTypes) {
    const Array x = Filled(1, {3, 4}, dtype, device());

    Invoke("array.zeros", {}, Slice(Slice(x, 0, 1, 3), 1, "None", "None", -2));

    EXPECT_THAT(x, HasValues({1, 1, 1, 1, 1, 0, 1, 0, 1, 0, 1, 0}));
  }
}

TEST(CreationArgumentsTest, FullTakesItsDTypeFromTheKindOfValue) {
  const auto dtype_for = [](const Value& value) {
    return Invoke("array.full", {{"shape", 1}, {"fill_value", value}}).dtype();
  };

  EXPECT_EQ(dtype_for(true), NDF_BOOL);
  EXPECT_EQ(dtype_for(2), NDF_INT64);
  EXPECT_EQ(dtype_for(2.0), NDF_FLOAT32);
  EXPECT_EQ(dtype_for(std::complex<double>(0, 1)), NDF_COMPLEX64);
}

TEST(CreationArgumentsTest, AShapeOrAnOutputIsRequired) {
  EXPECT_THAT(Invoke("array.zeros", {{"shape", 2}}), IsArray({2}, NDF_FLOAT32, kCpu));
  EXPECT_THAT(TryInvoke("array.zeros"),
              FailsWith(NDF_INVALID_ARGUMENT, {"array.zeros: ", "shape"}));
}

// Only the last pages are touched.
TEST(CreationArgumentsTest, SizesAndOffsetsHave64Bits) {
  constexpr int64_t kSize = (int64_t{1} << 31) + 8;
  const Array x = Empty({kSize}, NDF_UINT8);

  Invoke("array.ones", {}, Slice(x, 0, kSize - 2, "None"));

  EXPECT_EQ(x.size(), kSize);
  EXPECT_EQ(static_cast<const uint8_t*>(x.info().data)[kSize - 1], 1);
}

TEST_P(ViewTest, SlicesFollowPythonsRules) {
  const Array x = Iota({6}, NDF_INT16, device());

  EXPECT_THAT(Slice(x, 0, 1, 4), HasValues({1, 2, 3}));
  EXPECT_THAT(Slice(x, -1, -2, "None"), HasValues({4, 5}));
  EXPECT_THAT(Slice(x, 0, -99, 99, 4), HasValues({0, 4}));
  EXPECT_THAT(Slice(x, 0, "None", "None", -1), HasValues({5, 4, 3, 2, 1, 0}));
  EXPECT_THAT(Slice(x, 0, 99, 0, -2), HasValues({5, 3, 1}));
  EXPECT_THAT(Slice(x, 0, 2, -99, -1), HasValues({2, 1, 0}));
  EXPECT_THAT(Slice(x, 0, INT64_MIN, INT64_MAX, 5), HasValues({0, 5}));
  EXPECT_THAT(Invoke("array.slice", {{"x", x}, {"step", INT64_MAX}}), HasValues({0}));
  EXPECT_THAT(Invoke("array.slice", {{"x", x}, {"step", INT64_MIN}}), HasValues({5}));
  EXPECT_THAT(Slice(x, 0, 4, 2).shape(), ElementsAre(0));
  EXPECT_THAT(Slice(x, 0, 2, 4, -1).shape(), ElementsAre(0));
}

TEST_P(ViewTest, ViewsOfEveryDTypeReadAndWriteTheirParent) {
  for (const NDFDType dtype : kAllDTypes) {
    const Array x = Filled(0, {2, 3}, dtype, device());
    const Array view = Slice(Transpose(x), 0, "None", 0, -1);
    ASSERT_THAT(view, IsArray({2, 2}, dtype, device()));
    EXPECT_THAT(view.strides(), ElementsAre(-1, 3));
    EXPECT_FALSE(view.info().is_contiguous);

    Check(MXNDArraySyncCopyFromCPU(view, Encode(dtype, {1, 0, 1, 1}).data(), 4));

    EXPECT_THAT(x, HasValues({0, 1, 1, 0, 1, 0}));
    EXPECT_THAT(view, HasValues({1, 0, 1, 1}));
  }
}

TEST_P(ViewTest, PermuteDimsReordersTheAxes) {
  const Array x = Iota({2, 2, 3}, NDF_FLOAT32, device());

  EXPECT_THAT(Permute(x, {2, 0, -2}), AllOf(IsArray({3, 2, 2}, NDF_FLOAT32, device()),
                                            HasValues({0, 3, 6, 9, 1, 4, 7, 10, 2, 5, 8, 11})));
  EXPECT_THAT(Transpose(x), HasValues({0, 6, 3, 9, 1, 7, 4, 10, 2, 8, 5, 11}));
}

TEST_P(ViewTest, ReshapeIsAViewWhereOneIsPossibleAndElseACopy) {
  const Array x = Iota({2, 4}, NDF_FLOAT32, device());
  const Array evens = Reshape(Slice(x, 1, 0, 4, 2), {-1});
  const Array columns = Reshape(Transpose(x), {8});

  EXPECT_TRUE(ShareMemory(Reshape(x, {4, 1, -1}), x));
  EXPECT_TRUE(ShareMemory(Reshape(Transpose(x), {2, 2, 2}), x));
  EXPECT_THAT(Reshape(Transpose(x), {2, 2, 2}), HasValues({0, 4, 1, 5, 2, 6, 3, 7}));
  EXPECT_TRUE(ShareMemory(evens, x));
  EXPECT_THAT(evens, HasValues({0, 2, 4, 6}));
  EXPECT_FALSE(ShareMemory(columns, x));
  EXPECT_THAT(columns, HasValues({0, 4, 1, 5, 2, 6, 3, 7}));
  EXPECT_THAT(Reshape(Iota({1, 1}), {}).shape(), ElementsAre());
  EXPECT_THAT(Reshape(Empty({0, 4}), {2, -1, 2}).shape(), ElementsAre(2, 0, 2));
}

TEST_P(ViewTest, AViewOutlivesItsParent) {
  const Array view = Slice(Iota({1 << 16}, NDF_FLOAT32, device()), 0, 1, 3);

  const Array would_reuse_the_buffer = Filled(-1, {1 << 16}, NDF_FLOAT32, device());

  EXPECT_THAT(view, HasValues({1, 2}));
}

TEST(ViewArgumentsTest, BadArgumentsAreNamed) {
  const Array x = Iota({2, 3});
  const auto attempt = [&](const std::string& op, const Argument& argument) {
    return TryInvoke(op, {{"x", x}, argument});
  };

  EXPECT_THAT(attempt("array.slice", {"axis", 2}), FailsWith(NDF_OUT_OF_RANGE, {"axis", "2"}));
  EXPECT_THAT(attempt("array.slice", {"axis", -3}), FailsWith(NDF_OUT_OF_RANGE, {"axis", "-3"}));
  EXPECT_THAT(attempt("array.slice", {"step", 0}), FailsWith(NDF_INVALID_ARGUMENT, {"step", "0"}));
  EXPECT_THAT(attempt("array.permute_dims", {"axes", Shape{0, 0}}),
              FailsWith(NDF_INVALID_ARGUMENT, {"axes", "(0, 0)"}));
  EXPECT_THAT(attempt("array.permute_dims", {"axes", Shape{0}}),
              FailsWith(NDF_INVALID_ARGUMENT, {"axes", "(0,)"}));
  EXPECT_THAT(attempt("array.permute_dims", {"axes", Shape{0, 5}}),
              FailsWith(NDF_OUT_OF_RANGE, {"5"}));
  EXPECT_THAT(attempt("array.reshape", {"shape", Shape{4, -1}}),
              FailsWith(NDF_INVALID_ARGUMENT, {"6 elements", "(4, -1)"}));
  EXPECT_THAT(attempt("array.reshape", {"shape", Shape{5}}),
              FailsWith(NDF_INVALID_ARGUMENT, {"6 elements", "(5,)"}));
  EXPECT_THAT(attempt("array.reshape", {"shape", Shape{-1, -1}}),
              FailsWith(NDF_INVALID_ARGUMENT, {"-1"}));
  EXPECT_THAT(attempt("array.reshape", {"shape", Shape{0, -1}}),
              FailsWith(NDF_INVALID_ARGUMENT, {"(0, -1)"}));
}

}  // namespace
}  // namespace ndforge::test
