#pragma once

#include "runtime/registry.h"

namespace ndforge::mxnet {

void RegisterArithmetic(OpRegistry& ops);

}  // namespace ndforge::mxnet
