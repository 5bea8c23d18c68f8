#include "io/plan_json.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>
#include <span>
#include <vector>

#include "base/error.h"
#include "base/numbers.h"
#include "base/os.h"
#include "runtime/parse.h"

namespace ndforge {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kFormat = "ndforge-plan";
constexpr uint64_t kVersion = 1;
constexpr size_t kMaxBytes = size_t{16} << 20;
constexpr size_t kMaxDepth = 8;

void RequireWithinLimit(std::string_view text) {
  if (text.size() > kMaxBytes) Refuse("a plan may have at most {} MiB of JSON", kMaxBytes >> 20);
}

// ---- Writing. By hand, to give each parameter one line.

std::string WriteString(std::string_view text) {
  try {
    return Json(text).dump();
  } catch (const Json::type_error&) {
    Refuse("{} is not UTF-8", Quote(text));
  }
}

// What JSON has no number for, or what a tool that reads doubles would round, becomes a string.
std::string WriteSetting(const PlanFiller::Setting& setting) {
  constexpr int64_t kLargestExact = int64_t{1} << 53;
  std::vector<int64_t> integers;
  const NDFValue value = ParseValue(setting.text, *setting.arg, integers);
  switch (value.kind) {
    case NDF_VALUE_DEFAULT: return "null";
    case NDF_VALUE_BOOL: return value.as.integer != 0 ? "true" : "false";
    case NDF_VALUE_INTS: return fmt::format("[{}]", fmt::join(integers, ", "));
    case NDF_VALUE_FLOAT:
      if (std::isfinite(value.as.real)) return format_as(Scalar(value.as.real));
      break;
    case NDF_VALUE_INT:
      if (setting.arg->type == NDF_ARG_CHOICE) break;
      if (value.as.integer < -kLargestExact || value.as.integer > kLargestExact) break;
      return fmt::to_string(value.as.integer);
    default: break;
  }
  return WriteString(setting.text);
}

std::string WriteFiller(const PlanFiller& filler) {
  std::vector<std::string> args;
  for (const PlanFiller::Setting& setting : filler.settings()) {
    args.push_back(fmt::format(R"("{}": {})", setting.arg->name, WriteSetting(setting)));
  }
  return fmt::format(R"("filler": {{"op": "{}", "args": {{{}}}}})", filler.op().name(),
                     fmt::join(args, ", "));
}

std::string WriteLines(const std::vector<std::string>& lines) {
  return lines.empty() ? "[]" : fmt::format("[\n    {}\n  ]", fmt::join(lines, ",\n    "));
}

// ---- Reading

// A first pass, for what the library would accept or would not locate.
class SyntaxCheck final : public Json::json_sax_t {
 public:
  explicit SyntaxCheck(std::string_view text) : text_(text) {}

  bool null() override { return Count(); }
  bool boolean(bool /*value*/) override { return Count(); }
  bool number_integer(int64_t /*value*/) override { return Count(); }
  bool number_unsigned(uint64_t /*value*/) override { return Count(); }
  bool number_float(double /*value*/, const std::string& /*text*/) override { return Count(); }
  bool binary(binary_t& /*value*/) override { return Count(); }
  bool start_object(size_t /*size*/) override { return Enter(); }
  bool start_array(size_t /*size*/) override { return Enter(); }
  bool end_object() override { return Leave(); }
  bool end_array() override { return Leave(); }

  bool string(std::string& value) override {
    if (value.find('\0') != std::string::npos) Refuse("{}: a string contains NUL", Place());
    return Count();
  }

  bool key(std::string& name) override {
    levels_.back().key = name;
    if (!levels_.back().keys.insert(name).second) Refuse("{}: the key appears twice", Place());
    return true;
  }

  bool parse_error(size_t position, const std::string& /*token*/,
                   const Json::exception& error) override {
    constexpr size_t kLongest = 200;
    const std::string_view before = text_.substr(0, std::max<size_t>(position, 1) - 1);
    std::string_view reason = error.what();
    reason.remove_prefix(reason.find(error.id == kSyntaxError ? ": " : "] ") + 2);
    Refuse("malformed JSON at line {}, column {}: {}", std::ranges::count(before, '\n') + 1,
           before.size() - before.rfind('\n'), reason.substr(0, kLongest));
  }

 private:
  static constexpr int kSyntaxError = 101;

  struct Level {
    std::set<std::string> keys;  // None in an array.
    std::string key;
    int64_t index = 0;
  };

  bool Count() {
    if (!levels_.empty()) ++levels_.back().index;
    return true;
  }

  bool Enter() {
    if (levels_.size() == kMaxDepth) Refuse("{}: nested over {} deep", Place(), kMaxDepth);
    levels_.emplace_back();
    return true;
  }

  bool Leave() {
    levels_.pop_back();
    return Count();
  }

  std::string Place() const {
    std::string place;
    for (const Level& level : levels_) {
      place += level.keys.empty() ? fmt::format("[{}]", level.index)
                                  : (place.empty() ? "" : ".") + level.key;
    }
    return Quote(place);
  }

