// Initializes a model's arrays by their names. c_api.h lists the rules.
#pragma once

#include <span>

#include "model/name_rules.h"

namespace ndforge {

struct ApplyOptions {
  bool is_partial = false;  // Patterns may be meant for parameters that are not given.
  bool is_module = false;   // The names are attributes of layers, and not MXNet's.
};

// A null generator stands for a seed drawn from the default one.
void ApplyRules(const NameRules& rules, std::span<const NamedArray> parameters,
                Generator* generator, ApplyOptions options, const FillProgress& progress);

}  // namespace ndforge

struct NDFInitRules : ndforge::Handle<ndforge::HandleKind::kInitRules> {
  explicit NDFInitRules(const ndforge::SharedInitializer& for_weights) : rules(for_weights) {}

  ndforge::NameRules rules;
};
