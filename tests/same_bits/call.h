// Runs one row of math_hashes.tsv. It needs only the library, so it builds for any platform.
#pragma once

#include <string>
#include <vector>

#include "ndforge.hpp"

namespace ndforge::test {

std::vector<std::string> Split(const std::string& text, char separator);

// The hash of an op's results for each of the dtypes, and that of its gradients, or "-" if it has
// none. The table explains `arguments`.
std::pair<std::string, std::string> HashesOf(const std::string& op, const std::string& dtypes,
                                             const std::string& arguments, NDFDevice device);

}  // namespace ndforge::test
