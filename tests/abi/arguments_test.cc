// Op arguments, as tagged values and as text.
#include <clocale>
#include <cstdlib>

#include "support/support.h"

namespace ndforge::test {
namespace {

NDF_BACKEND_SUITE(ScalarTest);

Array Full(const Value& value, NDFDType dtype, NDFDevice device = kCpu) {
  return Invoke("array.full",
                {{"shape", 3}, {"fill_value", value}, {"dtype", dtype}, {"device", device}});
}

template <class T>
void ExpectExact(T expected, const Value& tagged, const std::string& text, NDFDevice device) {
  const auto is_exact = HasBytes(BytesOf(std::vector<T>(3, expected)));
  EXPECT_THAT(Full(tagged, DTypeOf<T>(), device), is_exact) << text;
  EXPECT_THAT(Full(text, DTypeOf<T>(), device), is_exact) << text;
}

TEST_P(ScalarTest, IntegersCrossExactly) {
  constexpr int64_t kBeyondDouble = (int64_t{1} << 53) + 1;

  ExpectExact(16'800'001, 16'800'001, "16800001", device());
  ExpectExact(kBeyondDouble, kBeyondDouble, "9007199254740993", device());
  ExpectExact(INT64_MIN, INT64_MIN, "-9223372036854775808", device());
  ExpectExact(UINT64_MAX, UINT64_MAX, "18446744073709551615", device());
}

TEST_P(ScalarTest, FloatsCrossExactly) {
  const std::vector<std::pair<double, std::string>> cases = {
      {0.30000000000000004, "0.30000000000000004"},
      {std::numeric_limits<double>::denorm_min(), "5e-324"},
      {std::numeric_limits<double>::max(), "1.7976931348623157e+308"},
      {-0.0, "-0.0"},
      {1e-5, "1E-05"},
      {kInf, "inf"},
      {-kInf, "-inf"},
      {kNaN, "nan"}};

  for (const auto& [value, text] : cases) ExpectExact(value, value, text, device());
}

TEST_P(ScalarTest, ComplexNumbersCrossExactly) {
  const std::complex<double> z(0.1, -1e-300);

  EXPECT_THAT(ToVector<std::complex<double>>(Full(z, NDF_COMPLEX128, device())), Each(z));
}

TEST_P(ScalarTest, AnArrayWithNoAxesStandsForItsNumber) {
  const Array number =
      Invoke("array.full", {{"shape", Shape{}}, {"fill_value", 0.5}, {"device", device()}});

  EXPECT_THAT(Full(number, NDF_FLOAT32), HasValues({0.5, 0.5, 0.5}));
  EXPECT_THAT(TryInvoke("array.full", {{"shape", 3}, {"fill_value", Filled(1, {1})}}),
              FailsWith(NDF_INVALID_TYPE, {"fill_value must be a number", "shape (1,)"}));
  EXPECT_THAT(TryInvoke("array.full", {{"shape", 3}, {"fill_value", AsLeaf(number)}}),
              FailsWith(NDF_INVALID_TYPE, {"fill_value", "no gradient"}));
}

TEST(TextArgumentTest, TuplesTakeEverySpellingThatMXNetDoes) {
  const std::vector<std::pair<std::string, Shape>> cases = {
      {"(2, 3)", {2, 3}}, {"[2,3]", {2, 3}}, {"(2L, 3L)", {2, 3}}, {" ( 2 , 3 ) ", {2, 3}},
      {"(3,)", {3}},      {"3", {3}},        {"()", {}},           {"None", {}}};

  for (const auto& [text, shape] : cases) {
    EXPECT_EQ(Invoke("random.normal", {{"shape", text}}).shape(), shape) << text;
  }
}

TEST(TextArgumentTest, DTypesAndDevicesGoByName) {
  for (const NDFDType dtype : kAllDTypes) {
    EXPECT_EQ(Invoke("array.empty", {{"shape", 1}, {"dtype", NameOf(dtype)}}).dtype(), dtype);
  }
  for (const char* text : {"cpu", "cpu(0)", "cpu_pinned(0)", "cpu_shared(0)", "None"}) {
    EXPECT_EQ(Invoke("array.empty", {{"shape", 1}, {"device", text}}).device(), kCpu) << text;
  }
  const NDFDevice last = Devices().back();
  for (const std::string& text :
       {fmt::format("cuda:{}", last.id), fmt::format("gpu({})", last.id)}) {
    EXPECT_EQ(Invoke("array.empty", {{"shape", 1}, {"device", text}}).device(), last) << text;
  }
  EXPECT_EQ(Invoke("array.empty", {{"shape", 1}, {"device", "cuda"}}).device(), kCuda);
}

TEST(TextArgumentTest, BoolsTakeAnyCaseOrADigit) {
  const auto weight_after_step = [](const char* nesterov) {
    const Array weight = Filled(0, {});
    Invoke("optim.sgd", {{"weight", weight},
                         {"grad", Filled(1, {})},
                         {"state", Filled(0, {})},
                         {"lr", 1},
                         {"momentum", 0.5},
                         {"nesterov", nesterov}});
    return ToValues(weight)[0];
  };

  for (const char* text : {"true", "True", "TRUE", "1"}) EXPECT_EQ(weight_after_step(text), -1.5);
  for (const char* text : {"false", "False", "0"}) EXPECT_EQ(weight_after_step(text), -1);
}

TEST(TextArgumentTest, MalformedTextIsAnErrorThatNamesTheKey) {
  const Keywords cases = {{"loc", "0,5"},
                          {"scale", "1.5x"},
                          {"loc", ""},
                          {"loc", "1 2"},
                          {"loc", "None"},
                          {"loc", "1e999"},
                          {"shape", "(2, 3"},
                          {"shape", "(2,,3)"},
                          {"shape", "(2.5, 3)"},
                          {"shape", "(2, 3)x"},
                          {"shape", "(99999999999999999999,)"},
                          {"dtype", "float33"},
                          {"device", "tpu"},
                          {"device", "cuda:x"}};
  const Array out = Iota({2, 3});
  Check(MXRandomSeed(1));

  for (const auto& [key, text] : cases) {
    EXPECT_THAT(InvokeFunction("random.normal", {{key, text}}, out),
                FailsWith(NDF_INVALID_ARGUMENT, {"random.normal: ", key, text}));
  }
  EXPECT_THAT(out, HasValues({0, 1, 2, 3, 4, 5}));
  EXPECT_EQ(StateOf(nullptr), (State{1, 0}));
}

TEST(TextArgumentTest, AnUnknownKeyIsAnErrorUnlessItIsAnAnnotation) {
  const Array out = Empty({2});

  EXPECT_THAT(InvokeFunction("_sample_normal", {{"sigma", "1"}}, out),
              FailsWith(NDF_INVALID_ARGUMENT, {"sigma"}));
  EXPECT_EQ(InvokeFunction("_sample_normal", {{"__lr_mult__", "any, text"}}, out), 0);
}

class GermanLocaleTest : public testing::Test {
 protected:
  void SetUp() override {
    setenv("LOCPATH", NDFORGE_LOCALES, /*replace=*/1);
    ASSERT_NE(std::setlocale(LC_NUMERIC, "de_DE"), nullptr) << "the build makes it with localedef";
    ASSERT_STREQ(std::localeconv()->decimal_point, ",");
  }

