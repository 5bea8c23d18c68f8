#include <thread>

#include "ndforge.hpp"
#include "support/support.h"

namespace ndforge::test {
namespace {

Array Leaf(const Values& values, NDFDevice device = kCpu) {
  Array x = FromValues(values, {std::ssize(values)}, NDF_FLOAT32, device);
  Check(NDFArraySetRequiresGrad(x, 1));
  return x;
}

Array Square(const Array& x) { return Invoke("math.multiply", {{"x1", x}, {"x2", x}}); }
Array Sum(const Array& x) { return Invoke("math.sum", {{"x", x}}); }
Array GradOf(const Array& x) { return GetArray(MXNDArrayGetGrad, x); }

std::pair<int, int> RequiresGradAndIsLeaf(const Array& x) {
  std::pair<int, int> flags;
  Check(NDFArrayGetRequiresGrad(x, &flags.first, &flags.second));
  return flags;
}

NDF_BACKEND_SUITE(BackwardTest);

TEST_P(BackwardTest, AccumulatesUntilTheGradientIsDropped) {
  const Array x = Leaf({1, 2, 3}, device());
  const Array y = Square(x);
  const Array head = FromValues({1, 0, 10}, {3}, NDF_FLOAT32, device());

  Check(NDFBackward(y, head, 1));
  Check(NDFBackward(Sum(y), nullptr, 0));

  EXPECT_THAT(GradOf(x), HasValues({4, 4, 66}));
  EXPECT_THAT(NDFBackward(y, head, 0), FailsWith(NDF_INVALID_ARGUMENT, {"retain_graph"}));
  Check(NDFArraySetGrad(x, nullptr));
  EXPECT_EQ(GradOf(x).get(), nullptr);
}

TEST_P(BackwardTest, ARecordedGradientHasAGradient) {
  const Array x = Leaf({1, 2, 3}, device());
  const Array loss = Sum(Square(Square(x)));
  NDArrayHandle output = loss;
  NDArrayHandle input = x;
  NDArrayHandle grad = nullptr;

  Check(NDFGrad(1, &output, nullptr, 1, &input, 1, 1, &grad));
  const Array slope(grad);
  EXPECT_THAT(slope, HasValues({4, 32, 108}));
  EXPECT_EQ(GradOf(x).get(), nullptr);

  Check(NDFBackward(Sum(slope), nullptr, 0));
  EXPECT_THAT(GradOf(x), HasValues({12, 48, 108}));
  EXPECT_THAT(NDFGrad(1, &output, nullptr, 1, nullptr, 0, 0, &grad),
              FailsWith(NDF_INVALID_ARGUMENT, {"inputs"}));
  EXPECT_EQ(grad, nullptr);
}

TEST_P(BackwardTest, AddsIntoTheMemoryThatTheCallerSet) {
  const Array x = Leaf({1, 2}, device());
  const Array bucket = Filled(1, {4}, NDF_FLOAT32, device());

  Check(NDFArraySetGrad(x, Slice(bucket, 0, 1, 3)));
  Check(NDFBackward(Sum(Square(x)), nullptr, 0));

  EXPECT_THAT(bucket, HasValues({1, 3, 5, 1}));
}

TEST_P(BackwardTest, RefusesAfterAnyWriteToASavedValue) {
  const std::vector<std::function<void(const Array&)>> writes = {
      [](const Array& x) { Check(MXNDArraySyncCopyFromCPU(x, std::array{5.F, 6.F}.data(), 2)); },
      [](const Array& x) { Check(InvokeFunction("_sample_normal", {}, x)); },
      [](const Array& x) { Invoke("init.ones", {}, GetArray(MXNDArraySlice, x, 1, 2)); },
      [](const Array& x) {
        auto* tensor = Get<DLManagedTensorVersioned*>(NDFArrayToDLPack, x);
        Invoke("init.ones", {}, GetArray(NDFArrayFromDLPack, tensor));
      },
  };
  for (const auto& write : writes) {
    const Array x = Leaf({1, 2}, device());
    const Array y = Sum(Square(x));

    write(x);

    EXPECT_THAT(NDFBackward(y, nullptr, 0), FailsWith(NDF_INVALID_ARGUMENT, {"overwritten"}));
    EXPECT_EQ(GradOf(x).get(), nullptr);
  }
}

TEST(GradientsTest, FlowsThroughMXNetsViews) {
  const Array x = Leaf({1, 2, 3, 4});
  std::array dims = {2, 2};
  const Array matrix = GetArray(MXNDArrayReshape, x, 2, dims.data());

  Check(NDFBackward(Sum(Square(GetArray(MXNDArrayAt, matrix, 1))), nullptr, 0));
  Check(NDFBackward(GetArray(MXNDArraySlice, x, 0, 1), nullptr, 0));

  EXPECT_THAT(GradOf(x), HasValues({1, 0, 6, 8}));
}

TEST(GradientsTest, FlagsTellLeavesFromResultsAndDetachedViews) {
  const Array x = Leaf({1});

  EXPECT_THAT(RequiresGradAndIsLeaf(x), testing::Pair(1, 1));
  EXPECT_THAT(RequiresGradAndIsLeaf(Square(x)), testing::Pair(1, 0));
  EXPECT_THAT(RequiresGradAndIsLeaf(GetArray(MXNDArrayDetach, x)), testing::Pair(0, 0));
  EXPECT_EQ(NDFArrayGetRequiresGrad(x, nullptr, nullptr), 0);
}

TEST(GradientsTest, RecordingIsPerThread) {
  const Array x = Leaf({1});
  {
    const ndf::GradScope no_grad(false);
    EXPECT_THAT(RequiresGradAndIsLeaf(Square(x)), testing::Pair(0, 0));
    std::thread([] { EXPECT_EQ(Get<int>(NDFGetGradEnabled), 1); }).join();
  }
  EXPECT_EQ(Get<int>(NDFGetGradEnabled), 1);
}

TEST(GradientsTest, BadArgumentsAreNamed) {
  const Array x = Leaf({1, 2});
  const Array none = GetArray(MXNDArrayCreateNone);

  EXPECT_THAT(NDFBackward(nullptr, nullptr, 0), FailsWith(NDF_INVALID_ARGUMENT, {"array"}));
  EXPECT_THAT(NDFBackward(x, nullptr, 0), FailsWith(NDF_INVALID_ARGUMENT, {"(2,)"}));
  EXPECT_THAT(NDFArraySetGrad(x, Iota({3})), FailsWith(NDF_INVALID_ARGUMENT, {"(3,)"}));
  EXPECT_THAT(NDFArraySetRequiresGrad(Iota({3}, NDF_INT32), 1),
              FailsWith(NDF_INVALID_TYPE, {"int32"}));
  EXPECT_THAT(MXNDArrayGetGrad(x, nullptr), FailsWith(NDF_INVALID_ARGUMENT, {"out"}));
  EXPECT_EQ(NDFArraySetRequiresGrad(none, 1), -1);
  EXPECT_EQ(NDFBackward(none, nullptr, 0), -1);
}

TEST(GradientsTest, TheCppHeaderDifferentiates) {
  const ndf::Array x = ndf::Op("array.full")({{"shape", 1}, {"fill_value", 3.0}});
  x.set_requires_grad(true);

  ndf::Op("math.square")({{"x", x}}).Backward();

  EXPECT_EQ(x.grad().ToString(), "[6.]");
  EXPECT_TRUE(x.is_leaf());
  EXPECT_FALSE(x.Detach().requires_grad());
  x.set_grad({});
  EXPECT_EQ(x.grad().handle(), nullptr);
}

}  // namespace
}  // namespace ndforge::test
