// Samplers of real numbers whose parameters are scalars.

#include "ops/random/random.h"

#include "ops/native_ops.h"
#include "ops/ops.h"

namespace ndforge {

const Array& Drawing::Prepare(const Dims& result_shape, DType result_dtype, Device result_device,
                              Output& out) const {
  if (shard) shard->RequireRoomFor(result_shape);
  CheckSampleShape(shard ? shard->full_shape : result_shape);
  return out.Prepare(result_shape, result_dtype, result_device);
}

void Drawing::Draw(const Sampler& sampler, const Array& result) const {
  Sample(sampler, result, generator, shard ? &*shard : nullptr);
}

void RandomOp::Run(Output& out) const {
  const DType result_dtype = ResultDType(out, DefaultDType());
  const Sampler sampler = MakeSampler(result_dtype);
  Draw(sampler, Prepare(ResultShape(out), result_dtype, ResultDevice(out), out));
}

namespace {

struct TruncatedNormal : RandomNormal {
  std::optional<double> low;
  std::optional<double> high;

  Sampler MakeSampler(DType result_dtype) const override {
    return TruncatedNormalSampler(loc, scale, low, high, result_dtype);
  }
};

struct ExponentialOp : RandomOp {
  double scale = 1;

  Sampler MakeSampler(DType result_dtype) const override {
    return ExponentialSampler(scale, result_dtype);
  }
};

struct LogNormal : RandomOp {
  double mean = 0;
  double sigma = 1;

  Sampler MakeSampler(DType result_dtype) const override {
    return LogNormalSampler(mean, sigma, result_dtype);
  }
};

}  // namespace

void nd::random::Exponential(double scale, const Array& out) {
  ExponentialOp call;
  call.scale = scale;
  Dispatch(call, &out);
}

void RegisterRandomOps(OpRegistry& ops) {
  ops.Add<TruncatedNormal>(
         "random.truncated_normal",
         "Samples from a normal distribution that is cut off at `low` and `high`.\n\n"
         "The bounds are absolute values, and may be infinite. `loc` and `scale` describe the "
         "distribution before the cut.")
      .With(LocAndScale)
      .Optional("low", &TruncatedNormal::low, "The least sample. By default `loc - 2 * scale`.")
      .Optional("high", &TruncatedNormal::high,
                "The greatest sample. By default `loc + 2 * scale`.")
      .With(AsSampler);

  ops.Add<ExponentialOp>("random.exponential", "Samples from an exponential distribution.")
      .Optional("scale", &ExponentialOp::scale, "The mean, which is one over the rate.",
                kNonNegative)
      .With(AsSampler);

  ops.Add<LogNormal>("random.lognormal", "Samples whose logarithm is normal.")
      .Optional("mean", &LogNormal::mean, "The mean of the logarithm.", kFinite)
      .Optional("sigma", &LogNormal::sigma, "The standard deviation of the logarithm.",
                kNonNegative)
      .With(AsSampler);
}

}  // namespace ndforge
