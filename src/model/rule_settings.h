#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "ops/optim/update_rule.h"

namespace ndforge {

// An update rule with checked settings, which are its op's float and bool arguments.
class RuleSettings {
 public:
  struct Setting {
    std::string_view name;
    NDFValue value;  // A FLOAT or a BOOL, or DEFAULT if it is off.
  };

  // `values` are in the op's order. Those past the end keep their defaults.
  RuleSettings(const Op& op, Values values);

  const Op& op() const { return *rule_->op; }
  const UpdateRule& rule() const { return *rule_; }
  std::span<const Setting> all() const { return settings_; }

  const Setting& Find(std::string_view name) const;
  RuleSettings With(std::string_view name, const NDFValue& value) const;

 private:
  std::vector<Setting> settings_;
  std::shared_ptr<const UpdateRule> rule_;
};

}  // namespace ndforge
