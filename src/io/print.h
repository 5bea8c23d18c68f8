#pragma once

#include <string>

#include "core/array.h"

namespace ndforge {

// The values as NumPy's array2string(separator=", ") lays them out, after `indent` characters.
std::string Print(const Array& array, int indent);

}  // namespace ndforge