  std::string_view text_;
  std::vector<Level> levels_;
};

void Expect(bool holds, const Json& value, std::string_view wanted) {
  if (holds) return;
  constexpr size_t kLongest = 60;
  Refuse("must be {}, but is {}", wanted, value.dump(-1, ' ', true).substr(0, kLongest));
}

void RequireKeysAmong(const Json& object, std::initializer_list<std::string_view> known) {
  Expect(object.is_object(), object, "an object");
  for (const auto& item : object.items()) {
    if (std::ranges::find(known, item.key()) == known.end()) {
      Refuse("unknown key {}; the keys here are {}", Quote(item.key()), fmt::join(known, ", "));
    }
  }
}

template <class Read>
auto ReadKey(const Json& object, const char* key, const Read& read) {
  if (!object.contains(key)) Refuse("the key \"{}\" is missing", key);
  return WithContext(key, [&] { return read(object[key]); });
}

std::string ReadString(const Json& value) {
  Expect(value.is_string(), value, "a string");
  return value.get<std::string>();
}

uint64_t ReadWord(const Json& value) {
  const auto word = ParseNumber<uint64_t>(value.is_string() ? ReadString(value) : value.dump());
  Expect(word.has_value(), value, "an integer from 0 to 2^64 - 1");
  return word.value_or(0);
}

Dims ReadShape(const Json& value) {
  const auto is_size = [](const Json& size) {
    return size.is_number_unsigned() && std::in_range<int64_t>(size.get<uint64_t>());
  };
  Expect(value.is_array() && std::ranges::all_of(value, is_size), value, "a list of sizes");
  const auto sizes = value.get<std::vector<int64_t>>();
  return {sizes.data(), std::ssize(sizes)};
}

std::string ReadSetting(const Json& value) {
  if (value.is_null()) return "None";
  return value.is_string() ? ReadString(value) : value.dump();
}

Plan::SharedFiller ReadFiller(const Json& filler) {
  RequireKeysAmong(filler, {"op", "args"});
  const Json args = filler.value("args", Json::object());
  WithContext("args", [&] { Expect(args.is_object(), args, "an object"); });
  std::vector<std::string_view> keys;
  std::deque<std::string> texts;
  std::vector<NDFValue> values;
  for (const auto& [key, value] : args.get_ref<const Json::object_t&>()) {
    keys.emplace_back(key);
    const std::string& text = texts.emplace_back(ReadSetting(value));
    values.push_back({.kind = NDF_VALUE_STRING, .count = 0, .as = {.string = text.c_str()}});
  }
  return std::make_shared<PlanFiller>(ReadKey(filler, "op", ReadString), keys, values);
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
  if (parameter.contains("filler")) plan.SetFiller(name, read("filler", ReadFiller));
}

void ReadEach(const Json& root, const char* key, void (*read)(const Json&, Plan&), Plan& plan) {
  ReadKey(root, key, [](const Json& list) { Expect(list.is_array(), list, "a list"); });
  const Json& items = root[key];
  for (size_t i = 0; i < items.size(); ++i) {
    WithContext(fmt::format("{}[{}]", key, i), [&] { read(items[i], plan); });
  }
}

}  // namespace

std::string PlanToJson(const Plan& plan) {
  std::vector<std::string> rules;
  for (const auto& [pattern, filler] : plan.rules()) {
    rules.push_back(
        fmt::format(R"({{"pattern": {}, {}}})", WriteString(pattern), WriteFiller(*filler)));
  }
  std::vector<std::string> parameters;
  for (const auto& [name, shape, dtype, filler] : plan.parameters()) {
    parameters.push_back(fmt::format(R"({{"name": {}, "shape": [{}], "dtype": "{}"{}}})",
                                     WriteString(name), fmt::join(shape, ", "), dtype,
                                     filler == nullptr ? "" : ", " + WriteFiller(*filler)));
  }
  std::string text =
      fmt::format(R"({{
  "format": "{}",
  "version": {},
  "seed": "{}",
  "rules": {},
  "parameters": {}
}}
)",
                  kFormat, kVersion, plan.seed(), WriteLines(rules), WriteLines(parameters));
  RequireWithinLimit(text);
  return text;
}

std::unique_ptr<Plan> PlanFromJson(std::string_view text) {
  RequireWithinLimit(text);
  // The library would take it for the end of the text.
  if (const size_t nul = text.find('\0'); nul != std::string_view::npos) {
    Refuse("malformed JSON: byte {} is NUL; save the plan as UTF-8, not UTF-16", nul);
  }
  SyntaxCheck check(text);
  Json::sax_parse(text, &check);
  const Json root = Json::parse(text);

  if (!root.is_object() || root.value("format", Json()) != Json(kFormat)) {
    Refuse(R"(this is not a plan, which is an object with "format": "{}")", kFormat);
  }
  // Before the keys, which a later version may add to.
  if (const uint64_t version = ReadKey(root, "version", ReadWord); version != kVersion) {
    Fail(NDF_UNSUPPORTED, "the plan has version {}, but this release of ndforge reads version {}",
         version, kVersion);
  }
  RequireKeysAmong(root, {"format", "version", "seed", "rules", "parameters"});
  auto plan = std::make_unique<Plan>(ReadKey(root, "seed", ReadWord));
  ReadEach(root, "rules", ReadRule, *plan);
  ReadEach(root, "parameters", ReadParameter, *plan);
  return plan;
}

void SavePlan(const Plan& plan, const std::string& path) {
  os::ReplaceFile(path, PlanToJson(plan));
}

std::unique_ptr<Plan> LoadPlan(const std::string& path) {
  const std::string text = os::ReadFile(path, kMaxBytes + 1);
  return WithContext(Quote(path), [&] { return PlanFromJson(text); });
}

}  // namespace ndforge
