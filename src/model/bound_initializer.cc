#include "model/bound_initializer.h"

#include <algorithm>

#include "base/error.h"
#include "base/numbers.h"

namespace ndforge {
namespace {

std::string DefaultText(const Arg& arg) {
  const std::string& text = arg.default_text;
  return text.starts_with('\'') ? text.substr(1, text.size() - 2) : text;
}

bool AreEqual(const BoundInitializer::Setting& a, const BoundInitializer::Setting& b) {
  const std::optional<double> number = ParseNumber<double>(a.text);
  return a.text == b.text || (number && number == ParseNumber<double>(b.text));
}

}  // namespace

BoundInitializer::BoundInitializer(const Op& op, Values args) {
  if (!std::string_view(op.name()).starts_with("init.")) {
    Refuse("{} is not an initializer; use an op of the init family", op.name());
  }
  initializer_.reset(static_cast<Initializer*>(op.Bind(args).release()));
  if (initializer_->generator != nullptr) {
    Refuse("{}: a rule takes no generator, since each parameter gets its own", op.name());
  }
  if (initializer_->shard) {
    Refuse("{}: a rule takes no shard, since each parameter has its own", op.name());
  }
  for (int i = 0; i < op.info().num_args; ++i) {
    const Arg& arg = op.arg(i);
    if (!IsSetting(arg.info)) continue;
    const bool is_given = i < std::ssize(args) && args[i].kind != NDF_VALUE_DEFAULT;
    settings_.push_back(
        {.arg = &arg.info, .text = is_given ? SettingText(args[i], arg) : DefaultText(arg)});
  }
}

bool BoundInitializer::operator==(const BoundInitializer& other) const {
  return &op() == &other.op() && std::ranges::equal(settings_, other.settings_, AreEqual);
}

bool IsSetting(const NDFArgInfo& arg) {
  return arg.type != NDF_ARG_GENERATOR && arg.type != NDF_ARG_SHARD;
}

std::string SettingText(const NDFValue& value, const Arg& arg) {
  switch (value.kind) {
    case NDF_VALUE_STRING:
      if (value.as.string == nullptr) Refuse("the text of {} is NULL", arg.info.name);
      return value.as.string;
    case NDF_VALUE_INTS: {
      Dims integers;
      ArgType<Dims>::Read(value, arg, integers);
      return format_as(integers);
    }
    default: {
      if (arg.info.type == NDF_ARG_CHOICE) return arg.choices[ReadChoice(value, arg)];
      Scalar number;
      ArgType<Scalar>::Read(value, arg, number);
      return format_as(number);
    }
  }
}

}  // namespace ndforge
