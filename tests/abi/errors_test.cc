// Bad input to the entry points gives an error that names the cause.
#include <thread>

#include "support/support.h"

namespace ndforge::test {
namespace {

NDF_BACKEND_SUITE(BadSizeTest);

auto Invalid(const std::vector<std::string>& phrases) {
  return FailsWith(NDF_INVALID_ARGUMENT, phrases);
}

// Passes `bad` to everything that takes an array.
void ExpectArrayIsRefused(NDArrayHandle bad, const std::string& phrase) {
  NDFArrayInfo info;
  NDArrayHandle view = nullptr;
  mx_uint ndim = 0;
  const mx_uint* dims = nullptr;
  int number = 1;
  const char* text = nullptr;
  DLManagedTensorVersioned* tensor = nullptr;
  DLManagedTensor* legacy_tensor = nullptr;
  const auto refused = Invalid({phrase});

  EXPECT_THAT(NDFArrayRetain(bad), refused);
  EXPECT_THAT(NDFArrayGetInfo(bad, &info), refused);
  EXPECT_THAT(NDFArrayToString(bad, 0, &text), refused);
  EXPECT_THAT(NDFArrayToDLPack(bad, &tensor), refused);
  EXPECT_THAT(MXNDArrayToDLPack(bad, &legacy_tensor), refused);
  EXPECT_THAT(MXNDArrayWaitToRead(bad), refused);
  EXPECT_THAT(MXNDArrayWaitToWrite(bad), refused);
  EXPECT_THAT(MXNDArrayGetShape(bad, &ndim, &dims), refused);
  EXPECT_THAT(MXNDArrayGetDType(bad, &number), refused);
  EXPECT_THAT(MXNDArrayGetContext(bad, &number, &number), refused);
  EXPECT_THAT(MXNDArraySyncCopyFromCPU(bad, &number, 1), refused);
  EXPECT_THAT(MXNDArraySyncCopyToCPU(bad, &number, 1), refused);
  EXPECT_THAT(MXNDArraySlice(bad, 0, 1, &view), refused);
  EXPECT_THAT(MXNDArrayAt(bad, 0, &view), refused);
  EXPECT_THAT(MXNDArrayReshape(bad, 1, &number, &view), refused);
  EXPECT_THAT(MXFuncInvoke(Get<FunctionHandle>(MXGetFunction, "_copyto"), &bad, nullptr, &bad),
              refused);
}

TEST(BadHandleTest, ANullHandleIsRefused) {
  const NDFOpInfo* info = nullptr;
  NDArrayHandle out = nullptr;
  NDFOpHandle op = nullptr;

  ExpectArrayIsRefused(nullptr, "NULL");
  EXPECT_THAT(NDFOpGetInfo(nullptr, &info), Invalid({"op", "NULL"}));
  EXPECT_THAT(NDFOpInvoke(nullptr, nullptr, 0, &out), Invalid({"op", "NULL"}));
  EXPECT_THAT(MXFuncInvoke(nullptr, nullptr, nullptr, &out), Invalid({"NULL"}));
  EXPECT_THAT(NDFInitRulesChoose(nullptr, "bias", 1, &op), Invalid({"rules", "NULL"}));
  EXPECT_THAT(NDFInitRulesApply(nullptr, 0, nullptr, nullptr, nullptr, nullptr),
              Invalid({"rules", "NULL"}));
}

TEST(BadHandleTest, FreeingNullDoesNothing) {
  EXPECT_EQ(MXNDArrayFree(nullptr), 0);
  EXPECT_EQ(NDFGeneratorFree(nullptr), 0);
  EXPECT_EQ(NDFInitRulesFree(nullptr), 0);
}

// To most foreign function interfaces, every handle is just a pointer.
TEST(BadHandleTest, AHandleOfAnotherKindIsRefusedAndUnharmed) {
  const Generator generator(1, 2);
  const Array array = Iota({2});
  auto* const not_an_array = reinterpret_cast<NDArrayHandle>(generator.get());
  auto* const not_a_generator = reinterpret_cast<NDFGeneratorHandle>(array.get());
  const NDFValue generator_value = {NDF_VALUE_GENERATOR, 0, {.generator = not_a_generator}};
  NDArrayHandle out = not_an_array;

  ExpectArrayIsRefused(not_an_array, "array");
  EXPECT_THAT(MXNDArrayFree(not_an_array), Invalid({"array"}));
  EXPECT_THAT(NDFOpInvoke(OpNamed("init.ones"), nullptr, 0, &out), Invalid({"array"}));
  EXPECT_THAT(NDFGeneratorSetState(not_a_generator, 0, 0), Invalid({"generator"}));
  EXPECT_THAT(NDFGeneratorFree(not_a_generator), Invalid({"generator"}));
  EXPECT_THAT(TryInvoke("random.normal", {{"generator", generator_value}}), Invalid({"generator"}));
  EXPECT_THAT(NDFOpInvoke(reinterpret_cast<NDFOpHandle>(array.get()), nullptr, 0, &out),
              Invalid({"op"}));
  EXPECT_THAT(NDFInitRulesFree(reinterpret_cast<NDFInitRulesHandle>(array.get())),
              Invalid({"rule"}));
  EXPECT_EQ(StateOf(generator), (State{1, 2}));
  EXPECT_THAT(array, HasValues({0, 1}));
}

TEST(BadPointerTest, ANullPointerIsNamed) {
  const Array x = Iota({2});
  const Generator generator(1);
  NDArrayHandle array = nullptr;
  NDFGeneratorHandle child = nullptr;
  NDFOpHandle op = OpNamed("random.normal");
  std::string text = "1";
  std::array texts = {text.data()};
  const auto null = [](const std::string& name) { return Invalid({name, "NULL"}); };

  EXPECT_THAT(NDFGetVersion(nullptr), null("out"));
  EXPECT_THAT(NDFGetNumThreads(nullptr), null("out"));
  EXPECT_THAT(NDFGetMemoryStats(nullptr), null("out"));
  EXPECT_THAT(NDFSetSimdLevel(nullptr), null("cap"));
  EXPECT_THAT(MXGetGPUCount(nullptr), null("out"));
  EXPECT_THAT(NDFArrayCreate(nullptr, 0, NDF_FLOAT32, kCpu, nullptr), null("out"));
  EXPECT_THAT(NDFArrayCreate(nullptr, 2, NDF_FLOAT32, kCpu, &array), null("shape"));
  EXPECT_THAT(MXNDArrayCreate(nullptr, 2, NDF_CPU, 0, 0, &array), null("shape"));
  EXPECT_THAT(NDFArrayGetInfo(x, nullptr), null("out"));
  EXPECT_THAT(MXNDArraySyncCopyFromCPU(x, nullptr, 2), null("data"));
  EXPECT_THAT(MXNDArraySyncCopyToCPU(x, nullptr, 2), null("data"));
  EXPECT_THAT(MXNDArrayReshape(x, 1, nullptr, &array), null("dims"));
  EXPECT_THAT(NDFArrayFromDLPack(nullptr, &array), null("tensor"));
  EXPECT_THAT(MXNDArrayFromDLPack(nullptr, &array), null("tensor"));
  EXPECT_THAT(NDFGeneratorCreate(0, 0, nullptr), null("out"));
  EXPECT_THAT(NDFGeneratorNamed(generator, nullptr, &child), null("name"));
  EXPECT_THAT(NDFOpInvoke(op, nullptr, 1, &array), null("args"));
  EXPECT_THAT(NDFOpInvoke(op, nullptr, 0, nullptr), null("out"));
  EXPECT_THAT(MXFuncInvokeEx(op, nullptr, nullptr, &array, 1, nullptr, texts.data()), null("keys"));
  EXPECT_THAT(NDFGetOp(nullptr, &op), null("name"));
}

TEST(BadNameTest, AnUnknownOpIsAnError) {
  NDFOpHandle op = nullptr;

  EXPECT_THAT(NDFGetOp("random.cauchy", &op), FailsWith(NDF_NOT_FOUND, {"random.cauchy"}));
  EXPECT_THAT(MXGetFunction("_sample_cauchy", &op), FailsWith(NDF_NOT_FOUND, {"_sample_cauchy"}));
}

int TryCreate(const Shape& shape, int dtype, NDFDevice device) {
  NDArrayHandle out = nullptr;
  const int status =
      NDFArrayCreate(shape.data(), static_cast<int>(shape.size()), dtype, device, &out);
  const Array owner(out);
  return status;
}

TEST_P(BadSizeTest, AShapeThatCannotExistIsRefused) {
  constexpr int64_t kHuge = int64_t{1} << 40;

  EXPECT_THAT(TryCreate({2, -3}, NDF_FLOAT32, device()), Invalid({"-3"}));
  EXPECT_THAT(TryCreate({kHuge, kHuge}, NDF_FLOAT32, device()), Invalid({std::to_string(kHuge)}));
  EXPECT_THAT(TryCreate({kHuge << 22}, NDF_FLOAT64, device()),
              Invalid({std::to_string(kHuge << 22)}));
  EXPECT_THAT(TryCreate(Shape(NDF_MAX_NDIM + 1, 1), NDF_FLOAT32, device()), Invalid({"32", "33"}));
}

TEST_P(BadSizeTest, AnAllocationThatFailsIsReportedAndSurvived) {
  EXPECT_THAT(TryCreate({int64_t{1} << 60}, NDF_UINT8, device()),
              FailsWith(NDF_OUT_OF_MEMORY, {"allocate"}));
  EXPECT_THAT(Fill("init.ones", {2}, NDF_FLOAT32), HasValues({1, 1}));
}

TEST(BadCodeTest, AnUnknownDTypeOrDeviceIsNamed) {
  EXPECT_THAT(TryCreate({1}, 99, kCpu), Invalid({"dtype", "99"}));
  EXPECT_THAT(TryCreate({1}, NDF_FLOAT32, {77, 0}), Invalid({"device", "77"}));
  EXPECT_THAT(TryCreate({1}, NDF_FLOAT32, {NDF_CUDA, -2}), Invalid({"-2"}));
  const int absent = Get<int>(MXGetGPUCount);
  EXPECT_THAT(TryCreate({1}, NDF_FLOAT32, {NDF_CUDA, absent}),
              FailsWith(NDF_DEVICE_ERROR, {fmt::format("cuda:{}", absent)}));
}

TEST(LastErrorTest, BelongsToTheThreadAndOutlastsLaterSuccesses) {
  NDFOpHandle op = nullptr;
  const int status = NDFGetOp("mine", &op);

  std::thread([] {
    EXPECT_STREQ(MXGetLastError(), "");
    EXPECT_EQ(NDFGetLastErrorKind(), NDF_NO_ERROR);
    EXPECT_THAT(NDFSetSimdLevel("theirs"), Invalid({"theirs"}));
  }).join();
  Iota({2});

  EXPECT_THAT(status, FailsWith(NDF_NOT_FOUND, {"mine"}));
}

}  // namespace
}  // namespace ndforge::test
