#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "base/dtype.h"

namespace ndforge {

// Writes each element in `bytes` as NumPy does, all to one width and with their points in line.
std::vector<std::string> PrintAligned(const std::vector<std::byte>& bytes, DType dtype);

}  // namespace ndforge
