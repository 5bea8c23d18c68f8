#include "model/name_pattern.h"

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

}  // namespace ndforge
