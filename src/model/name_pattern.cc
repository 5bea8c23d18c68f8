#include "model/name_pattern.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace ndforge {
namespace {

size_t AfterCharacter(std::string_view text, size_t at) {
  do {
    ++at;
  } while (at < text.size() && (text[at] & 0xc0) == 0x80);
  return at;
}

}  // namespace

bool MatchesPattern(std::string_view name, std::string_view pattern) {
  // On a mismatch, only the latest star needs to take one more character.
  size_t after_star = std::string_view::npos;
  size_t star_end = 0;
  size_t p = 0;
  for (size_t n = 0; n < name.size();) {
    const size_t literal = p + 1 < pattern.size() && pattern[p] == '\\' ? p + 1 : p;
    if (p < pattern.size() && pattern[p] == '*') {
      after_star = ++p;
      star_end = n;
    } else if (p < pattern.size() && pattern[p] == '?') {
      ++p;
      n = AfterCharacter(name, n);
    } else if (p < pattern.size() && pattern[literal] == name[n]) {
      p = literal + 1;
      ++n;
    } else if (after_star != std::string_view::npos) {
      p = after_star;
      n = star_end = AfterCharacter(name, star_end);
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', p) == std::string_view::npos;
}

void PatternList::Add(std::string_view pattern, SharedInitializer initializer) {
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

const PatternList::Rule* PatternList::Find(std::string_view name) const {
  const auto found = std::ranges::find_if(
      rules_, [&](const Rule& rule) { return MatchesPattern(name, rule.pattern); });
  return found == rules_.end() ? nullptr : &*found;
}

void PatternList::RequireMatches(std::span<const std::string_view> names, size_t first) const {
  for (const Rule& rule : std::span(rules_).subspan(first)) {
    const auto matches = [&](std::string_view name) { return MatchesPattern(name, rule.pattern); };
    if (std::ranges::any_of(names, matches)) continue;
    Refuse(
        "the pattern {} matches no parameter's whole name{}; correct it, or set partial if this is "
        "only part of a model",
        Quote(rule.pattern), names.empty() ? "" : fmt::format(", such as {}", Quote(names[0])));
  }
}

}  // namespace ndforge
