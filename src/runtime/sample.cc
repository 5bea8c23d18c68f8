#include "runtime/sample.h"

#include "base/error.h"
#include "core/devices.h"
#include "runtime/loop_builder.h"

namespace ndforge {

void CheckSampleShape(const Dims& shape) {
  if (CountElements(shape) > kMaxSampleElements) {
    Refuse("shape {} is too large: one draw has at most 2^48 elements", shape);
  }
}

namespace {

// Complex elements as pairs of real ones, along a new last axis.
void SampleParts(const Sampler& sampler, const Array& out, Generator* generator,
                 const Shard* shard) {
  const Array real = out.Part(0);
  Shard of_parts = shard != nullptr ? *shard : Shard::Whole(out.shape());
  Dims shape = real.shape();
  Dims strides = real.strides();
  shape.push_back(2);
  strides.push_back(1);
  of_parts.full_shape.push_back(2);
  of_parts.offset.push_back(0);
  CheckSampleShape(of_parts.full_shape);
  Sample(sampler, real.View(shape, strides), generator, &of_parts);
}

}  // namespace

void Sample(const Sampler& sampler, const Array& out, Generator* generator, const Shard* shard) {
  if (kComplexTypes.Has(out.dtype())) return SampleParts(sampler, out, generator, shard);
  const Backend& backend = BackendFor(out.device());
  SampleTask task;
  task.sampler = sampler.formula;
  task.dtype = sampler.dtype;
  task.rejection = sampler.rejection;
  task.first_index = 0;
  task.stream = Generator::OrDefault(generator).TakeDraw();
  if (out.size() == 0) return;

  LoopBuilder builder(task.loop, out.shape(), out.size());
  const Dims steps = RowMajorStrides(shard != nullptr ? shard->full_shape : out.shape());
  for (int axis = 0; shard != nullptr && axis < out.ndim(); ++axis)
    task.first_index += shard->offset[axis] * steps[axis];
  builder.AddCounter(steps);
  builder.Add(out);
  builder.Finish();
  if (kUnsignedTypes.Has(sampler.dtype) && ItemSize(sampler.dtype) == ItemSize(out.dtype())) {
    task.loop.operands[SampleTask::kOutput].dtype = sampler.dtype;
  }
  // A shard one column wide has lost the axis along which the stream's elements are consecutive.
  if (Loop& loop = task.loop;
      loop.size > 1 && loop.operands[SampleTask::kIndex].strides[loop.ndim - 1] != 1) {
    loop.shape[loop.ndim] = 1;
    loop.operands[SampleTask::kIndex].strides[loop.ndim] = 1;
    loop.operands[SampleTask::kOutput].strides[loop.ndim++] = ItemSize(out.dtype());
  }
  Check(backend.sample(QueueFor(out.device()), task), out.device());
}

}  // namespace ndforge
