// Arguments given as text, in the forms that Python's str() and MXNet's clients write.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "c_api.h"

namespace ndforge {

// Gives NDF_VALUE_DEFAULT for "None". Lists of integers are kept in `integers`.
NDFValue ParseValue(std::string_view text, const NDFArgInfo& arg, std::vector<int64_t>& integers);

}  // namespace ndforge
