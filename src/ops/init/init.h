// The initializers that C++ code builds for itself. Their declarations document the members.
#pragma once

#include <memory>
#include <optional>

#include "ops/init/initializer.h"
#include "registry/registry.h"

namespace ndforge::init {

struct Constant : Initializer {
  Scalar value;

  Filler Resolve(const Dims& shape, DType dtype) const override;
};

struct Zeros : Constant {};

struct Ones : Constant {
  Ones() { value = Scalar(int64_t{1}); }
};

struct Uniform : Initializer {
  double low = -0.07;
  double high = 0.07;

  Filler Resolve(const Dims& shape, DType dtype) const override;
};

struct Normal : Initializer {
  double loc = 0;
  double scale = 0.01;

  Filler Resolve(const Dims& shape, DType dtype) const override;
};

struct TruncatedNormal : Normal {
  std::optional<double> low;
  std::optional<double> high;

  Filler Resolve(const Dims& shape, DType dtype) const override;
};

struct Bilinear : Initializer {
  Filler Resolve(const Dims& shape, DType dtype) const override;
};

struct LocBias : Initializer {
  Filler Resolve(const Dims& shape, DType dtype) const override;
};

enum class Distribution : uint8_t { kUniform, kGaussian, kTruncatedGaussian };
enum class Factor : uint8_t { kAverage, kIn, kOut };

// Noise that is scaled to a weight's fan-in and fan-out.
struct FanScaled : Initializer {
  FanScaled(Distribution distribution, Factor factor)
      : rnd_type(distribution), factor_type(factor) {}

  Distribution rnd_type;
  Factor factor_type;
  std::optional<Dims> in_axes;
  std::optional<Dims> out_axes;

  // The fans are those of the same layer stored as (out, in / groups, ...), unless axes are given.
  Filler ResolveTransposed(const Dims& shape, int64_t groups, DType dtype) const override;
};

struct Xavier : FanScaled {
  Xavier() : FanScaled(Distribution::kUniform, Factor::kAverage) {}

  double magnitude = 3;

  Filler Resolve(const Dims& shape, DType dtype) const override;
};

// A copy on the heap that knows its op, as one that Op::Bind() makes does.
template <class T>
std::unique_ptr<Initializer> New(const T& initializer = {}) {
  auto copy = std::make_unique<T>(initializer);
  copy->op = declared_op<T>;
  return copy;
}

}  // namespace ndforge::init
