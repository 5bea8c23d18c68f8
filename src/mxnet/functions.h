#pragma once

#include "registry/registry.h"

namespace ndforge::mxnet {

// What MXNet called functions, before it had operators: native ops under MXNet's names and calling
// conventions.
const OpRegistry& Functions();

}  // namespace ndforge::mxnet
