#include "ops/init/initializer.h"

#include "ops/init/fillers.h"

namespace ndforge {

void Initializer::Run(Output& out) const {
  const Array& weight = out.Require();
  const Shard place = shard.value_or(Shard::Whole(weight.shape()));
  place.RequireRoomFor(weight.shape());
  Resolve(place.full_shape, weight.dtype())(weight, place, generator);
}

namespace {

struct Constant : Initializer {
  Scalar value;

  Filler Resolve(const Dims& /*shape*/, DType dtype) const override {
    return Everywhere(value.As(dtype));
  }
};

template <int64_t kValue>
struct ConstantOf : Constant {
  ConstantOf() { value = Scalar(kValue); }
};

struct Uniform : Initializer {
  double low = -0.07;
  double high = 0.07;

  Filler Resolve(const Dims& shape, DType dtype) const override {
    return Sampled(UniformSampler(low, high, dtype), shape);
  }
};

struct Normal : Initializer {
  double loc = 0;
  double scale = 0.01;

  Filler Resolve(const Dims& shape, DType dtype) const override {
    return Sampled(NormalSampler(loc, scale, dtype), shape);
  }
};

struct TruncatedNormal : Normal {
  std::optional<double> low;
  std::optional<double> high;

  Filler Resolve(const Dims& shape, DType dtype) const override {
    return Sampled(TruncatedNormalSampler(loc, scale, low, high, dtype), shape);
  }
};

}  // namespace

void RegisterInitializerOps(OpRegistry& ops) {
  ops.Add<ConstantOf<0>>("init.zeros", "Fills a weight with zeros.").With(AsInitializer);

  ops.Add<ConstantOf<1>>("init.ones", "Fills a weight with ones.").With(AsInitializer);

  ops.Add<Constant>("init.constant", "Fills a weight with one value.")
      .Required("value", &Constant::value, "The value, which an integer dtype must hold.")
      .With(AsInitializer);

  ops.Add<Uniform>("init.uniform", "Fills a weight uniformly from `[low, high)`.")
      .With(LowAndHigh)
      .With(AsInitializer);

  ops.Add<Normal>("init.normal", "Fills a weight from a normal distribution.")
      .With(LocAndScale)
      .With(AsInitializer);

  ops.Add<TruncatedNormal>("init.truncated_normal",
                           "Fills a weight from the part of a normal distribution between two "
                           "bounds.\n\n"
                           "`loc` and `scale` describe the distribution before it is cut.")
      .With(LocAndScale)
      .Optional("low", &TruncatedNormal::low, "The least value. By default `loc - 2 * scale`.")
      .Optional("high", &TruncatedNormal::high, "The greatest value. By default `loc + 2 * scale`.")
      .With(AsInitializer);

  RegisterOrthogonalInitializer(ops);
  RegisterPatternInitializers(ops);
  RegisterScaledInitializers(ops);
}

}  // namespace ndforge
