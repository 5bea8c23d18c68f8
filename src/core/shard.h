#pragma once

#include "base/dims.h"

namespace ndforge {

// Where an array sits in a larger one that may never exist in one place.
struct Shard {
  Dims full_shape;
  Dims offset;

  static Shard Whole(const Dims& shape) { return {shape, Dims::Filled(shape.size(), 0)}; }

  // Fails unless an array of this shape lies inside the full one.
  void RequireRoomFor(const Dims& shape) const;
};

}  // namespace ndforge
