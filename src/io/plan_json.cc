#include "io/plan_json.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "base/error.h"
#include "base/numbers.h"
#include "base/os.h"
#include "io/json_tree.h"
#include "model/plan_filler.h"

namespace ndforge {
namespace {

using Json = JsonTree;
using enum JsonValue::Kind;

constexpr std::string_view kFormat = "ndforge-plan";
constexpr uint64_t kVersion = 1;
constexpr size_t kMaxBytes = size_t{256} << 20;  // Over a million parameters.
constexpr size_t kMaxDepth = 8;
constexpr size_t kMaxValuesInEntry = 1000;

void RequireWithinLimit(std::string_view text) {
  if (text.size() > kMaxBytes) Refuse("a plan may have at most {} MiB of JSON", kMaxBytes >> 20);
}

// ---- Writing. By hand, to give each parameter one line.

// What JSON has no number for, or what a tool that reads doubles would round, becomes a string.
std::string WriteSetting(const BoundInitializer::Setting& setting) {
  if (const auto* choice = std::get_if<std::string_view>(&setting.value)) {
    const bool is_plain = setting.text.empty() || setting.text == *choice;  // Needs no escapes.
    return is_plain ? '"' + std::string(*choice) + '"' : JsonString(setting.text);
  }
  if (const auto* list = std::get_if<Dims>(&setting.value)) {
    return fmt::format("[{}]", fmt::join(*list, ", "));
  }
  const auto* number = std::get_if<Scalar>(&setting.value);
  if (number == nullptr) return "null";
  constexpr int64_t kLargestExact = int64_t{1} << 53;
  const DType kind = number->DefaultDType();
  if (kind == DType::kBool) return number->Equals(0) ? "false" : "true";
  const bool is_exact =
      kind == DType::kInt64
          ? number->ToWhole() >= -kLargestExact && number->ToWhole() <= kLargestExact
          : kind == DType::kFloat32 && std::isfinite(number->ToDouble());
  if (is_exact) return format_as(*number);
  return JsonString(setting.text.empty() ? format_as(*number) : std::string(setting.text));
}

std::string WriteFiller(const BoundInitializer& filler) {
  std::string text = fmt::format(R"("filler": {{"op": "{}", "args": {{)", filler.op().name());
  for (const BoundInitializer::Setting& setting : filler.settings()) {
    text.append(text.ends_with('{') ? "\"" : ", \"").append(setting.arg->name).append("\": ");
    text += WriteSetting(setting);
  }
  text += "}}";
  return text;
}

template <class Items, class WriteLine>
void AppendList(std::string& text, const Items& items, const WriteLine& write_line) {
  text += '[';
  for (const auto& item : items) {
    text += &item == items.data() ? "\n    " : ",\n    ";
    text += write_line(item);
    RequireWithinLimit(text);
  }
  text += items.empty() ? "]" : "\n  ]";
}

std::string WriteRule(const NameRules::Rule& rule) {
  return fmt::format(R"({{"pattern": {}, {}}})", JsonString(rule.pattern),
                     WriteFiller(*rule.initializer));
}

std::string WriteParameter(const std::pair<Plan::Parameter, SharedInitializer>& entry) {
  const auto& [parameter, filler] = entry;
  const auto& [name, shape, dtype] = parameter;
  return fmt::format(R"({{"name": {}, "shape": [{}], "dtype": "{}"{}}})", JsonString(name),
                     fmt::join(shape, ", "), dtype,
                     filler == nullptr ? "" : ", " + WriteFiller(*filler));
}

// ---- Reading

void Expect(bool holds, const Json& value, std::string_view wanted) {
  if (holds) return;
  constexpr size_t kLongest = 60;
  Refuse("must be {}, but is {}", wanted, value.Dump().substr(0, kLongest));
}

void RequireKeysAmong(const Json& object, std::initializer_list<std::string_view> known) {
  Expect(object.kind == kObject, object, "an object");
  for (const Json& item : object.items) {
    if (std::ranges::find(known, item.key) == known.end()) {
      Refuse("unknown key {}; the keys here are {}", Quote(item.key),
             fmt::join(std::span(known), ", "));
    }
  }
}

template <class Read>
auto ReadKey(const Json& object, const char* key, const Read& read) {
  const Json* value = object.Find(key);
  if (value == nullptr) Refuse("the key \"{}\" is missing", key);
  return WithContext(key, [&] { return read(*value); });
}

std::string ReadString(const Json& value) {
  Expect(value.kind == kString, value, "a string");
  return value.text;
}

uint64_t ReadWord(const Json& value) {
  const auto word = ParseNumber<uint64_t>(value.text);
  Expect(word.has_value(), value, "an integer from 0 to 2^64 - 1");
  return word.value_or(0);
}

Dims ReadShape(const Json& value) {
  const auto is_size = [](const Json& size) { return size.kind == kSize; };
  Expect(value.kind == kList && std::ranges::all_of(value.items, is_size), value,
         "a list of sizes");
  CheckNdim(std::ssize(value.items));
  Dims shape;
  for (const Json& size : value.items) shape.push_back(static_cast<int64_t>(ReadWord(size)));
  return shape;
}

std::string ReadSetting(const Json& value) {
  if (value.kind == kNull) return "None";
  return value.kind == kString ? value.text : value.Dump();
}

SharedInitializer ReadFiller(const Json& filler) {
  RequireKeysAmong(filler, {"op", "args"});
  std::vector<std::string_view> keys;
  std::deque<std::string> texts;
  std::vector<NDFValue> values;
  if (const Json* args = filler.Find("args")) {
    WithContext("args", [&] { Expect(args->kind == kObject, *args, "an object"); });
    for (const Json& arg : args->items) {
      keys.emplace_back(arg.key);
      const std::string& text = texts.emplace_back(ReadSetting(arg));
      values.push_back({.kind = NDF_VALUE_STRING, .count = 0, .as = {.string = text.c_str()}});
    }
  }
  return BindFiller(ReadKey(filler, "op", ReadString), keys, values);
}

void ReadRule(const Json& rule, Plan& plan) {
  RequireKeysAmong(rule, {"pattern", "filler"});
  const std::string pattern = ReadKey(rule, "pattern", ReadString);
  plan.AddRule(pattern,
               WithContext(Quote(pattern), [&] { return ReadKey(rule, "filler", ReadFiller); }));
}

void ReadParameter(const Json& parameter, Plan& plan) {
  RequireKeysAmong(parameter, {"name", "shape", "dtype", "filler"});
  const std::string name = ReadKey(parameter, "name", ReadString);
  const auto read = [&](const char* key, const auto& reader) {
    return WithContext(Quote(name), [&] { return ReadKey(parameter, key, reader); });
  };
  const Dims shape = read("shape", ReadShape);
  plan.Declare(name, shape,
               read("dtype", [](const Json& dtype) { return DTypeFromName(ReadString(dtype)); }));
  if (parameter.Find("filler") != nullptr) plan.SetFiller(name, read("filler", ReadFiller));
}

// Adds rules and parameters to a plan as they are parsed. The first error is kept for later, since
// a wrong format or version would explain it, and those keys may come last.
class EntryReader {
 public:
  explicit EntryReader(Plan& plan) : plan_(plan) {}

