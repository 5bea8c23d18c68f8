#include "model/plan_filler.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <set>
#include <vector>

#include "base/error.h"
#include "ops/init/init.h"
#include "ops/native_ops.h"

namespace ndforge {
namespace {

constexpr std::string_view kFamily = "init.";

auto UnitUniform() {
  init::Uniform uniform;
  uniform.low = 0;
  uniform.high = 1;
  return init::New(uniform);
}

template <class Normal>
auto UnitNormal() {
  Normal normal;
  normal.scale = 1;
  return init::New(normal);
}

auto NormalWithinTwo() {
  init::TruncatedNormal normal;
  normal.scale = 1;
  normal.low = -2;
  normal.high = 2;
  return init::New(normal);
}

auto ByFanIn(init::Distribution rnd_type, double magnitude) {
  init::Xavier xavier;
  xavier.rnd_type = rnd_type;
  xavier.factor_type = init::Factor::kIn;
  xavier.magnitude = magnitude;
  return init::New(xavier);
}

struct Synonym {
  std::string_view key;
  std::string_view arg;
};

constexpr auto kMoments = std::to_array<Synonym>({{"mean", "loc"}, {"std", "scale"}});
constexpr auto kMagnitude = std::to_array<Synonym>({{"scale", "magnitude"}});

struct ShortType {
  std::string_view name;
  std::unique_ptr<Initializer> (*preset)();
  std::span<const Synonym> synonyms;
};

// Dragon's fillers, as our ops.
constexpr auto kShortTypes = std::to_array<ShortType>({
    {"constant", [] { return init::New<init::Constant>(); }, {}},
    {"uniform", UnitUniform, {}},
    {"normal", UnitNormal<init::Normal>, kMoments},
    {"gaussian", UnitNormal<init::Normal>, kMoments},
    {"truncated_normal", UnitNormal<init::TruncatedNormal>, kMoments},
    {"truncatednormal", UnitNormal<init::TruncatedNormal>, kMoments},
    {"parameterized_truncated_normal", NormalWithinTwo, kMoments},
    {"xavier", [] { return ByFanIn(init::Distribution::kUniform, 3); }, kMagnitude},
    {"msra", [] { return ByFanIn(init::Distribution::kGaussian, 2); }, kMagnitude},
});

[[noreturn]] void RefuseType(std::string_view type) {
  std::set<std::string_view> known;
  for (const ShortType& short_type : kShortTypes) known.insert(short_type.name);
  for (const std::string_view name : NativeOps().names()) {
    if (name.starts_with(kFamily)) known.insert(name.substr(kFamily.size()));
  }
  Refuse("unknown filler {}; the known ones are {}", Quote(type), fmt::join(known, ", "));
}

// JSON holds no payload of a NaN, and a plan must not differ from its saved copy.
void DropNanPayloads(NDFValue& value) {
  const auto drop = [](double& x) {
    if (std::isnan(x)) x = std::copysign(std::numeric_limits<double>::quiet_NaN(), x);
  };
  if (value.kind == NDF_VALUE_FLOAT) drop(value.as.real);
  if (value.kind == NDF_VALUE_COMPLEX) std::ranges::for_each(value.as.real_and_imag, drop);
}

// One value for each of the op's arguments.
std::vector<NDFValue> InOrder(const Op& op, std::span<const Synonym> synonyms,
                              std::span<const std::string_view> keys, Values values) {
  const auto index_of = [&](std::string_view key) {
    const auto synonym = std::ranges::find(synonyms, key, &Synonym::key);
    return op.IndexOfArg(synonym == synonyms.end() ? key : synonym->arg);
  };
  std::vector<NDFValue> args(op.info().num_args);
  WithContext(op.name(), [&] {
    if (keys.empty() && values.size() > args.size()) {
      Refuse("takes at most {} arguments, but was given {}", args.size(), values.size());
    }
    for (int i = 0; i < std::ssize(values); ++i) {
      const int index = keys.empty() ? i : index_of(keys[i]);
      if (values[i].kind == NDF_VALUE_DEFAULT) continue;
      const Arg& arg = op.arg(index);
      if (!IsSetting(arg.info)) Refuse("a filler takes no {}; the plan supplies it", arg.info.name);
      if (args[index].kind != NDF_VALUE_DEFAULT) Refuse("{} is given twice", arg.info.name);
      args[index] = values[i].kind == NDF_VALUE_ARRAY ? NumberInArray(values[i], arg) : values[i];
      DropNanPayloads(args[index]);
    }
  });
  return args;
}

}  // namespace

SharedInitializer BindFiller(std::string_view type, std::span<const std::string_view> keys,
                             Values values) {
  std::string name(type);
  for (char& c : name) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  for (const ShortType& short_type : kShortTypes) {
    if (short_type.name != name) continue;
    std::unique_ptr<Initializer> preset = short_type.preset();
    const std::vector<NDFValue> args = InOrder(*preset->op, short_type.synonyms, keys, values);
    return std::make_shared<BoundInitializer>(std::move(preset), args);
  }
  const Op* op = NativeOps().Find(name.starts_with(kFamily) ? name : std::string(kFamily) + name);
  if (op == nullptr) RefuseType(type);
  return std::make_shared<BoundInitializer>(*op, InOrder(*op, {}, keys, values));
}

}  // namespace ndforge
