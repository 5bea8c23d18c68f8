// The registry describes every op well enough to generate a binding from it.
#include <algorithm>
#include <span>

#include "support/support.h"

namespace ndforge::test {
namespace {

std::span<const NDFOpHandle> AllOps() {
  int count = 0;
  const NDFOpHandle* ops = nullptr;
  Check(NDFListOps(&count, &ops));
  return {ops, ops + count};
}

std::span<const NDFArgInfo* const> ArgumentsOf(NDFOpHandle op) {
  return {InfoOf(op).args, InfoOf(op).args + InfoOf(op).num_args};
}

TEST(IntrospectionTest, OpsAreListedOnceEachInOrderOfName) {
  std::string previous;
  for (const NDFOpHandle op : AllOps()) {
    const std::string name = InfoOf(op).name;

    EXPECT_THAT(name, testing::MatchesRegex("[a-z]+\\.[a-z0-9_]+"));
    EXPECT_LT(previous, name);
    EXPECT_EQ(OpNamed(name), op);
    EXPECT_EQ(Get<FunctionHandle>(MXGetFunction, name.c_str()), op);
    previous = name;
  }
  EXPECT_NE(previous, "");
}

TEST(IntrospectionTest, EveryOpAndArgumentIsDocumented) {
  for (const NDFOpHandle op : AllOps()) {
    SCOPED_TRACE(InfoOf(op).name);
    EXPECT_THAT(InfoOf(op).doc, testing::ContainsRegex("^[^\n]+\\.($|\n)"));

    for (const NDFArgInfo* argument : ArgumentsOf(op)) {
      EXPECT_THAT(argument->doc, testing::EndsWith(".")) << argument->name;
      if (argument->type == NDF_ARG_BOOL) continue;  // It may have choices besides its two values.
      EXPECT_EQ(argument->num_choices > 0, argument->type == NDF_ARG_CHOICE) << argument->name;
    }
  }
}

TEST(IntrospectionTest, EveryInitializerFillsAnArrayAndTakesAGenerator) {
  for (const NDFOpHandle op : AllOps()) {
    if (!std::string_view(InfoOf(op).name).starts_with("init.")) continue;

    EXPECT_EQ(InfoOf(op).result, NDF_RESULT_FILLED) << InfoOf(op).name;
    EXPECT_EQ(std::ranges::count(ArgumentsOf(op), NDF_ARG_GENERATOR, &NDFArgInfo::type), 1)
        << InfoOf(op).name;
  }
}

TEST(IntrospectionTest, TheStatedDefaultsAreTheRealOnes) {
  for (const char* name :
       {"random.normal", "random.uniform", "init.normal", "init.uniform", "init.xavier"}) {
    Arguments stated;
    for (const NDFArgInfo* argument : ArgumentsOf(OpNamed(name))) {
      std::string text = argument->default_value;
      std::erase(text, '\'');
      stated.push_back({argument->name, text});
    }
    const auto draw = [&](const Arguments& arguments) {
      Check(MXRandomSeed(1));
      return ToBytes(Invoke(name, arguments, Empty({3, 5})));
    };

    EXPECT_EQ(draw(stated), draw({})) << name;
  }
}

}  // namespace
}  // namespace ndforge::test
