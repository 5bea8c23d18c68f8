#include <functional>

#include "support/support.h"

namespace ndforge::test {
namespace {

using Arrays = std::vector<Array>;

Array Leaf(const Values& values) {
  Array x = FromValues(values, {std::ssize(values)}, NDF_FLOAT32, kCpu);
  Check(NDFArraySetRequiresGrad(x, 1));
  return x;
}

Array Times(const Array& a, const Array& b) {
  return Invoke("math.multiply", {{"x1", a}, {"x2", b}});
}
Array Sum(const Array& x) { return Invoke("math.sum", {{"x", x}}); }
Array GradOf(const Array& x) { return GetArray(MXNDArrayGetGrad, x); }
Array Detached(const Array& x) { return GetArray(MXNDArrayDetach, x); }

// A function of one input and one output. Its backward fails if it gives no array.
struct Function {
  static int Backward(void* context, const NDFBackwardCall* call) {
    const Array grad(call->grad_outputs[0]);
    Arrays saved;
    saved.reserve(call->num_saved);
    for (NDArrayHandle handle : std::span(call->saved, call->num_saved)) saved.emplace_back(handle);
    const Array result = static_cast<Function*>(context)->backward(grad, saved);
    if (result.get() == nullptr) return 1;
    call->grad_inputs[0] = result;
    return NDFArrayRetain(result);
  }

  int TryRecord(NDArrayHandle input, NDArrayHandle output, NDArrayHandle saved,
                NDArrayHandle* result) {
    const NDFFunctionCall call{
        .name = "Mine",
        .num_inputs = 1,
        .num_outputs = 1,
        .num_saved = saved != nullptr ? 1 : 0,
        .inputs = &input,
        .outputs = &output,
        .saved = &saved,
        .backward = Backward,
        .release = [](void* self) { ++static_cast<Function*>(self)->releases; },
        .context = this};
    return NDFRecordFunction(&call, result);
  }

  Array Record(const Array& input, const Array& output, const Array& saved = {}) {
    return GetArray([&](NDArrayHandle* result) { return TryRecord(input, output, saved, result); });
  }

  std::function<Array(const Array& grad, const Arrays& saved)> backward;
  int releases = 0;
};

Array TimesSaved(const Array& grad, const Arrays& saved) { return Times(grad, saved[0]); }

TEST(CustomFunctionTest, ASavedOutputHasItsHistoryInARecordedPass) {
  Function exp{TimesSaved};
  const Array x = Leaf({0});
  const Array values = Invoke("math.exp", {{"x", Detached(x)}});
  const Array y = exp.Record(x, values, values);

  Check(NDFRecordBackward(Sum(Times(y, y)), nullptr, 1));
  const Array slope = GradOf(x);
  Check(NDFArraySetGrad(x, nullptr));
  Check(NDFBackward(slope, nullptr, 0));

  // The derivatives of exp(2 x).
  EXPECT_THAT(slope, HasValues({2}));
  EXPECT_THAT(GradOf(x), HasValues({4}));
}

TEST(CustomFunctionTest, ASecondDerivativeThroughAnotherSavedArrayIsRefused) {
  Function square{TimesSaved};
  const Array x = Leaf({3});
  const Array twice = Invoke("math.add", {{"x1", Detached(x)}, {"x2", Detached(x)}});
  const Array y = square.Record(x, Times(Detached(x), Detached(x)), twice);

  Check(NDFRecordBackward(y, nullptr, 1));

  EXPECT_THAT(GradOf(x), HasValues({6}));
  EXPECT_THAT(NDFBackward(GradOf(x), nullptr, 0),
              FailsWith(NDF_INVALID_ARGUMENT, {"Mine", "saved array 0", "neither"}));
}

TEST(CustomFunctionTest, TheContextIsReleasedOnceWhateverHappens) {
  Function function{TimesSaved};
  const Array x = Leaf({1});
  NDArrayHandle unused = nullptr;

  EXPECT_THAT(function.TryRecord(x, nullptr, nullptr, &unused),
              FailsWith(NDF_INVALID_ARGUMENT, {"an output"}));
  EXPECT_EQ(function.releases, 1);
  function.Record(Detached(x), Detached(x));
  EXPECT_EQ(function.releases, 2);
  {
    const Array y = function.Record(x, Detached(x), x);
    Check(NDFRecordBackward(y, nullptr, 1));
    EXPECT_EQ(function.releases, 2);
  }
  Check(NDFArraySetGrad(x, nullptr));
  EXPECT_EQ(function.releases, 3);
}

TEST(CustomFunctionTest, ARecordedGradientDoesNotKeepItsOwnGraphAlive) {
  Function function{TimesSaved};
  {
    const Array x = Leaf({1});
    const Array y = function.Record(x, Detached(x), x);
    Check(NDFRecordBackward(Times(y, y), nullptr, 1));
  }
  EXPECT_EQ(function.releases, 1);
  {
    // The leaf is gone before the pass.
    const Array y = function.Record(Leaf({1}), Empty({1}), Iota({1}));
    Check(NDFRecordBackward(Times(y, y), nullptr, 1));
  }
  EXPECT_EQ(function.releases, 2);
}

TEST(CustomFunctionTest, ABadGradientChangesNoLeaf) {
  Function failing{[](const Array&, const Arrays&) { return Array(); }};
  Function misshapen{[](const Array&, const Arrays&) { return Iota({3}); }};
  const Array x = Leaf({1, 2});

  EXPECT_THAT(NDFBackward(Sum(Times(x, failing.Record(x, x))), nullptr, 0),
              FailsWith(NDF_INVALID_ARGUMENT, {"Mine", "failed"}));
  EXPECT_THAT(NDFBackward(Sum(misshapen.Record(x, x)), nullptr, 0),
              FailsWith(NDF_INVALID_ARGUMENT, {"Mine", "(3,)", "(2,)"}));
  EXPECT_EQ(GradOf(x).get(), nullptr);
}

TEST(CustomFunctionTest, BackwardMayOverwriteTheGradientThatItIsGiven) {
  Function doubling{[](const Array& grad, const Arrays&) {
    return Invoke("math.add", {{"x1", grad}, {"x2", grad}}, grad);
  }};
  const Array x = Leaf({1, 2});
  const Array head = FromValues({1, 10}, {2}, NDF_FLOAT32, kCpu);

  Check(NDFBackward(Invoke("math.add", {{"x1", x}, {"x2", doubling.Record(x, x)}}), head, 0));

  EXPECT_THAT(GradOf(x), HasValues({3, 30}));
  EXPECT_THAT(head, HasValues({1, 10}));
}

}  // namespace
}  // namespace ndforge::test
