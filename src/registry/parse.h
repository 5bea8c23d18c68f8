// Arguments given as text, in the forms that Python's str() and MXNet's clients write.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/small_blocks.h"
#include "c_api.h"

namespace ndforge {

// The items of "(2, 3)", "[2,3]", "(3,)", "()" or a bare "3".
SmallVector<std::string_view> SplitTuple(std::string_view text);

// Gives NDF_VALUE_DEFAULT for "None". Lists of integers are kept in `integers`.
NDFValue ParseValue(std::string_view text, const NDFArgInfo& arg, SmallVector<int64_t>& integers);

}  // namespace ndforge
