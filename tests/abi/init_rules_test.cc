// Initializing a model by the names of its parameters.
#include <map>

#include "support/dlpack_producer.h"
#include "support/support.h"

namespace ndforge::test {
namespace {

NDF_BACKEND_SUITE(InitModelTest);

using Model = std::vector<std::pair<const char*, Array>>;

class Rules : public Owned<NDFInitRules, NDFInitRulesFree> {
 public:
  Rules() : Owned(Get<NDFInitRulesHandle>(NDFInitRulesCreate, nullptr, nullptr, 0)) {}
  Rules(const std::string& op, const Arguments& arguments)
      : Owned(Get<NDFInitRulesHandle>(NDFInitRulesCreate, OpNamed(op),
                                      InOrder(OpNamed(op), arguments).data(),
                                      static_cast<int>(InOrder(OpNamed(op), arguments).size()))) {}

  int Add(const char* pattern, const std::string& op, const Arguments& arguments = {}) const {
    const std::vector<NDFValue> values = InOrder(OpNamed(op), arguments);
    return NDFInitRulesAdd(get(), pattern, OpNamed(op), values.data(),
                           static_cast<int>(values.size()));
  }

  std::string Choice(const char* name, int ndim) const {
    return InfoOf(Get<NDFOpHandle>(NDFInitRulesChoose, get(), name, ndim)).name;
  }

