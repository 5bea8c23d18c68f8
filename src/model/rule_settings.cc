#include "model/rule_settings.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "registry/parse.h"

namespace ndforge {
namespace {

// Spells out defaults, text, arrays and integers, so that a setting can be read back and saved.
NDFValue Resolve(NDFValue value, const Arg& arg) {
  if (value.kind == NDF_VALUE_ARRAY) value = NumberInArray(value, arg);
  if (value.kind == NDF_VALUE_DEFAULT || value.kind == NDF_VALUE_STRING) {
    const char* text = value.kind == NDF_VALUE_STRING ? value.as.string : arg.info.default_value;
    if (text == nullptr) Refuse("the text of {} is NULL", arg.info.name);
    SmallVector<int64_t> unused;
    value = ParseValue(text, arg.info, unused);
  }
  if (value.kind == NDF_VALUE_DEFAULT || arg.info.type != NDF_ARG_FLOAT) return value;
  NDFValue real{.kind = NDF_VALUE_FLOAT, .count = 0, .as = {.real = 0}};
  ArgType<double>::Read(value, arg, real.as.real);
  return real;
}

}  // namespace

RuleSettings::RuleSettings(const Op& op, Values values) {
  if (!std::string_view(op.name()).starts_with("optim.") || op.info().result != NDF_RESULT_NONE) {
    Refuse("{} is not an update rule, such as optim.adam", op.name());
  }
  std::vector<NDFValue> args(op.info().num_args);
  ArgSet per_step;
  WithContext(op.name(), [&] {
    for (int i = 0; i < op.info().num_args; ++i) {
      const Arg& arg = op.arg(i);
      per_step[i] = arg.info.type != NDF_ARG_FLOAT && arg.info.type != NDF_ARG_BOOL;
      if (per_step[i]) continue;
      const size_t position = settings_.size();
      args[i] = Resolve(position < values.size() ? values[position] : NDFValue{}, arg);
      settings_.push_back({.name = arg.info.name, .value = args[i]});
    }
    if (values.size() > settings_.size()) {
      Refuse("has {} settings, but was given {}", settings_.size(), values.size());
    }
  });
  const std::shared_ptr<const Call> call = op.Bind(args, per_step);
  rule_ = std::static_pointer_cast<const UpdateRule>(call);
  WithContext(op.name(), [&] { rule_->CheckSettings(); });
}

const RuleSettings::Setting& RuleSettings::Find(std::string_view name) const {
  const auto found = std::ranges::find(settings_, name, &Setting::name);
  if (found == settings_.end()) {
    Fail(NDF_NOT_FOUND, "{} has no setting {}; it has ({})", op().name(), Quote(name),
         fmt::join(settings_ | std::views::transform(&Setting::name), ", "));
  }
  return *found;
}

RuleSettings RuleSettings::With(std::string_view name, const NDFValue& value) const {
  const Setting* changed = &Find(name);
  std::vector<NDFValue> values;
  values.reserve(settings_.size());
  for (const Setting& setting : settings_) {
    values.push_back(&setting == changed ? value : setting.value);
  }
  return {op(), values};
}

}  // namespace ndforge
