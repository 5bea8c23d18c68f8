#pragma once

#include "backend/backend.h"

namespace ndforge {

// The backend of arrays that have no memory. Its tasks do nothing, so an op that runs on it makes
// its checks and gives its result's shape, strides and dtype.
extern const Backend kMetaBackend;

}  // namespace ndforge