  void Read(std::string_view list, const Json& entry) {
    const bool is_rule = list == "rules";
    if (error_ || (!is_rule && list != "parameters")) return;
    const size_t index = is_rule ? num_rules_++ : num_parameters_++;
    try {
      WithContext([&] { return fmt::format("{}[{}]", list, index); },
                  [&] { is_rule ? ReadRule(entry, plan_) : ReadParameter(entry, plan_); });
    } catch (const Error& error) {
      error_ = error;
    }
  }

  void ThrowAnyError() const {
    if (error_) Fail(error_->kind(), "{}", error_->what());
  }

 private:
  Plan& plan_;
  size_t num_rules_ = 0;
  size_t num_parameters_ = 0;
  std::optional<Error> error_;
};

}  // namespace

std::string PlanToJson(const Plan& plan) {
  plan.CheckRules();
  std::string text = fmt::format(R"({{
  "format": "{}",
  "version": {},
  "seed": "{}",
  "rules": )",
                                 kFormat, kVersion, plan.seed());
  AppendList(text, plan.rules(), WriteRule);
  text += ",\n  \"parameters\": ";
  AppendList(text, plan.parameters(), WriteParameter);
  text += "\n}\n";
  RequireWithinLimit(text);
  return text;
}

std::unique_ptr<Plan> PlanFromJson(std::string_view text) {
  RequireWithinLimit(text);
  if (const size_t nul = text.find('\0'); nul != std::string_view::npos) {
    Refuse("malformed JSON: byte {} is NUL; save the plan as UTF-8, not UTF-16", nul);
  }
  auto plan = std::make_unique<Plan>(0);
  EntryReader entries(*plan);
  const Json root =
      Json::Parse(text, kMaxDepth, kMaxValuesInEntry,
                  [&](std::string_view list, const Json& entry) { entries.Read(list, entry); });
  if (const Json* format = root.Find("format"); format == nullptr || format->text != kFormat) {
    Refuse(R"(this is not a plan, which is an object with "format": "{}")", kFormat);
  }
  // Before the keys, which a later version may add to.
  if (const uint64_t version = ReadKey(root, "version", ReadWord); version != kVersion) {
    Fail(NDF_UNSUPPORTED, "the plan has version {}, but this release of ndforge reads version {}",
         version, kVersion);
  }
  RequireKeysAmong(root, {"format", "version", "seed", "rules", "parameters"});
  plan->set_seed(ReadKey(root, "seed", ReadWord));
  for (const char* key : {"rules", "parameters"}) {
    ReadKey(root, key, [](const Json& list) { Expect(list.kind == kList, list, "a list"); });
  }
  entries.ThrowAnyError();
  plan->AcceptRules();
  return plan;
}

void SavePlan(const Plan& plan, const std::string& path) {
  const std::string text = PlanToJson(plan);
  os::ReplacementFile file(path);
  file.Write(std::as_bytes(std::span(text)));
  file.Commit();
}

std::unique_ptr<Plan> LoadPlan(const std::string& path) {
  const std::string text = os::ReadFile(path, kMaxBytes + 1);
  return WithContext(Quote(path), [&] { return PlanFromJson(text); });
}

}  // namespace ndforge
