#include "ops/init/fillers.h"

#include "launch/copy.h"

namespace ndforge {

Filler Everywhere(const Element& value) {
  return [value](const Array& weight, const Shard&, Generator*) { Fill(weight, value); };
}

Filler Sampled(const Sampler& sampler, const Dims& full_shape) {
  CheckSampleShape(full_shape);
  return [sampler](const Array& weight, const Shard& shard, Generator* generator) {
    Sample(sampler, weight, generator, &shard);
  };
}

void CopyPart(const Array& weight, const Shard& shard, const Array& whole) {
  if (weight.size() == 0) return;
  const int first = weight.ndim() - whole.ndim();
  int64_t start = 0;
  for (int axis = 0; axis < whole.ndim(); ++axis) {
    start += shard.offset[first + axis] * whole.strides()[axis];
  }
  const Dims part(weight.shape().data() + first, whole.ndim());
  Copy(weight, whole.View(part, whole.strides(), start));
}

void RequireNdim(const Dims& shape, int least) {
  if (shape.size() < least) {
    Refuse("the weight needs at least {} dimensions, but has shape {}", least, shape);
  }
}

}  // namespace ndforge
