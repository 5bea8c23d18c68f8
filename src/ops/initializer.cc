#include "ops/initializer.h"

#include <array>
#include <cmath>
#include <vector>

#include "ops/native_ops.h"
#include "ops/random.h"
#include "runtime/copy.h"

namespace ndforge {

void Initializer::Run(Output& out) const {
  const Array& weight = out.Require();
  const Shard place = shard.value_or(Shard::Whole(weight.shape()));
  place.RequireRoomFor(weight.shape());
  Resolve(place.full_shape, weight.dtype())(weight, place, generator);
}

namespace {

Filler Everywhere(const Element& value) {
  return [value](const Array& weight, const Shard&, Generator*) { Fill(weight, value); };
}

Filler Sampled(const Sampler& sampler, const Dims& full_shape) {
  CheckSampleShape(full_shape);
  return [sampler](const Array& weight, const Shard& shard, Generator* generator) {
    Sample(sampler, weight, generator, &shard);
  };
}

// Repeats row-major values that span the weight's last axes.
Filler Repeated(const double* values, const Dims& shape, DType dtype) {
  const Array pattern = CopyOf(BorrowHost(values, shape, DType::kFloat64), dtype, Device());
  return [pattern](const Array& weight, const Shard& shard, Generator*) {
    if (weight.size() == 0) return;
    const int first = weight.ndim() - pattern.ndim();
    int64_t start = 0;
    for (int axis = 0; axis < pattern.ndim(); ++axis) {
      start += shard.offset[first + axis] * pattern.strides()[axis];
    }
    const Dims part(weight.shape().data() + first, pattern.ndim());
    Copy(weight, pattern.View(part, pattern.strides(), start));
  };
}

void RequireNdim(const Dims& shape, int least) {
  if (shape.size() < least) {
    Refuse("the weight needs at least {} dimensions, but has shape {}", least, shape);
  }
}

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

struct Xavier : Initializer {
  enum class Distribution : uint8_t { kUniform, kGaussian };
  enum class Factor : uint8_t { kAverage, kIn, kOut };

  Distribution rnd_type = Distribution::kUniform;
  Factor factor_type = Factor::kAverage;
  double magnitude = 3;

  Filler Resolve(const Dims& shape, DType dtype) const override {
    RequireNdim(shape, 2);
    const int64_t window = CountElements(Dims(shape.data() + 2, shape.size() - 2));
    const auto fan_in = static_cast<double>(shape[1] * window);
    const auto fan_out = static_cast<double>(shape[0] * window);
    const double factor =
        std::array{(fan_in + fan_out) / 2, fan_in, fan_out}[static_cast<int>(factor_type)];
    const double scale = factor > 0 ? std::sqrt(magnitude / factor) : 0;  // 0 only if it is empty.
    return Sampled(rnd_type == Distribution::kUniform ? UniformSampler(0 - scale, scale, dtype)
                                                      : NormalSampler(0, scale, dtype),
                   shape);
  }
};

struct Bilinear : Initializer {
  Filler Resolve(const Dims& shape, DType dtype) const override {
    RequireNdim(shape, 3);
    RequireDType(dtype, kFloatTypes, "the weight");
    if (CountElements(shape) == 0) return Everywhere(Scalar().As(dtype));
    const Dims window(shape.data() + 2, shape.size() - 2);
    std::vector<double> kernel = {1};
    for (const int64_t width : window) {
      const double centre = static_cast<double>(width - 1) / 2;
      const double reach = std::ceil(static_cast<double>(width) / 2);
      std::vector<double> product;
      for (const double outer : kernel) {
        for (int64_t x = 0; x < width; ++x) {
          product.push_back(outer * (1 - std::abs(static_cast<double>(x) - centre) / reach));
        }
      }
      kernel = std::move(product);
    }
    return Repeated(kernel.data(), window, dtype);
  }
};

struct LocBias : Initializer {
  Filler Resolve(const Dims& shape, DType dtype) const override {
    constexpr std::array<double, 6> kIdentity = {1, 0, 0, 0, 1, 0};
    if (CountElements(shape) != std::ssize(kIdentity)) {
      Refuse("the bias of a 2-d affine transform has 6 elements, but this has shape {}", shape);
    }
    return Repeated(kIdentity.data(), shape, dtype);
  }
};

template <class T>
void AsInitializer(OpBuilder<T>& op) {
  op.With(FromGeneratorAndShard).Result(NDF_RESULT_FILLED);
}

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

  ops.Add<Xavier>(
         "init.xavier",
         "Fills a weight with noise scaled to its fan-in and fan-out.\n\n"
         "The scale is `sqrt(magnitude / factor)`. For shape `(out, in, ...)`, the fans are "
         "`in` and `out` times the product of the other sizes.")
      .Choice("rnd_type", &Xavier::rnd_type, {"uniform", "gaussian"},
              "Uniform on `[-scale, scale)`, or normal with mean 0 and standard deviation `scale`.")
      .Choice("factor_type", &Xavier::factor_type, {"avg", "in", "out"},
              "The factor: the mean of the two fans, or one of them.")
      .Optional("magnitude", &Xavier::magnitude, "The square of the scale when the factor is 1.",
                kNonNegative)
      .With(AsInitializer);

  ops.Add<Bilinear>(
         "init.bilinear",
         "Fills a transposed convolution's weight so that it upsamples linearly.\n\n"
         "Along each axis after the first two, of width `w`, the kernel is "
         "`1 - abs(x - (w - 1) / 2) / ceil(w / 2)`. That is MXNet's kernel at widths 4, 5, "
         "8, 16 and so on. At 2, 3, 6 and 7 it is symmetric, where MXNet's is not.")
      .With(AsInitializer);

  ops.Add<LocBias>(
         "init.loc_bias",
         "Fills a spatial transformer's last bias with the identity, `[1, 0, 0, 0, 1, 0]`.")
      .With(AsInitializer);
}

}  // namespace ndforge
