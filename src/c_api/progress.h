#pragma once

#include "c_api.h"
#include "model/model_fill.h"

namespace ndforge {

// The callback may be null.
inline FillProgress ProgressOf(NDFProgressCallback callback, void* context) {
  return [=](int64_t done, int64_t total) {
    return callback == nullptr || callback(context, done, total) == 0;
  };
}

}  // namespace ndforge
