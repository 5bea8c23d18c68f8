#include "registry/parse.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <optional>
#include <span>

#include "base/device.h"
#include "base/dims.h"
#include "base/dtype.h"
#include "base/error.h"
#include "base/numbers.h"

namespace ndforge {
namespace {

using Parsed = std::optional<NDFValue>;

std::string_view Trim(std::string_view text) {
  const auto is_space = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

// Removes the brackets if the text is inside them.
bool Unwrap(std::string_view& text, char open, char close) {
  if (!text.starts_with(open) || !text.ends_with(close)) return false;
  text = Trim(text.substr(1, text.size() - 2));
  return true;
}

template <class Number>
std::optional<Number> ParseSigned(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  return ParseNumber<Number>(text);
}

NDFValue Integer(NDFValueKind kind, int64_t value) {
  return {.kind = kind, .count = 0, .as = {.integer = value}};
}

Parsed ParseBoolWord(std::string_view text) {
  const auto spells = [&](std::string_view word) {
    return std::ranges::equal(text, word, {}, [](char c) { return c | 0x20; });
  };
  if (spells("true") || spells("false")) return Integer(NDF_VALUE_BOOL, spells("true") ? 1 : 0);
  return std::nullopt;
}

Parsed ParseBool(std::string_view text) {
  if (text == "0" || text == "1") return Integer(NDF_VALUE_BOOL, text[0] - '0');
  return ParseBoolWord(text);
}

Parsed ParseInteger(std::string_view text) {
  if (text.ends_with('L')) text.remove_suffix(1);  // Python 2 wrote long integers so.
  if (const auto value = ParseSigned<int64_t>(text)) return Integer(NDF_VALUE_INT, *value);
  const auto large = ParseSigned<uint64_t>(text);
  if (!large) return std::nullopt;
  return NDFValue{.kind = NDF_VALUE_UINT, .count = 0, .as = {.unsigned_integer = *large}};
}

Parsed ParseFloat(std::string_view text) {
  const auto value = ParseSigned<double>(text);
  if (!value) return std::nullopt;
  return NDFValue{.kind = NDF_VALUE_FLOAT, .count = 0, .as = {.real = *value}};
}

// "2j" or "(1-2j)".
Parsed ParseComplex(std::string_view text) {
  Unwrap(text, '(', ')');
  if (!text.ends_with('j')) return std::nullopt;
  text.remove_suffix(1);
  double real = 0;
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the end bounds the read.
  const size_t split =
      std::from_chars(text.data(), text.data() + text.size(), real).ptr - text.data();
  const bool has_real = split < text.size() && (text[split] == '+' || text[split] == '-');
  const auto imag = ParseSigned<double>(text.substr(has_real ? split : 0));
  if (!imag) return std::nullopt;
  return NDFValue{
      .kind = NDF_VALUE_COMPLEX, .count = 0, .as = {.real_and_imag = {has_real ? real : 0, *imag}}};
}

Parsed ParseScalar(std::string_view text) {
  if (text == "-0") return ParseFloat(text);  // How C and .NET print a negative zero.
  for (const auto parse : {ParseInteger, ParseFloat, ParseBoolWord, ParseComplex}) {
    if (const Parsed value = parse(text)) return value;
  }
  return std::nullopt;
}

Parsed ParseIntegers(std::string_view text, SmallVector<int64_t>& integers) {
  if (!text.starts_with('(') && !text.starts_with('[')) return ParseInteger(text);
  for (const std::string_view word : SplitTuple(text)) {
    const Parsed item = ParseInteger(word);
    if (!item || item->kind != NDF_VALUE_INT) return std::nullopt;
    if (integers.size() == 2 * kMaxNdim) CheckNdim(std::ssize(integers) + 1);
    integers.push_back(item->as.integer);
  }
  return NDFValue{.kind = NDF_VALUE_INTS,
                  .count = static_cast<int32_t>(integers.size()),
                  .as = {.integers = integers.data()}};
}

// "(64, 784) at (32, 0)".
Parsed ParseShard(std::string_view text, SmallVector<int64_t>& integers) {
  const size_t at = std::min(text.find("at"), text.size());
  const Parsed full_shape = ParseIntegers(Trim(text.substr(0, at)), integers);
  const Parsed both = ParseIntegers(Trim(text.substr(std::min(at + 2, text.size()))), integers);
  if (!full_shape || !both || full_shape->kind != NDF_VALUE_INTS || both->kind != NDF_VALUE_INTS ||
      both->count != 2 * full_shape->count) {
    return std::nullopt;
  }
  return NDFValue{.kind = NDF_VALUE_SHARD, .count = full_shape->count, .as = both->as};
}

// "cpu", "cuda", "cuda:1", "meta", or MXNet's "gpu(1)" and "cpu_pinned(0)".
Parsed ParseDevice(std::string_view text) {
  if (text == "meta") {
    return NDFValue{
        .kind = NDF_VALUE_DEVICE, .count = 0, .as = {.device = {.type = NDF_META, .id = 0}}};
  }
  const std::string_view name = text.substr(0, text.find_first_of(":("));
  std::string_view number = text.substr(name.size());
  std::optional<int> id = 0;
  if (number.starts_with(':')) {
    id = ParseNumber<int>(number.substr(1));
  } else if (!number.empty()) {
    id = Unwrap(number, '(', ')') ? ParseNumber<int>(number) : std::nullopt;
  }
  const bool is_cpu = name == "cpu" || name == "cpu_pinned" || name == "cpu_shared";
  if (!id || (!is_cpu && name != "cuda" && name != "gpu")) return std::nullopt;
  return NDFValue{.kind = NDF_VALUE_DEVICE,
                  .count = 0,
                  .as = {.device = {.type = is_cpu ? NDF_CPU : NDF_CUDA, .id = *id}}};
}

NDFValue ParseChoice(std::string_view text, const NDFArgInfo& arg) {
  const std::span choices(arg.choices, arg.num_choices);
  const auto found = std::ranges::find(choices, text);
  if (found == choices.end()) {
    Refuse("{} must be one of {}, but is {}", arg.name, fmt::join(choices, ", "), Quote(text));
  }
  return Integer(NDF_VALUE_INT, found - choices.begin());
}

}  // namespace

SmallVector<std::string_view> SplitTuple(std::string_view text) {
  text = Trim(text);
  if (!Unwrap(text, '(', ')') && !Unwrap(text, '[', ']')) return {text};
  SmallVector<std::string_view> items;
  items.reserve(8);
  while (!text.empty()) {
    const size_t comma = std::min(text.find(','), text.size());
    items.push_back(Trim(text.substr(0, comma)));
    text = text.substr(std::min(comma + 1, text.size()));
  }
  return items;
}

NDFValue ParseValue(std::string_view text, const NDFArgInfo& arg, SmallVector<int64_t>& integers) {
  const auto expect = [&](const Parsed& value, std::string_view form) {
    if (!value) Refuse("{} must be {}, but is {}", arg.name, form, Quote(text));
    return *value;
  };
  const std::string_view trimmed = Trim(text);
  if (trimmed == "None" && arg.default_value != nullptr && trimmed == arg.default_value) return {};
  switch (arg.type) {
    case NDF_ARG_BOOL: return expect(ParseBool(trimmed), "true or false");
    case NDF_ARG_INT: return expect(ParseInteger(trimmed), "an integer");
    case NDF_ARG_FLOAT: return expect(ParseFloat(trimmed), "a number such as 0.5 or 1e-3");
    case NDF_ARG_OPERAND:
    case NDF_ARG_SCALAR: return expect(ParseScalar(trimmed), "a number such as 2, 0.5 or 1e-3");
    case NDF_ARG_CHOICE: return ParseChoice(trimmed, arg);
    case NDF_ARG_INTS: return expect(ParseIntegers(trimmed, integers), "integers such as (2, 3)");
    case NDF_ARG_SHARD:
      return expect(ParseShard(trimmed, integers), "a shard such as (64, 784) at (32, 0)");
    case NDF_ARG_DEVICE: return expect(ParseDevice(trimmed), "a device such as cpu or cuda:0");
    case NDF_ARG_DTYPE: return Integer(NDF_VALUE_DTYPE, static_cast<int>(DTypeFromName(trimmed)));
    default: Fail(NDF_INVALID_TYPE, "{} cannot be given as text, but is {}", arg.name, Quote(text));
  }
}

}  // namespace ndforge
