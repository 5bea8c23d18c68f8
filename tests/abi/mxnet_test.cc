// MXNet's own calls, used as its clients use them.
#include <set>

#include "support/support.h"

namespace ndforge::test {
namespace {

NDF_BACKEND_SUITE(MXNetTest);

using Dims = std::vector<mx_uint>;

Array Create(const Dims& dims, NDFDevice device) {
  return GetArray(MXNDArrayCreate, dims.data(), dims.size(), device.type, device.id, 0);
}

Dims DimsOf(const Array& array) {
  mx_uint ndim = 0;
  const mx_uint* dims = nullptr;
  Check(MXNDArrayGetShape(array, &ndim, &dims));
  return {dims, dims + ndim};
}

NDFDevice ContextOf(const Array& array) {
  NDFDevice device = {-1, -1};
  Check(MXNDArrayGetContext(array, &device.type, &device.id));
  return device;
}

Array Reshape(const Array& array, std::vector<int> dims) {
  return GetArray(MXNDArrayReshape, array, static_cast<int>(dims.size()), dims.data());
}

// Every step is spelled out, in the order and form in which MXNet's C# client makes it.
std::vector<float> SampleAsAClientDoes(const char* name, std::array<std::string, 3> keys,
                                       std::array<std::string, 3> values, NDFDevice device) {
  const std::array<mx_uint, 2> shape = {37, 53};
  NDArrayHandle out = nullptr;
  Check(MXNDArrayCreate(shape.data(), 2, device.type, device.id, 0, &out));
  Check(MXRandomSeed(42));

  FunctionHandle function = nullptr;
  Check(MXGetFunction(name, &function));
  NDArrayHandle no_input = nullptr;
  std::array key_texts = {keys[0].data(), keys[1].data(), keys[2].data()};
  std::array value_texts = {values[0].data(), values[1].data(), values[2].data()};
  Check(
      MXFuncInvokeEx(function, &no_input, nullptr, &out, 3, key_texts.data(), value_texts.data()));

  std::vector<float> samples(size_t{37} * 53);
  Check(MXNDArrayWaitToRead(out));
  Check(MXNDArraySyncCopyToCPU(out, samples.data(), samples.size()));
  Check(MXNDArrayFree(out));
  return samples;
}

TEST_P(MXNetTest, SampleNormalFillsAnExistingArray) {
  EXPECT_EQ(BytesOf(SampleAsAClientDoes("_sample_normal", {"loc", "scale", "shape"},
                                        {"0.5", "1.5", "(37,53)"}, device())),
            reference::Normal({.seed = 42}, NDF_FLOAT32, 1961, 0.5, 1.5));
}

TEST_P(MXNetTest, SampleUniformFillsAnExistingArray) {
  EXPECT_EQ(BytesOf(SampleAsAClientDoes("_sample_uniform", {"low", "high", "shape"},
                                        {"-0.07", "7E-02", "(37,53)"}, device())),
            reference::Uniform({.seed = 42}, NDF_FLOAT32, 1961, -0.07, 0.07));
}

TEST_P(MXNetTest, TheShapeKeyMustAgreeWithTheOutput) {
  const Array out = Filled(7, {2, 3}, NDF_FLOAT32, device());
  Check(MXRandomSeed(1));

  for (const char* function : {"_sample_normal", "_sample_uniform"}) {
    EXPECT_THAT(InvokeFunction(function, {{"shape", "(3, 2)"}}, out),
                FailsWith(NDF_INVALID_ARGUMENT, {function, "(3, 2)", "(2, 3)"}));
  }
  EXPECT_THAT(out, HasValues(Values(6, 7)));
  EXPECT_EQ(StateOf(nullptr), (State{1, 0}));
}

TEST_P(MXNetTest, ScalarFunctionsFillTheirOutput) {
  const Array out = Create({9}, device());
  const auto invoke = [&](const char* name, std::vector<float> scalars) {
    NDArrayHandle handle = out;
    Check(MXFuncInvoke(Get<FunctionHandle>(MXGetFunction, name), nullptr, scalars.data(), &handle));
    return Array(out);
  };
  Check(MXRandomSeed(3));

  EXPECT_THAT(invoke("_set_value", {2.5}), HasValues(Values(9, 2.5)));
  EXPECT_THAT(invoke("_random_gaussian", {1, 0.5}),
              HasBytes(reference::Normal({3, 0}, NDF_FLOAT32, 9, 1, 0.5)));
  EXPECT_THAT(invoke("_random_uniform", {-2, 4}),
              HasBytes(reference::Uniform({3, 1}, NDF_FLOAT32, 9, -2, 4)));
}

TEST_P(MXNetTest, CopyToCrossesDevices) {
  const Array there = Create({2, 2}, device());
  const Array back = Create({2, 2}, kCpu);

  Check(InvokeFunction("_copyto", {}, there, {}, Iota({2, 2})));
  Check(MXNDArrayWaitToWrite(there));
  Check(InvokeFunction("_copyto", {}, back, {}, there));
  Check(MXNDArrayWaitAll());

  EXPECT_THAT(back, HasValues({0, 1, 2, 3}));
}

TEST_P(MXNetTest, CreateTakesMXNetsCodes) {
  const Dims dims = {2, 0, 3};
  for (const NDFDType dtype : kAllDTypes) {
    const Array x = GetArray(MXNDArrayCreateEx, dims.data(), 3, device().type, 0, 1, dtype);

    EXPECT_EQ(DimsOf(x), dims);
    EXPECT_EQ(Get<int>(MXNDArrayGetDType, x), dtype);
    EXPECT_EQ(ContextOf(x), device());
  }
  EXPECT_THAT(Create({4}, device()), IsArray({4}, NDF_FLOAT32, device()));
}

TEST(MXNetArrayTest, PinnedAndSharedMemoryAreTheCpu) {
  EXPECT_EQ(ContextOf(Create({1}, {3, 0})), kCpu);
  EXPECT_EQ(ContextOf(Create({1}, {5, 0})), kCpu);
}

TEST(MXNetArrayTest, ASizeBeyond32BitsIsNotTruncated) {
  mx_uint ndim = 0;
  const mx_uint* dims = nullptr;

  EXPECT_THAT(MXNDArrayGetShape(Empty({0, int64_t{1} << 32}), &ndim, &dims),
              FailsWith(NDF_UNSUPPORTED, {"4294967296"}));
}

TEST(MXNetArrayTest, ANoneArrayTakesOnAResultInTheSameHandle) {
  const Array none = GetArray(MXNDArrayCreateNone);
  EXPECT_EQ(DimsOf(none), Dims{});
  EXPECT_EQ(Get<int>(MXNDArrayGetDType, none), -1);
  EXPECT_EQ(ContextOf(none), (NDFDevice{0, 0}));
  EXPECT_THAT(TryInvoke("array.copy", {{"x", none}}), FailsWith(NDF_INVALID_ARGUMENT, {"none"}));

  Check(InvokeFunction("array.ones", {{"shape", "(2,)"}, {"dtype", "int8"}}, none));

  EXPECT_THAT(none, AllOf(IsArray({2}, NDF_INT8, kCpu), HasValues({1, 1})));
}

TEST_P(MXNetTest, SyncCopiesCountElements) {
  const Array x = Iota({3}, NDF_FLOAT64, device());
  Values data(24, -1);

  EXPECT_THAT(MXNDArraySyncCopyFromCPU(x, data.data(), 24),
              FailsWith(NDF_INVALID_ARGUMENT, {"24", "3"}));
  EXPECT_THAT(MXNDArraySyncCopyToCPU(x, data.data(), 2),
              FailsWith(NDF_INVALID_ARGUMENT, {"2", "3"}));
  EXPECT_THAT(x, HasValues({0, 1, 2}));
  EXPECT_THAT(data, Each(-1));
}

TEST_P(MXNetTest, SliceAtAndReshapeShareMemory) {
  const Array x = Iota({4, 2}, NDF_FLOAT32, device());
  const Array rows = GetArray(MXNDArraySlice, x, 1, 3);
  const Array row = GetArray(MXNDArrayAt, x, 3);
  const Array element = GetArray(MXNDArrayAt, row, 1);
  EXPECT_EQ(DimsOf(rows), (Dims{2, 2}));
  EXPECT_EQ(DimsOf(row), Dims{2});
  EXPECT_EQ(DimsOf(element), Dims{1});

  Check(InvokeFunction("_set_value", {}, rows, {-1}));
  Check(InvokeFunction("_set_value", {}, element, {-2}));
  Check(InvokeFunction("_set_value", {}, Reshape(x, {1, 1}), {-3}));

  EXPECT_THAT(x, HasValues({-3, 1, -1, -1, -1, -1, 6, -2}));
}

TEST(MXNetArrayTest, ReshapeCopiesASizeForZeroAndInfersMinusOne) {
  const Array x = Iota({2, 3, 4});

  EXPECT_EQ(DimsOf(Reshape(x, {0, -1})), (Dims{2, 12}));
  EXPECT_EQ(DimsOf(Reshape(x, {-1, 0, 2})), (Dims{4, 3, 2}));
  EXPECT_THAT(Reshape(x, {3}), HasValues({0, 1, 2}));
}

TEST(MXNetArrayTest, ViewsStayInsideTheArray) {
  const Array x = Iota({4, 2});
  NDArrayHandle out = nullptr;
  const auto reshape = [&](const Array& array, std::vector<int> dims) {
    return MXNDArrayReshape(array, static_cast<int>(dims.size()), dims.data(), &out);
  };

  EXPECT_THAT(MXNDArraySlice(x, 1, 5, &out), FailsWith(NDF_OUT_OF_RANGE, {"5", "4"}));
  EXPECT_THAT(MXNDArraySlice(x, 3, 2, &out), FailsWith(NDF_OUT_OF_RANGE, {"3", "2"}));
  EXPECT_THAT(MXNDArrayAt(x, 4, &out), FailsWith(NDF_OUT_OF_RANGE, {"4"}));
  EXPECT_THAT(MXNDArrayAt(Iota({}), 0, &out), FailsWith(NDF_OUT_OF_RANGE, {}));
  EXPECT_THAT(reshape(x, {3, 3}), FailsWith(NDF_INVALID_ARGUMENT, {"8 elements", "(3, 3)"}));
  EXPECT_THAT(reshape(x, {-1, -1}), FailsWith(NDF_INVALID_ARGUMENT, {"-1"}));
  EXPECT_THAT(reshape(x, {1, 1, 0}), FailsWith(NDF_OUT_OF_RANGE, {"axis 2"}));
  EXPECT_THAT(reshape(Transpose(x), {8}), FailsWith(NDF_INVALID_ARGUMENT, {"contiguous"}));
  EXPECT_EQ(out, nullptr);
}

struct FunctionInfo {
  std::string name;
  std::vector<std::string> arguments;
};

FunctionInfo InfoOfFunction(FunctionHandle function) {
  const char* name = nullptr;
  const char* description = nullptr;
  mx_uint count = 0;
  const char** names = nullptr;
  const char** types = nullptr;
  const char** descriptions = nullptr;
  Check(
      MXFuncGetInfo(function, &name, &description, &count, &names, &types, &descriptions, nullptr));
  EXPECT_STRNE(description, "") << name;
  for (mx_uint i = 0; i < count; ++i) {
    EXPECT_THAT(std::string(types[i]), Not("")) << name;
    EXPECT_THAT(std::string(descriptions[i]), Not("")) << name;
  }
  return {.name = name, .arguments = {names, names + count}};
}

TEST(MXNetFunctionTest, TheListHoldsMXNetsNamesOnly) {
  mx_uint count = 0;
  FunctionHandle* functions = nullptr;
  Check(MXListFunctions(&count, &functions));

  std::set<std::string> names;
  for (const FunctionHandle function : std::vector(functions, functions + count)) {
    const std::string name = InfoOfFunction(function).name;
    EXPECT_EQ(Get<FunctionHandle>(MXGetFunction, name.c_str()), function);
    EXPECT_TRUE(names.insert(name).second) << name;
  }
  EXPECT_THAT(names, Each(Not(HasSubstr("."))));
  EXPECT_THAT(names, testing::IsSupersetOf({"_copyto", "_random_gaussian", "_random_uniform",
                                            "_sample_normal", "_sample_uniform", "_set_value"}));
}

TEST(MXNetFunctionTest, InfoNamesTheKeys) {
  EXPECT_THAT(InfoOfFunction(Get<FunctionHandle>(MXGetFunction, "_sample_normal")).arguments,
              testing::IsSupersetOf({"loc", "scale", "shape"}));
  EXPECT_THAT(InfoOfFunction(Get<FunctionHandle>(MXGetFunction, "_sample_uniform")).arguments,
              testing::IsSupersetOf({"low", "high", "shape"}));
}

TEST(MXNetFunctionTest, DescribeCountsInputsScalarsAndOutputs) {
  const auto describe = [](const char* name) {
    mx_uint inputs = 9;
    mx_uint scalars = 9;
    mx_uint outputs = 9;
    int type_mask = 0;
    Check(MXFuncDescribe(Get<FunctionHandle>(MXGetFunction, name), &inputs, &scalars, &outputs,
                         &type_mask));
    EXPECT_EQ(type_mask & 3, 1) << name;
    return Dims{inputs, scalars, outputs};
  };

  EXPECT_THAT(describe("_sample_normal"), ElementsAre(0, 0, 1));
  EXPECT_THAT(describe("_sample_uniform"), ElementsAre(0, 0, 1));
  EXPECT_THAT(describe("_random_gaussian"), ElementsAre(0, 2, 1));
  EXPECT_THAT(describe("_random_uniform"), ElementsAre(0, 2, 1));
  EXPECT_THAT(describe("_set_value"), ElementsAre(0, 1, 1));
  EXPECT_THAT(describe("_copyto"), ElementsAre(1, 0, 1));
}

TEST(MXNetFunctionTest, MissingScalarsOrOutputAreAnError) {
  EXPECT_THAT(InvokeFunction("_set_value", {}, Empty({1})),
              FailsWith(NDF_INVALID_ARGUMENT, {"scalars"}));
  EXPECT_THAT(InvokeFunction("_set_value", {}, GetArray(MXNDArrayCreateNone), {1}),
              FailsWith(NDF_INVALID_ARGUMENT, {"_set_value"}));
}

}  // namespace
}  // namespace ndforge::test
