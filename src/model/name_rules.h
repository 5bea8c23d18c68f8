#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "model/model_fill.h"
#include "model/name_pattern.h"

namespace ndforge {

// What to do about arrays that start at the same memory.
enum class Ties : uint8_t {
  kIgnore,    // They only take turns in one buffer.
  kFillEach,  // Overrides and patterns must agree on them.
  kFillOnce,  // So too, and the same view under several names is one array.
};

// Says which initializer a parameter's name gets. In order of priority: its override, the first
// pattern that matches, its description, and the first naming convention that fits.
class NameRules {
 public:
  struct Rule {
    std::string pattern;
    SharedInitializer initializer;
  };

  // Has no conventions.
  NameRules() = default;

  // Has MXNet's conventions, of which modules share two.
  explicit NameRules(const SharedInitializer& for_weights);

  void Override(std::string_view name, SharedInitializer initializer);

  // Fails if the pattern is too long, or one too many. Finding a name's rule can take the product
  // of the name's length, the patterns' length and their number.
  void Add(std::string_view pattern, SharedInitializer initializer);

  // Says what a parameter's layer calls for. A null initializer is the one for weights.
  void Describe(std::string_view name, const SharedInitializer& initializer, int transposed_groups);

  const std::vector<Rule>& rules() const { return rules_; }

  // Null if it has none.
  SharedInitializer OverrideOf(std::string_view name) const { return EntryOf(name).overriding; }

  // Fails if a pattern, from number `first` on, matches the `name` of none of the parameters: it is
  // most likely a typo.
  template <class Parameters>
  void RequireMatches(const Parameters& parameters, size_t first = 0) const {
    for (const Rule& rule : std::span(rules_).subspan(first)) {
      const auto matches = [&](const auto& one) { return MatchesPattern(one.name, rule.pattern); };
      if (std::ranges::any_of(parameters, matches)) continue;
      if (parameters.empty()) RefuseUnmatched(rule.pattern, std::nullopt);
      RefuseUnmatched(rule.pattern, parameters.front().name);
    }
  }

  // Fails if nothing covers the name.
  SharedInitializer InitializerFor(std::string_view name, int ndim) const;

  // The fills that these parameters need, in the order to run them. They outlast changes to the
  // rules. An array that is filled once draws from its last name, or in a module its smallest.
  std::vector<Assignment> Assign(std::span<const NamedArray> parameters, Ties ties,
                                 bool is_module = false) const;

 private:
  struct Convention {
    std::string_view pattern;
    SharedInitializer initializer;
    int min_ndim = 0;
    bool holds_in_modules = false;
  };

  // What is known of one name.
  struct Entry {
    SharedInitializer overriding;
    SharedInitializer described;
    int transposed_groups = 0;
  };

  struct NameHash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  InitChoice Choose(std::string_view name, int ndim, bool is_module) const;
  const Entry& EntryOf(std::string_view name) const;
  [[noreturn]] void RefuseUncovered(std::string_view name, int ndim, bool is_module) const;
  [[noreturn]] static void RefuseUnmatched(std::string_view pattern,
                                           std::optional<std::string_view> example);

  std::unordered_map<std::string, Entry, NameHash, std::equal_to<>> entries_;
  std::vector<Rule> rules_;
  std::vector<Convention> conventions_;
  SharedInitializer for_weights_;
  Entry no_entry_;
};

}  // namespace ndforge
