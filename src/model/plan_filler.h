#pragma once

#include <span>
#include <string_view>

#include "model/bound_initializer.h"

namespace ndforge {

// The initializer for a plan's filler type, such as "msra". With no keys, the values are in the
// op's order.
SharedInitializer BindFiller(std::string_view type, std::span<const std::string_view> keys,
                             Values values);

}  // namespace ndforge