  int Apply(const Model& model, NDFGeneratorHandle generator, int flags = 0,
            NDFProgressCallback progress = nullptr) const {
    std::vector<const char*> names;
    std::vector<NDArrayHandle> arrays;
    for (const auto& [name, array] : model) {
      names.push_back(name);
      arrays.push_back(array);
    }
    const int count = static_cast<int>(model.size());
    if (flags == 0 && progress == nullptr) {
      return NDFInitRulesApply(get(), count, names.data(), arrays.data(), nullptr, generator);
    }
    return NDFInitRulesApplyWith(get(), count, names.data(), arrays.data(), nullptr, generator,
                                 flags, progress, nullptr);
  }
};

TEST(InitRulesTest, ChooseAsMXNetDoes) {
  const Rules rules;

  EXPECT_EQ(rules.Choice("fc1_weight", 2), "init.xavier");
  EXPECT_EQ(rules.Choice("conv.weight", 4), "init.xavier");
  EXPECT_EQ(rules.Choice("upsampling0_weight", 4), "init.bilinear");
  EXPECT_EQ(rules.Choice("upsampling0_bias", 1), "init.zeros");
  EXPECT_EQ(rules.Choice("my_upsampling_weight", 4), "init.xavier");
  EXPECT_EQ(rules.Choice("stn_loc_weight", 2), "init.zeros");
  EXPECT_EQ(rules.Choice("stn_loc_bias", 1), "init.loc_bias");
  for (const char* name :
       {"bias", "bn_beta", "bn_moving_mean", "bn_moving_inv_var", "moving_avg"}) {
    EXPECT_EQ(rules.Choice(name, 1), "init.zeros") << name;
  }
  for (const char* name : {"bn_gamma", "bn_moving_var"}) {
    EXPECT_EQ(rules.Choice(name, 1), "init.ones") << name;
  }
}

TEST(InitRulesTest, AnUnknownNameOrAOneDimensionalWeightNeedsAPattern) {
  const Rules rules("init.normal", {});
  NDFOpHandle op = nullptr;

  for (const auto& [name, ndim] : {std::pair("ln_f.weight", 1), {"weights", 2}, {"scale", 1}}) {
    EXPECT_THAT(NDFInitRulesChoose(rules, name, ndim, &op),
                FailsWith(NDF_INVALID_ARGUMENT, {name, "pattern"}));
  }
  Check(rules.Add("ln_*.weight", "init.ones"));
  EXPECT_EQ(rules.Choice("ln_f.weight", 1), "init.ones");
}

TEST(InitRulesTest, TheFirstPatternToMatchWins) {
  const Rules rules;
  Check(rules.Add("head.bias", "init.constant", {{"value", -4}}));
  Check(rules.Add("head.*", "init.normal"));
  Check(rules.Add("head.weight", "init.ones"));

  EXPECT_EQ(rules.Choice("head.bias", 1), "init.constant");
  EXPECT_EQ(rules.Choice("head.weight", 2), "init.normal");
  EXPECT_EQ(rules.Choice("body.bias", 1), "init.zeros");
}

TEST(InitRulesTest, APatternIsAGlobOverTheWholeName) {
  const auto matches = [](const char* pattern, const char* name) {
    const Rules rules;
    Check(rules.Add(pattern, "init.ones"));
    return rules.Choice(name, 1) == "init.ones";
  };

  EXPECT_TRUE(matches("*", "bias"));
  EXPECT_TRUE(matches("*bias*", "bias"));
  EXPECT_TRUE(matches("h.*.bias", "h.0/attn.bias.bias"));
  EXPECT_TRUE(matches("h.?.bias", "h.7.bias"));
  EXPECT_TRUE(matches("?.bias", "权.bias"));
  EXPECT_TRUE(matches("h[0].bias", "h[0].bias"));
  EXPECT_TRUE(matches("\\*\\?\\\\bias", "*?\\bias"));
  EXPECT_FALSE(matches("h.?.bias", "h.11.bias"));
  EXPECT_FALSE(matches("h.bias", "h_bias"));
  EXPECT_FALSE(matches("bias", "h.bias"));
  EXPECT_FALSE(matches("h.b", "h.bias"));
  EXPECT_FALSE(matches("\\*bias", "h.bias"));
  // A matcher that backtracks at every star would not finish this one.
  EXPECT_FALSE(matches("*a*a*a*a*a*a*a*a*a*a*a*a*z", (std::string(200, 'a') + "bias").c_str()));
}

TEST(InitRulesTest, ABadRuleIsRefusedWhenItIsAdded) {
  const Rules rules;

  EXPECT_THAT(rules.Add("*", "random.normal"), FailsWith(NDF_INVALID_ARGUMENT, {"random.normal"}));
  EXPECT_THAT(rules.Add("*", "init.normal", {{"scale", -1}}),
              FailsWith(NDF_INVALID_ARGUMENT, {"scale"}));
  EXPECT_THAT(rules.Add("*", "init.constant"), FailsWith(NDF_INVALID_ARGUMENT, {"value"}));
  EXPECT_THAT(rules.Add("*", "init.normal", {{"generator", Generator(1)}}),
              FailsWith(NDF_INVALID_ARGUMENT, {"generator"}));
  EXPECT_THAT(rules.Add(nullptr, "init.ones"), FailsWith(NDF_INVALID_ARGUMENT, {"pattern"}));
  EXPECT_EQ(rules.Choice("bias", 1), "init.zeros");
}

TEST_P(InitModelTest, EachParameterComesFromTheChildOfItsName) {
  const auto parameter = [](const Shape& shape) { return Filled(7, shape, NDF_FLOAT32, device()); };
  const auto child = [](const char* name) { return State{reference::NamedSeed(42, name), 0}; };
  const std::map<std::string, Array> p = {{"fc1.weight", parameter({30, 20})},
                                          {"fc1.bias", parameter({2})},
                                          {"权重.weight", parameter({3, 3})},
                                          {"embedding", parameter({9})},
                                          {"bn_gamma", parameter({2})},
                                          {"stn_loc_bias", parameter({6})},
                                          {"upsampling_weight", parameter({2, 1, 4, 4})}};
  Model model;
  for (const auto& [name, array] : p) model.emplace_back(name.c_str(), array);
  const Rules rules("init.normal", {{"scale", "0.02"}});
  Check(rules.Add("emb*", "init.uniform", {{"low", 1}, {"high", 2}}));
  const Generator generator(42, 5);

  Check(rules.Apply(model, generator));

  for (const char* name : {"fc1.weight", "权重.weight"}) {
    EXPECT_THAT(p.at(name),
                HasBytes(reference::Normal(child(name), NDF_FLOAT32, p.at(name).size(), 0, 0.02)));
  }
  EXPECT_THAT(p.at("embedding"),
              HasBytes(reference::Uniform(child("embedding"), NDF_FLOAT32, 9, 1, 2)));
  EXPECT_THAT(p.at("fc1.bias"), HasValues({0, 0}));
  EXPECT_THAT(p.at("bn_gamma"), HasValues({1, 1}));
  EXPECT_THAT(p.at("stn_loc_bias"), HasValues({1, 0, 0, 0, 1, 0}));
  EXPECT_THAT(p.at("upsampling_weight"), HasValues(reference::Bilinear({2, 1, 4, 4})));
  EXPECT_EQ(StateOf(generator), (State{42, 5}));
}

TEST(InitRulesTest, AWeightDoesNotDependOnTheRestOfTheModel) {
  const Array alone = Empty({5, 7});
  const Array in_company = Empty({5, 7});

  Check(Rules().Apply({{"b.weight", alone}}, Generator(1)));
  Check(Rules().Apply({{"a.weight", Empty({9, 9})}, {"b.weight", in_company}}, Generator(1)));

  EXPECT_THAT(in_company, HasBytes(ToBytes(alone)));
}

TEST(InitRulesTest, WithoutAGeneratorEachCallTakesOneDefaultDraw) {
  const auto initialize = [] {
    const Array weight = Empty({5, 7});
    Check(Rules().Apply({{"a.weight", weight}, {"b.weight", Empty({2, 2})}}, nullptr));
    return ToBytes(weight);
  };
  Check(MXRandomSeed(3));

  const Bytes first = initialize();
  EXPECT_EQ(StateOf(nullptr), (State{3, 1}));
  EXPECT_NE(initialize(), first);
  Check(MXRandomSeed(3));
  EXPECT_EQ(initialize(), first);
}

TEST_P(InitModelTest, OneBadParameterLeavesThemAllUnwritten) {
  Producer producer({0, 0}, {2});
  producer.managed.flags = DLPACK_FLAG_BITMASK_READ_ONLY;
  const std::vector<std::tuple<const char*, Array, NDFErrorKind>> cases = {
      {"ln.weight", Empty({4}), NDF_INVALID_ARGUMENT},
      {"mystery", Empty({4}), NDF_INVALID_ARGUMENT},
      {"stn_loc_bias", Empty({5}), NDF_INVALID_ARGUMENT},
      {"frozen.bias", producer.Import(), NDF_INVALID_ARGUMENT},
      {"null.bias", Array(), NDF_INVALID_ARGUMENT},
      {"narrow", Empty({4}, NDF_BFLOAT16), NDF_INVALID_ARGUMENT},
      {"quantized.weight", Empty({2, 2}, NDF_INT8), NDF_INVALID_TYPE}};
  const Rules rules;
  Check(rules.Add("narrow", "init.uniform", {{"low", 1.001}, {"high", 1.002}}));
  const Array good = Filled(7, {2, 2}, NDF_FLOAT32, device());
  Check(MXRandomSeed(3));

  for (const auto& [name, bad, kind] : cases) {
    EXPECT_THAT(rules.Apply({{"good.weight", good}, {name, bad}}, nullptr, NDF_INIT_PARTIAL),
                FailsWith(kind, {name}));
    ASSERT_THAT(good, HasValues({7, 7, 7, 7})) << name;
    ASSERT_EQ(StateOf(nullptr), (State{3, 0})) << name;
  }
}

TEST(InitRulesTest, APatternMustMatchUnlessTheModelIsPartial) {
  const Rules rules;
  Check(rules.Add("*.bais", "init.ones"));
  const Array bias = Filled(7, {1});

  EXPECT_THAT(rules.Apply({{"fc.bias", bias}}, nullptr),
              FailsWith(NDF_INVALID_ARGUMENT, {"*.bais", "partial"}));
  EXPECT_THAT(rules.Apply({{"fc.bias", bias}}, nullptr, 4),
              FailsWith(NDF_INVALID_ARGUMENT, {"flags"}));
  EXPECT_THAT(bias, HasValues({7}));
  Check(rules.Apply({{"fc.bias", bias}}, nullptr, NDF_INIT_PARTIAL));
  EXPECT_THAT(bias, HasValues({0}));
}

TEST(InitRulesTest, ADescriptionGivesTheFansOfATransposedWeight) {
  const Rules rules("init.kaiming", {});
  const Array weight = Empty({16, 3});
  const auto apply_with_groups = [&](int groups) {
    Check(NDFInitRulesDescribe(rules, "kernel", nullptr, nullptr, 0, groups));
    return rules.Apply({{"kernel", weight}}, Generator(42), NDF_INIT_MODULE);
  };

  Check(apply_with_groups(2));

  const State child = {reference::NamedSeed(42, "kernel"), 0};
  EXPECT_THAT(weight, HasBytes(reference::Normal(child, NDF_FLOAT32, 48, 0, 0.5)));
  EXPECT_THAT(apply_with_groups(3), FailsWith(NDF_INVALID_ARGUMENT, {"3 groups", "(16, 3)"}));
  EXPECT_THAT(NDFInitRulesDescribe(rules, "kernel", nullptr, nullptr, 0, -1),
              FailsWith(NDF_INVALID_ARGUMENT, {"transposed groups"}));
}

TEST(InitRulesTest, ACallbackCancelsBetweenArrays) {
  const Model model = {{"a.bias", Filled(7, {1})}, {"b.bias", Filled(7, {1})}};
  const auto after_one = [](void* /*context*/, int64_t done, int64_t /*total*/) {
    return done > 0 ? 1 : 0;
  };

  EXPECT_THAT(Rules().Apply(model, nullptr, 0, after_one), FailsWith(NDF_CANCELLED, {"1 of 2"}));

  EXPECT_THAT(model[0].second, HasValues({0}));
  EXPECT_THAT(model[1].second, HasValues({7}));
}

}  // namespace
}  // namespace ndforge::test
