#include "model/name_rules.h"

#include "base/error.h"
#include "model/ties.h"
#include "ops/init/init.h"

namespace ndforge {
namespace {

template <class T>
SharedInitializer Shared() {
  return std::make_shared<BoundInitializer>(init::New<T>());
}

}  // namespace

NameRules::NameRules(const SharedInitializer& for_weights) : for_weights_(for_weights) {
  const SharedInitializer zeros = Shared<init::Zeros>();
  const SharedInitializer ones = Shared<init::Ones>();
  conventions_ = {
      {"upsampling*", Shared<init::Bilinear>(), 3},
      {"stn_loc*weight", zeros},
      {"stn_loc*bias", Shared<init::LocBias>()},
      {"*bias", zeros, 0, true},
      {"*beta", zeros},
      {"*moving_mean", zeros},
      {"*moving_inv_var", zeros},
      {"*moving_avg", zeros},
      {"*gamma", ones},
      {"*moving_var", ones},
      {"*weight", for_weights, 2, true},
  };
}

void NameRules::Override(std::string_view name, SharedInitializer initializer) {
  entries_[std::string(name)].overriding = std::move(initializer);
}

void NameRules::Add(std::string_view pattern, SharedInitializer initializer) {
  constexpr size_t kMaxBytes = 1024;
  constexpr size_t kMaxPatterns = 10'000;
  if (pattern.size() > kMaxBytes) {
    Refuse("a pattern may have at most {} bytes, but {} has {}", kMaxBytes, Quote(pattern),
           pattern.size());
  }
  if (rules_.size() >= kMaxPatterns) {
    Refuse("there may be at most {} rules; let one pattern cover many names", kMaxPatterns);
  }
  rules_.push_back({.pattern = std::string(pattern), .initializer = std::move(initializer)});
}

void NameRules::Describe(std::string_view name, const SharedInitializer& initializer,
                         int transposed_groups) {
  if (transposed_groups < 0) {
    Refuse("the number of transposed groups must be at least 0, but is {}", transposed_groups);
  }
  Entry& entry = entries_[std::string(name)];
  entry.described = initializer == nullptr ? for_weights_ : initializer;
  entry.transposed_groups = transposed_groups;
}

const NameRules::Entry& NameRules::EntryOf(std::string_view name) const {
  const auto found = entries_.find(name);
  return found == entries_.end() ? no_entry_ : found->second;
}

InitChoice NameRules::Choose(std::string_view name, int ndim, bool is_module) const {
  const auto& [overriding, described, groups] = EntryOf(name);
  if (overriding != nullptr) return {overriding, InitChoice::kExplicit, groups};
  for (const Rule& rule : rules_) {
    if (MatchesPattern(name, rule.pattern))
      return {rule.initializer, InitChoice::kExplicit, groups};
  }
  if (described != nullptr) return {described, InitChoice::kDefault, groups};
  for (const Convention& convention : conventions_) {
    if (ndim < convention.min_ndim || (is_module && !convention.holds_in_modules)) continue;
    if (MatchesPattern(name, convention.pattern))
      return {convention.initializer, InitChoice::kDefault};
  }
  return {};
}

SharedInitializer NameRules::InitializerFor(std::string_view name, int ndim) const {
  const InitChoice choice = Choose(name, ndim, /*is_module=*/false);
  if (choice.initializer == nullptr) RefuseUncovered(name, ndim, /*is_module=*/false);
  return choice.initializer;
}

std::vector<Assignment> NameRules::Assign(std::span<const NamedArray> parameters, Ties ties,
                                          bool is_module) const {
  std::vector<Assignment> assignments;
  assignments.reserve(parameters.size());
  for (const NamedArray& parameter : parameters) {
    assignments.push_back({&parameter, Choose(parameter.name, parameter.array->ndim(), is_module)});
  }
  if (ties != Ties::kIgnore) RequireTiesToAgree(assignments);
  if (ties == Ties::kFillOnce) MergeTies(assignments, /*by_smallest_name=*/is_module);
  for (const auto& [parameter, choice] : assignments) {
    if (choice.initializer != nullptr) continue;
    RefuseUncovered(parameter->name, parameter->array->ndim(), is_module);
  }
  // Where different views overlap, as a weight and its transpose do, a pattern has the last word.
  const auto turn = [](const Assignment& a) { return std::pair(a.choice.priority, a.parameter); };
  if (!std::ranges::is_sorted(assignments, {}, turn)) std::ranges::sort(assignments, {}, turn);
  return assignments;
}

void NameRules::RefuseUncovered(std::string_view name, int ndim, bool is_module) const {
  if (conventions_.empty()) {
    Refuse("no rule covers the parameter {}; give it a filler, or add a pattern that matches it",
           Quote(name));
  }
  if (name.ends_with("weight")) {
    Refuse(
        "{} is a {}-d weight, such as a norm layer's gain, which small noise would ruin; add a "
        "pattern that covers it",
        Quote(name), ndim);
  }
  Refuse("no rule covers the parameter {}; add a pattern for it, {}", Quote(name),
         is_module ? "since its layer's type does not say what it needs"
                   : "or end its name with weight, bias, gamma, beta, moving_mean or moving_var");
}

void NameRules::RefuseUnmatched(std::string_view pattern, std::optional<std::string_view> example) {
  Refuse(
      "the pattern {} matches no parameter's whole name{}; correct it, or set partial if this is "
      "only part of a model",
      Quote(pattern), example ? fmt::format(", such as {}", Quote(*example)) : "");
}

}  // namespace ndforge