  void TearDown() override {
    std::setlocale(LC_NUMERIC, "C");
    unsetenv("LOCPATH");
  }
};

TEST_F(GermanLocaleTest, NumbersAreStillReadWithAPoint) {
  const Array out = Empty({9});
  Check(MXRandomSeed(42));

  Check(InvokeFunction("_sample_normal", {{"loc", "0.5"}, {"scale", "1.5"}}, out));

  EXPECT_THAT(out, HasBytes(reference::Normal({.seed = 42}, NDF_FLOAT32, 9, 0.5, 1.5)));
  EXPECT_THAT(InvokeFunction("_sample_normal", {{"loc", "0,5"}}, out),
              FailsWith(NDF_INVALID_ARGUMENT, {"loc", "0,5"}));
}

TEST_F(GermanLocaleTest, NumbersAreStillWrittenWithAPoint) {
  EXPECT_STREQ(Get<const char*>(NDFArrayToString, Filled(1234.5, {1}), 0), "[1234.5]");
  EXPECT_THAT(TryInvoke("random.normal", {{"scale", -1.5}}),
              FailsWith(NDF_INVALID_ARGUMENT, {"-1.5"}));
}

TEST(TaggedArgumentTest, AnArgumentTakesEachKindThatSuitsIt) {
  for (const Value& three : {Value(3), Value(uint64_t{3}), Value(3.0), Value("3")}) {
    EXPECT_THAT(Invoke("random.normal", {{"loc", three}, {"scale", 0}}), HasValues({3}));
  }
  const auto xavier = [](const Value& factor_type) {
    return ToBytes(Invoke(
        "init.xavier", {{"factor_type", factor_type}, {"generator", Generator(1)}}, Empty({2, 5})));
  };
  EXPECT_EQ(xavier(1), xavier("in"));
  EXPECT_EQ(xavier(NDFValue{}), xavier("avg"));
}

TEST(TaggedArgumentTest, AValueOfTheWrongKindIsAnErrorThatNamesTheArgument) {
  const Arguments cases = {{"loc", Shape{1, 2}}, {"scale", std::complex<double>(1, 1)},
                           {"shape", 2.5},       {"dtype", kCpu},
                           {"device", 1},        {"generator", Iota({1})}};

  for (const Argument& argument : cases) {
    EXPECT_THAT(TryInvoke("random.normal", {argument}),
                FailsWith(NDF_INVALID_TYPE, {"random.normal: ", argument.name}));
  }
}

TEST(TaggedArgumentTest, AMalformedValueIsAnErrorThatNamesTheArgument) {
  const int64_t size = 1;
  const Arguments cases = {{"loc", NDFValue{NDF_VALUE_STRING, 0, {.string = nullptr}}},
                           {"shape", NDFValue{NDF_VALUE_INTS, 2, {.integers = nullptr}}},
                           {"shape", NDFValue{NDF_VALUE_INTS, -1, {.integers = &size}}},
                           {"shape", UINT64_MAX}};

  for (const Argument& argument : cases) {
    EXPECT_THAT(TryInvoke("random.normal", {argument}),
                FailsWith(NDF_INVALID_ARGUMENT, {argument.name}));
  }
  EXPECT_THAT(TryInvoke("init.xavier", {{"rnd_type", 2}}, Empty({2, 2})),
              FailsWith(NDF_INVALID_ARGUMENT, {"rnd_type", "2"}));
}

TEST(TaggedArgumentTest, TooFewOrTooManyAreAnError) {
  const std::vector<NDFValue> defaults(40);
  NDArrayHandle out = nullptr;

  EXPECT_THAT(TryInvoke("array.full", {{"shape", 1}}),
              FailsWith(NDF_INVALID_ARGUMENT, {"array.full: ", "fill_value"}));
  EXPECT_THAT(NDFOpInvoke(OpNamed("random.normal"), defaults.data(), 40, &out),
              FailsWith(NDF_INVALID_ARGUMENT, {"random.normal: ", "40"}));
}

}  // namespace
}  // namespace ndforge::test
