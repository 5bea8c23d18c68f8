#include <array>

#include "ndforge.hpp"
#include "support/support.h"

namespace ndforge::test {
namespace {

constexpr std::array<int64_t, 1> kShape = {4};

std::array<float, 4> ValuesOf(const ndf::Array& x) {
  std::array<float, 4> values{};
  x.CopyTo(values.data(), values.size());
  return values;
}

int64_t LiveArrays() { return ndf::Get<NDFMemoryStats>(NDFGetMemoryStats).live_arrays; }

TEST(CppHeaderTest, DrawsTheKnownAnswerAndFreesWhatItMakes) {
  const int64_t before = LiveArrays();
  {
    const ndf::Generator generator(42);
    const ndf::Array x = ndf::Op("random.uniform")({{"shape", kShape}, {"generator", generator}});
    const ndf::Array shared = ndf::Array::FromDLPack(x.ToDLPack());

    EXPECT_THAT(ValuesOf(shared), ElementsAre(0.61295986F, 0.46858650F, 0.07323170F, 0.34086150F));
    EXPECT_THAT(x.shape(), ElementsAre(4));
    EXPECT_THAT(generator.state(), testing::Pair(42, 1));
    EXPECT_THAT(generator.Named("fc1.weight").state(), testing::Pair(0x32e909f90808cfb0, 0));
  }
  EXPECT_EQ(LiveArrays(), before);
}

TEST(CppHeaderTest, RulesFillArraysByName) {
  const std::vector<std::pair<std::string, ndf::Array>> model = {
      {"gain", ndf::Array::Empty(kShape)}};
  const ndf::Op constant("init.constant");
  ndf::InitRules rules;

  rules.Add("gain", constant, constant.InOrder({{"value", 2}}));
  rules.Apply(model, ndf::Generator(1));

  EXPECT_THAT(ValuesOf(model[0].second), Each(2.0F));
}

TEST(CppHeaderTest, AFailureThrowsItsKindAndMessage) {
  const auto error = [](NDFErrorKind kind, const char* text) {
    return testing::Throws<ndf::Error>(
        AllOf(testing::Property(&ndf::Error::kind, kind),
              testing::Property(&ndf::Error::what, HasSubstr(text))));
  };
  const ndf::Op normal("random.normal");

  EXPECT_THAT([] { return ndf::Op("nothing"); }, error(NDF_NOT_FOUND, "nothing"));
  EXPECT_THAT([&] { normal({{"scale", -1.0}}); }, error(NDF_INVALID_ARGUMENT, "scale"));
  EXPECT_THAT([&] { normal({{"sigma", 1.0}}); }, error(NDF_INVALID_ARGUMENT, "sigma"));
}

}  // namespace
}  // namespace ndforge::test
