#include "core/shard.h"

#include "base/error.h"

namespace ndforge {

void Shard::RequireRoomFor(const Dims& shape) const {
  CountElements(full_shape);
  bool fits = shape.size() == full_shape.size() && shape.size() == offset.size();
  for (int axis = 0; fits && axis < shape.size(); ++axis) {
    fits = offset[axis] >= 0 && shape[axis] <= full_shape[axis] - offset[axis];
  }
  if (!fits) {
    Refuse("a shard of shape {} at offset {} lies outside the full shape {}", shape, offset,
           full_shape);
  }
}

}  // namespace ndforge
