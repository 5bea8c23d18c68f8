#include "ops/init/initializer.h"

#include "ops/init/fillers.h"

namespace ndforge {

void Initializer::Run(Output& out) const {
  const Array& weight = out.Require();
  const Shard place = shard.value_or(Shard::Whole(weight.shape()));
  place.RequireRoomFor(weight.shape());
  Resolve(place.full_shape, weight.dtype())(weight, place, generator);
}

Filler init::Constant::Resolve(const Dims& /*shape*/, DType dtype) const {
  return Everywhere(value.As(dtype));
}

Filler init::Uniform::Resolve(const Dims& shape, DType dtype) const {
  return Sampled(UniformSampler(low, high, dtype), shape);
}

Filler init::Normal::Resolve(const Dims& shape, DType dtype) const {
  return Sampled(NormalSampler(loc, scale, dtype), shape);
}

Filler init::TruncatedNormal::Resolve(const Dims& shape, DType dtype) const {
  return Sampled(TruncatedNormalSampler(loc, scale, low, high, dtype), shape);
}

void RegisterInitializerOps(OpRegistry& ops) {
  using namespace init;

  ops.Add<Zeros>("init.zeros", "Fills a weight with zeros.").With(AsInitializer);

  ops.Add<Ones>("init.ones", "Fills a weight with ones.").With(AsInitializer);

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
