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

void Sample(const Sampler& sampler, const Array& out, Generator* generator) {
  const Backend& backend = BackendFor(out.device());
  SampleTask task;
  task.sampler = sampler.formula;
  task.first_index = 0;
  task.stream = Generator::OrDefault(generator).TakeDraw();
  if (out.size() == 0) return;

  LoopBuilder builder(task.loop, out.shape(), out.size());
  builder.AddCounter(RowMajorStrides(out.shape()));
  builder.Add(out);
  builder.Finish();
  Check(backend.sample(QueueFor(out.device()), task), out.device());
}

}  // namespace ndforge
