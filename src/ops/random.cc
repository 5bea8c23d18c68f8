#include "ops/random.h"

#include "ops/native_ops.h"

namespace ndforge {

void RandomOp::Run(Output& out) const {
  const DType result_dtype = ResultDType(out);
  const Sampler sampler = MakeSampler(result_dtype);
  if (shard) shard->RequireRoomFor(ResultShape(out));
  CheckSampleShape(shard ? shard->full_shape : ResultShape(out));
  Sample(sampler, out.Prepare(ResultShape(out), result_dtype, ResultDevice(out)), generator,
         shard ? &*shard : nullptr);
}

void RegisterRandomOps(OpRegistry& ops) {
  ops.Add<RandomNormal>(
         "random.normal",
         "Samples from a normal distribution.\n\n"
         "No sample is further than 6.66 standard deviations from the mean (8.57 for "
         "float64).")
      .With(LocAndScale)
      .With(ShapeDTypeAndDevice)
      .With(FromGeneratorAndShard);

  ops.Add<RandomUniform>(
         "random.uniform",
         "Samples uniformly from `[low, high)`.\n\n"
         "Rounding never gives `high`, in any dtype. If the bounds are equal, every "
         "sample is `low`.")
      .With(LowAndHigh)
      .With(ShapeDTypeAndDevice)
      .With(FromGeneratorAndShard);
}

}  // namespace ndforge
