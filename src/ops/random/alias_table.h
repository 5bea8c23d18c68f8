#pragma once

#include "core/array.h"

namespace ndforge {

// The table of scalar::Categorical, as a uint64 host array. Fails unless the weights are a 1-d
// array of finite numbers, none negative and one positive.
Array AliasTable(const Array& weights);

}  // namespace ndforge
