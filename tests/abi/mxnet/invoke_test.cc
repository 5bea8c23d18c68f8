// Listing operators, and the rules of calling them.
#include <future>
#include <set>
#include <span>

#include "mxnet/operators.h"

namespace ndforge::test {
namespace {

struct Description {
  explicit Description(OpHandle op) {
    const char* doc = nullptr;
    mx_uint count = 0;
    const char** arg_names = nullptr;
    const char** arg_types = nullptr;
    const char** arg_docs = nullptr;
    Check(MXSymbolGetAtomicSymbolInfo(op, &name, &doc, &count, &arg_names, &arg_types, &arg_docs,
                                      &count_key, nullptr));
    for (mx_uint i = 0; i < count; ++i)
      arguments.push_back(fmt::format("{}: {}", arg_names[i], arg_types[i]));
  }

  const char* name = nullptr;
  const char* count_key = nullptr;
  std::vector<std::string> arguments;
};

TEST(ListingTest, NamesAreDistinctAndEachOperatorIsListedOnce) {
  mx_uint num_names = 0;
  mx_uint num_ops = 0;
  const char** names = nullptr;
  AtomicSymbolCreator* ops = nullptr;
  Check(MXListAllOpNames(&num_names, &names));
  Check(MXSymbolListAtomicSymbolCreators(&num_ops, &ops));

  std::set<OpHandle> named;
  for (const char* name : std::span(names, num_names)) {
    named.insert(Get<OpHandle>(NNGetOpHandle, name));
    EXPECT_THAT(name, Not(HasSubstr(".")));
    // Declaring a name twice would repeat its arguments.
    const std::vector arguments = Description(Get<OpHandle>(NNGetOpHandle, name)).arguments;
    EXPECT_EQ(std::set(arguments.begin(), arguments.end()).size(), arguments.size()) << name;
  }
  EXPECT_EQ(std::set<std::string>(names, names + num_names).size(), num_names);
  EXPECT_THAT(named, testing::UnorderedElementsAreArray(ops, num_ops));
}

TEST(ListingTest, ArgumentsComeInTheOrderOfPythonsSignature) {
  const Description concat(Get<OpHandle>(NNGetOpHandle, "concat"));

  EXPECT_STREQ(concat.name, "Concat");
  EXPECT_STREQ(concat.count_key, "num_args");
  EXPECT_THAT(concat.arguments, ElementsAre("data: NDArray[]", "num_args: long", "dim: long"));
}

TEST(InvokeTest, NativeOpsCanBeCalledToo) {
  EXPECT_THAT(Operator("math.add", {Iota({2}), Iota({2})}, {{"alpha", "2"}}), HasValues({0, 3}));
}

TEST(InvokeTest, AnOutputMayBeAnInput) {
  const Array x = Iota({2, 2});

  Operator("transpose", {x}, {}, x);
  Operator("_plus_scalar", {x}, {{"scalar", "1"}}, x);
  Operator("_slice_assign_scalar", {x}, {{"scalar", "9"}, {"begin", "(1, 1)"}, {"end", "(2, 2)"}},
           x);

  EXPECT_THAT(x, HasValues({1, 3, 2, 9}));
}

TEST(InvokeTest, SetValueIsAnOperatorAsWellAsAFunction) {
  EXPECT_THAT(Operator("_set_value", {}, {{"src", "2"}}, Iota({2})), HasValues({2, 2}));
}

TEST(InvokeTest, SeveralOutputsAreAllCheckedBeforeAnyIsWritten) {
  const Keywords halves = {{"num_outputs", "2"}, {"axis", "0"}};
  Arrays wrong = {Filled(7, {1}), Filled(7, {2})};
  Arrays too_few = {wrong[0]};
  const Arrays right = {Filled(7, {1}), GetArray(MXNDArrayCreateNone)};

  EXPECT_THAT(TryOperator("split", {Iota({2})}, halves, wrong),
              FailsWith(NDF_INVALID_ARGUMENT, {"(1,)", "(2,)"}));
  EXPECT_THAT(TryOperator("split", {Iota({2})}, halves, too_few),
              FailsWith(NDF_INVALID_ARGUMENT, {"2 outputs"}));
  EXPECT_THAT(wrong[0], HasValues({7}));
  EXPECT_THAT(OperatorList("split", {Iota({2})}, halves, right),
              ElementsAre(HasValues({0}), HasValues({1})));
}

TEST(InvokeTest, MistakesNameTheOperatorAndTheCause) {
  const Array x = Iota({2});

  EXPECT_THAT(TryOperator("broadcast_add", {x, Iota({2}, NDF_INT32)}),
              FailsWith(NDF_INVALID_TYPE, {"broadcast_add", "int32"}));
  EXPECT_THAT(TryOperator("_plus", {x, Iota({1})}),
              FailsWith(NDF_INVALID_ARGUMENT, {"(2,)", "(1,)"}));
  EXPECT_THAT(TryOperator("exp", {x, x}), FailsWith(NDF_INVALID_ARGUMENT, {"at most 1 inputs"}));
  EXPECT_THAT(TryOperator("exp", {}), FailsWith(NDF_INVALID_ARGUMENT, {"data"}));
  EXPECT_THAT(TryOperator("sum", {x}, {{"axes", "0"}}), FailsWith(NDF_INVALID_ARGUMENT, {"axes"}));
  EXPECT_THAT(TryOperator("slice", {x}, {{"begin", "(a,)"}, {"end", "(1,)"}}),
              FailsWith(NDF_INVALID_ARGUMENT, {"begin", "a"}));
  EXPECT_THAT(TryOperator("reshape", {x}, {{"shape", "(-3,)"}}),
              FailsWith(NDF_OUT_OF_RANGE, {"(-3,)", "(2,)"}));
}

TEST(InvokeTest, WhatIsOutOfScopeSaysSo) {
  EXPECT_THAT(TryOperator("cast_storage", {Iota({2})}, {{"stype", "csr"}}),
              FailsWith(NDF_UNSUPPORTED, {"cast_storage is unsupported"}));
}

TEST(InvokeTest, NumpyShapesAllowZeroDimensions) {
  const Mode numpy_shapes(MXSetIsNumpyShape);
  int ndim = 0;
  const int64_t* dims = nullptr;

  EXPECT_THAT(Operator("sum", {Iota({3})}), IsArray({}, NDF_FLOAT32, kCpu));
  Check(MXNDArrayGetShapeEx64(GetArray(MXNDArrayCreateNone), &ndim, &dims));
  EXPECT_EQ(ndim, -1);
}

TEST(InvokeTest, AnElementOfAVectorHasNoDimensionsUnderNumpyShapes) {
  const Array x = Iota({3});
  EXPECT_THAT(GetArray(MXNDArrayAt, x, 1), IsArray({1}, NDF_FLOAT32, kCpu));

  const Mode numpy_shapes(MXSetIsNumpyShape);

  for (const Array& element : {GetArray(MXNDArrayAt, x, 1), GetArray(MXNDArrayAt64, x, 1)}) {
    EXPECT_THAT(element, AllOf(IsArray({}, NDF_FLOAT32, kCpu), HasValues({1})));
  }
}

TEST(InvokeTest, NumpyShapesCanBeOnForAllThreads) {
  const auto elsewhere = [] {
    const auto observe = [] {
      return std::pair(Get<int>(MXIsNumpyShape), Operator("sum", {Iota({3})}).info().ndim);
    };
    return std::async(std::launch::async, observe).get();
  };

  EXPECT_EQ(Get<int>(MXSetIsNumpyShape, 1), 0);
  EXPECT_EQ(elsewhere(), std::pair(0, 1));
  EXPECT_EQ(Get<int>(MXSetIsNumpyShape, 2), 1);
  EXPECT_EQ(elsewhere(), std::pair(2, 0));
  EXPECT_EQ(Get<int>(MXSetIsNumpyShape, 0), 1);
  EXPECT_EQ(elsewhere(), std::pair(0, 1));
}

TEST(InvokeTest, LengthsAndAxisRangesMustFitTheData) {
  const Array x = Iota({2, 3});
  const Keywords with_length = {{"use_length", "True"}};

  EXPECT_THAT(TryOperator("softmax", {x, Iota({3})}, with_length),
              FailsWith(NDF_INVALID_ARGUMENT, {"length", "(2,)", "(3,)"}));
  EXPECT_THAT(TryOperator("softmax", {x, Iota({2})}),
              FailsWith(NDF_INVALID_ARGUMENT, {"use_length"}));
  EXPECT_THAT(TryOperator("softmax", {x}, with_length),
              FailsWith(NDF_INVALID_ARGUMENT, {"use_length"}));
  for (const char* key : {"lhs_begin", "lhs_end", "rhs_begin", "rhs_end"}) {
    for (const char* axis : {"-3", "3"}) {
      EXPECT_THAT(TryOperator("reshape_like", {x, x}, {{key, axis}}),
                  FailsWith(NDF_OUT_OF_RANGE, {key, "(2, 3)"}));
    }
  }
}

}  // namespace
}  // namespace ndforge::test
