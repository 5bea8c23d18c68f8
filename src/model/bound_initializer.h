#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "ops/init/initializer.h"

namespace ndforge {

// An initializer with every setting spelled out, so that it can be stored and compared.
class BoundInitializer {
 public:
  struct Setting {
    const NDFArgInfo* arg;
    std::string text;  // As ParseValue() reads it.
  };

  BoundInitializer(const Op& op, Values args);

  const Op& op() const { return *initializer_->op; }
  const Initializer& initializer() const { return *initializer_; }
  const std::vector<Setting>& settings() const { return settings_; }

  // The same op with the same settings, however their numbers are written.
  bool operator==(const BoundInitializer& other) const;

 private:
  std::unique_ptr<const Initializer> initializer_;
  std::vector<Setting> settings_;
};

using SharedInitializer = std::shared_ptr<const BoundInitializer>;

// False for what comes with each weight instead: the generator and the shard.
bool IsSetting(const NDFArgInfo& arg);

// Exact, since a double prints with as many digits as it takes to read it back.
std::string SettingText(const NDFValue& value, const Arg& arg);

}  // namespace ndforge
