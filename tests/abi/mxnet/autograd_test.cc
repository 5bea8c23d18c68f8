// Gradients, by MXNet's rules.
#include <cmath>

#include "mxnet/operators.h"

namespace ndforge::test {
namespace {

Array Recorded(const std::string& name, const Arrays& inputs, const Keywords& keywords = {}) {
  const Mode recording(MXAutogradSetIsRecording);
  return Operator(name, inputs, keywords);
}

TEST(MxnetAutogradTest, NothingIsRecordedUnlessAsked) {
  const Array x = Iota({2});
  AttachGrad(x);

  EXPECT_THAT(TryBackward(Operator("square", {x})),
              FailsWith(NDF_INVALID_ARGUMENT, {"requires no gradient"}));
  Operator("_plus_scalar", {x}, {}, x);
  EXPECT_THAT(x, HasValues({1, 2}));
}

TEST(MxnetAutogradTest, AVariableAmongTheOutputsLeavesTheOthersUnwritten) {
  const Array x = Iota({1, 2});
  Arrays outputs = {Filled(9, {1, 1}), Filled(9, {1, 1})};
  AttachGrad(x);
  AttachGrad(outputs[1]);
  const Mode recording(MXAutogradSetIsRecording);

  EXPECT_THAT(TryOperator("split", {x}, {{"num_outputs", "2"}}, outputs),
              FailsWith(NDF_INVALID_ARGUMENT, {"leaf"}));
  EXPECT_THAT(outputs, Each(HasValues({9})));
}

TEST(MxnetAutogradTest, SoftmaxHasNoGradientPastALinesLength) {
  const Array x = FromValues({0, std::log(3), kNaN, kNaN, 1, 2}, {2, 3});
  const Array gradient = AttachGrad(x);
  const Array y = Recorded("softmax", {x, FromValues({2, 0}, {2})}, {{"use_length", "True"}});

  Check(TryBackward(y, FromValues({1, 0, kNaN, 1, 2, 3}, {2, 3})));

  // y * (g - sum(g * y)), with y = (1/4, 3/4).
  const Values expected = {3.0 / 16, -3.0 / 16, 0, 0, 0, 0};
  EXPECT_THAT(ToValues(gradient), testing::Pointwise(testing::DoubleNear(1e-6), expected));
}

TEST(MxnetAutogradTest, ARequestOverwritesOrAdds) {
  const Array x = Filled(2, {1});
  const Array y = Filled(3, {1});
  const Array overwritten = AttachGrad(x);
  const Array added = AttachGrad(y, 3);
  EXPECT_EQ(Get<int>(MXNDArrayGetGradState, x), 0);

  for (int pass = 0; pass < 2; ++pass) Check(TryBackward(Recorded("elemwise_mul", {x, y})));

  EXPECT_THAT(overwritten, HasValues({3}));
  EXPECT_THAT(added, HasValues({4}));
  EXPECT_EQ(Get<int>(MXNDArrayGetGradState, x), 1);
  Check(MXNDArraySetGradState(x, 0));
  EXPECT_EQ(Get<int>(MXNDArrayGetGradState, x), 0);
}

TEST(MxnetAutogradTest, AFinishedGraphBecomesAConstant) {
  const Array x = Filled(3, {1});
  const Array grad = AttachGrad(x);
  const Array y = Recorded("_plus_scalar", {x});
  Check(TryBackward(y, {}, true));
  Check(TryBackward(y));

  EXPECT_THAT(TryBackward(y), FailsWith(NDF_INVALID_ARGUMENT, {"retain_graph"}));
  Check(TryBackward(Recorded("elemwise_mul", {x, y})));
  EXPECT_THAT(grad, HasValues({4}));
}

TEST(MxnetAutogradTest, BlockingWritesZerosAndReluKeepsNaN) {
  const Array x = FromValues({-1, kNaN, 1}, {3});
  const Array grad = AttachGrad(x);

  Check(TryBackward(Recorded("relu", {x})));
  EXPECT_THAT(ToValues(grad), ElementsAre(0, testing::IsNan(), 1));
  Check(TryBackward(Recorded("stop_gradient", {x})));
  EXPECT_THAT(grad, HasValues({0, 0, 0}));
}

TEST(MxnetAutogradTest, IntegersHaveGradientsThroughIndexing) {
  const Array x = Iota({3}, NDF_INT32);
  const Array grad = AttachGrad(x);

  const Array picked = Recorded("take", {x, FromValues({2, 2, 0}, {3})});
  Check(TryBackward(Recorded("square", {picked}), FromValues({1, 16800001, 5}, {3}, NDF_INT32)));

  EXPECT_THAT(grad, HasValues({0, 0, 4 * 16800002}));
}

TEST(MxnetAutogradTest, GradientsCanBeReturnedInstead) {
  const Array x = Filled(3, {1});
  const Array own = AttachGrad(x);
  const Array y = Recorded("square", {x});
  NDArrayHandle head = y;
  NDArrayHandle variable = x;
  NDArrayHandle* grads = nullptr;
  int* types = nullptr;

  EXPECT_THAT(MXAutogradBackwardEx(1, &head, nullptr, 0, nullptr, 0, 1, 1, &grads, &types),
              FailsWith(NDF_UNSUPPORTED, {"create_graph"}));
  Check(MXAutogradBackwardEx(1, &head, nullptr, 1, &variable, 0, 0, 1, &grads, &types));

  EXPECT_THAT(Array(grads[0]), HasValues({6}));
  EXPECT_THAT(own, HasValues({0}));
}

TEST(MxnetAutogradTest, AReturnedGradientCanBeDifferentiated) {
  const Array x = Filled(3, {1});
  const Array own = AttachGrad(x);
  const Array y = Recorded("elemwise_mul", {Recorded("square", {x}), x});
  NDArrayHandle head = y;
  NDArrayHandle variable = x;
  NDArrayHandle* grads = nullptr;
  int* types = nullptr;

  Check(MXAutogradBackwardEx(1, &head, nullptr, 1, &variable, 1, 1, 1, &grads, &types));
  const Array slope(grads[0]);
  Check(TryBackward(slope, Filled(1, {1})));

  EXPECT_THAT(slope, HasValues({27}));
  EXPECT_THAT(own, HasValues({18}));
}

TEST(MxnetAutogradTest, DropoutFollowsTheTrainingFlag) {
  const Array x = Filled(1, {100});
  const Array grad = AttachGrad(x);
  const Mode training(MXAutogradSetIsTraining);

  const Array y = Recorded("Dropout", {x});
  Check(TryBackward(y));

  EXPECT_THAT(ToValues(y), AllOf(Each(testing::AnyOf(0, 2)), testing::IsSupersetOf({0, 2})));
  EXPECT_THAT(grad, HasValues(ToValues(y)));
}

TEST(MxnetAutogradTest, ACallbackGivesAFunctionsGradient) {
  const Array x = Iota({2});
  const Array grad = AttachGrad(x);
  int deletions = 0;
  // The gradient is the first output's less the second's.
  const auto backward = +[](int /*outputs*/, int /*inputs*/, NDArrayHandle* arrays,
                            const int* /*requests*/, int /*is_training*/, void* /*context*/) {
    Operator("elemwise_sub", {Array(arrays[0]), Array(arrays[1])}, {}, Array(arrays[2]));
    return 1;
  };
  const auto release = +[](void* context) { return ++*static_cast<int*>(context); };
  std::array<void (*)(), 2> functions = {reinterpret_cast<void (*)()>(backward),
                                         reinterpret_cast<void (*)()>(release)};
  std::array<void*, 2> contexts = {nullptr, &deletions};
  MXCallbackList callbacks = {2, functions.data(), contexts.data()};
  const Arrays results = {Filled(5, {2}), Filled(5, {2})};
  std::array<NDArrayHandle, 2> outputs = {results[0], results[1]};
  NDArrayHandle input = x;

  Check(MXCustomFunctionRecord(1, &input, 2, outputs.data(), &callbacks));
  Check(TryBackward(results[1], FromValues({3, 4}, {2})));

  EXPECT_THAT(grad, HasValues({-3, -4}));
  EXPECT_EQ(deletions, 1);
}

}  // namespace
}  // namespace ndforge::test
