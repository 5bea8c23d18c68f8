#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ops/initializer.h"

namespace ndforge {

// An initializer with every setting spelled out, so that it can be stored. It is bound from the
// settings' text, so a plan and its saved copy cannot differ.
class PlanFiller {
 public:
  struct Setting {
    const NDFArgInfo* arg;
    std::string text;  // As ParseValue() reads it.
  };

  // With no keys, the values are in the order of the op's arguments.
  PlanFiller(std::string_view type, std::span<const std::string_view> keys, Values values);

  const Op& op() const { return *initializer_->op; }
  const Initializer& initializer() const { return *initializer_; }
  const std::vector<Setting>& settings() const { return settings_; }

 private:
  std::vector<Setting> settings_;
  std::unique_ptr<const Initializer> initializer_;
};

}  // namespace ndforge
