#pragma once

#include <string_view>

namespace ndforge {

// Whether all of a UTF-8 name fits the pattern, in which `*` is any run of characters, `?` is any
// one, and a backslash escapes the next. Brackets are plain, as in "layers[0].weight".
bool MatchesPattern(std::string_view name, std::string_view pattern);

}  // namespace ndforge
