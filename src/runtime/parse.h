// Arguments given as text, in the forms that Python's str() and MXNet's clients write.
#pragma once

#include <string_view>

#include "base/dims.h"
#include "c_api.h"

namespace ndforge {

// Gives NDF_VALUE_DEFAULT for "None". A list of integers is kept in `integers`.
NDFValue ParseValue(std::string_view text, const NDFArgInfo& arg, Dims& integers);

}  // namespace ndforge
