// Patterns for parameters' names, and the lists of them that name rules and plans hold.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/bound_initializer.h"

namespace ndforge {

// Whether all of a UTF-8 name fits the pattern, in which `*` is any run of characters, `?` is any
// one, and a backslash escapes the next. Brackets are plain, as in "layers[0].weight".
bool MatchesPattern(std::string_view name, std::string_view pattern);

// Initializers by pattern, in order of priority.
class PatternList {
 public:
  struct Rule {
    std::string pattern;
    SharedInitializer initializer;
  };

  // Fails if the pattern is too long, or one too many. Finding a name's rule can take the product
  // of the name's length, the patterns' length and their number.
  void Add(std::string_view pattern, SharedInitializer initializer);

  const std::vector<Rule>& rules() const { return rules_; }

  // The first rule that matches, or null.
  const Rule* Find(std::string_view name) const;

  // Fails if a pattern, from number `first` on, matches none of the names: it is most likely a
  // typo.
  void RequireMatches(std::span<const std::string_view> names, size_t first = 0) const;

 private:
  std::vector<Rule> rules_;
};

}  // namespace ndforge
