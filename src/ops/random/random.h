#pragma once

#include "ops/array/new_array.h"
#include "ops/random/distributions.h"

namespace ndforge {

// An op that fills its result from one draw.
struct Drawing : NewArray {
  Generator* generator = nullptr;
  std::optional<Shard> shard;

 protected:
  // Checks the shard and the size, then makes or checks the result.
  const Array& Prepare(const Dims& result_shape, DType result_dtype, Device result_device,
                       Output& out) const;
  void Draw(const Sampler& sampler, const Array& result) const;
};

// One whose sampler follows from its arguments and the dtype.
struct RandomOp : Drawing {
  void Run(Output& out) const override;
  virtual Sampler MakeSampler(DType result_dtype) const = 0;
  virtual DType DefaultDType() const { return DType::kFloat32; }
};

struct RandomNormal : RandomOp {
  double loc = 0;
  double scale = 1;

  Sampler MakeSampler(DType result_dtype) const override {
    return NormalSampler(loc, scale, result_dtype);
  }
};

struct RandomUniform : RandomOp {
  double low = 0;
  double high = 1;

  Sampler MakeSampler(DType result_dtype) const override {
    return UniformSampler(low, high, result_dtype);
  }
};

// Arguments that samplers, initializers and MXNet's functions declare alike.

template <class T>
void LocAndScale(OpBuilder<T>& op) {
  op.Optional("loc", &T::loc, "The mean.", kFinite)
      .Optional("scale", &T::scale, "The standard deviation.", kNonNegative);
}

template <class T>
void LowAndHigh(OpBuilder<T>& op) {
  op.Optional("low", &T::low, "The lower bound, which is included.", kFinite)
      .Optional("high", &T::high, "The upper bound, which is excluded.", kFinite);
}

template <class T>
void FromGenerator(OpBuilder<T>& op) {
  op.Optional("generator", &T::generator,
              "The source of randomness. By default the process's own.");
}

template <class T>
void FromGeneratorAndShard(OpBuilder<T>& op) {
  op.With(FromGenerator)
      .Optional("shard", &T::shard,
                "Where the result sits in a larger array, whose values it then gets. By default it "
                "is the whole.");
}

template <class T>
void AsSampler(OpBuilder<T>& op) {
  op.With(ShapeDTypeAndDevice).With(FromGeneratorAndShard).With(MayRequireGrad);
}

inline constexpr const char* kInt64Doc =
    "The result's dtype. By default that of `out`, or else int64.";

// For a sampler whose default dtype is not float32.
template <class T, const char* const* kDTypeDoc = &kInt64Doc>
void AsIntegerSampler(OpBuilder<T>& op) {
  op.Optional("shape", &T::shape, "The result's shape. By default that of `out`.")
      .Optional("dtype", &T::dtype, *kDTypeDoc)
      .Optional("device", &T::device,
                "Where the result lives. By default with `out`, or on the CPU.")
      .With(FromGeneratorAndShard);
}

}  // namespace ndforge
