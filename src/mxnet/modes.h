#pragma once

#include <atomic>

#include "registry/op.h"

namespace ndforge::mxnet {

// The one switch that can also be on for all threads at once.
inline constinit std::atomic<bool> all_have_numpy_shapes = false;

// MXNet's switches, which each thread has for itself.
struct Modes {
  bool is_recording = false;
  bool is_training = false;
  bool has_own_numpy_shapes = false;

  bool has_numpy_shapes() const { return has_own_numpy_shapes || all_have_numpy_shapes; }
  Recording recording() const { return is_recording ? Recording::kOn : Recording::kOff; }
};

inline thread_local constinit Modes modes;

}  // namespace ndforge::mxnet
