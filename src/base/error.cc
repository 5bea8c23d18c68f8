#include "base/error.h"

namespace ndforge {

void Throw(NDFErrorKind kind, fmt::string_view format, fmt::format_args args) {
  throw Error(kind, fmt::vformat(format, args));
}

std::string Quote(std::string_view text) {
  // The debug format escapes control characters and broken UTF-8.
  constexpr size_t kLongest = 200;
  return fmt::format("{:?}{}", text.substr(0, kLongest), text.size() > kLongest ? "..." : "");
}

}  // namespace ndforge
