#include "model/plan_filler.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "base/error.h"
#include "ops/native_ops.h"

namespace ndforge {
namespace {

constexpr std::string_view kFamily = "init.";

using TextPairs = std::vector<std::pair<std::string_view, std::string_view>>;

struct FillerType {
  std::string op;
  TextPairs defaults;  // In place of the op's.
  TextPairs synonyms;  // Other names for the op's arguments.
};

// Dragon's fillers, as our ops.
const std::map<std::string_view, FillerType>& ShortTypes() {
  static const auto* const kTypes = [] {
    const TextPairs moments = {{"mean", "loc"}, {"std", "scale"}};
    const TextPairs magnitude = {{"scale", "magnitude"}};
    const FillerType normal = {"init.normal", {{"scale", "1"}}, moments};
    const FillerType truncated = {"init.truncated_normal", {{"scale", "1"}}, moments};
    return new std::map<std::string_view, FillerType>{
        {"constant", {"init.constant", {{"value", "0"}}, {}}},
        {"uniform", {"init.uniform", {{"low", "0"}, {"high", "1"}}, {}}},
        {"normal", normal},
        {"gaussian", normal},
        {"truncated_normal", truncated},
        {"truncatednormal", truncated},
        {"parameterized_truncated_normal",
         {truncated.op, {{"scale", "1"}, {"low", "-2"}, {"high", "2"}}, moments}},
        {"xavier",
         {"init.xavier",
          {{"rnd_type", "uniform"}, {"factor_type", "in"}, {"magnitude", "3"}},
          magnitude}},
        {"msra",
         {"init.xavier",
          {{"rnd_type", "gaussian"}, {"factor_type", "in"}, {"magnitude", "2"}},
          magnitude}},
    };
  }();
  return *kTypes;
}

[[noreturn]] void RefuseType(std::string_view type) {
  std::set<std::string_view> known;
  for (const auto& entry : ShortTypes()) known.insert(entry.first);
  for (const NDFOpHandle handle : NativeOps().handles()) {
    const std::string_view name = Op::From(handle, "op").name();
    if (name.starts_with(kFamily)) known.insert(name.substr(kFamily.size()));
  }
  Refuse("unknown filler {}; the known ones are {}", Quote(type), fmt::join(known, ", "));
}

FillerType FindType(std::string_view type) {
  std::string name(type);
  for (char& c : name) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  const auto short_type = ShortTypes().find(name);
  FillerType found;
  if (short_type != ShortTypes().end()) {
    found = short_type->second;
  } else {
    found.op = name.starts_with(kFamily) ? name : std::string(kFamily) + name;
  }
  if (NativeOps().Find(found.op) == nullptr) RefuseType(type);
  return found;
}

std::string_view LookUp(const TextPairs& pairs, std::string_view key, std::string_view otherwise) {
  const auto found = std::ranges::find(pairs, key, &TextPairs::value_type::first);
  return found == pairs.end() ? otherwise : found->second;
}

// One text for each of the op's arguments, or none where the caller gave nothing.
std::vector<std::optional<std::string>> GivenTexts(const Op& op, const FillerType& type,
                                                   std::span<const std::string_view> keys,
                                                   Values values) {
  std::vector<std::optional<std::string>> texts(op.info().num_args);
  if (keys.empty() && values.size() > texts.size()) {
    Refuse("takes at most {} arguments, but was given {}", texts.size(), values.size());
  }
  for (int i = 0; i < std::ssize(values); ++i) {
    const int index = keys.empty() ? i : op.IndexOfArg(LookUp(type.synonyms, keys[i], keys[i]));
    if (values[i].kind == NDF_VALUE_DEFAULT) continue;
    const Arg& arg = op.arg(index);
    if (!IsSetting(arg.info)) Refuse("a filler takes no {}; the plan supplies it", arg.info.name);
    if (texts[index]) Refuse("{} is given twice", arg.info.name);
    texts[index] = SettingText(values[i], arg);
  }
  return texts;
}

}  // namespace

SharedInitializer BindFiller(std::string_view type, std::span<const std::string_view> keys,
                             Values values) {
  const FillerType found = FindType(type);
  const Op& op = *NativeOps().Find(found.op);
  auto texts = WithContext(found.op, [&] { return GivenTexts(op, found, keys, values); });
  std::vector<NDFValue> args(texts.size());
  for (int i = 0; i < std::ssize(texts); ++i) {
    const std::string_view by_default = LookUp(found.defaults, op.arg(i).info.name, "");
    std::optional<std::string>& text = texts[i];
    if (!text && !by_default.empty()) text = by_default;
    if (text) args[i] = {.kind = NDF_VALUE_STRING, .count = 0, .as = {.string = text->c_str()}};
  }
  return std::make_shared<BoundInitializer>(op, args);
}

}  // namespace ndforge
