// Layers of a network, as functions of their weights.

#include "ops/algebra.h"
#include "ops/math/elementwise.h"
#include "ops/math/totals.h"
#include "ops/native_ops.h"
#include "ops/random/random.h"

namespace ndforge {
namespace {

using namespace scalar;

struct LayerNorm : Call {
  const Array* x = nullptr;
  const Array* weight = nullptr;
  const Array* bias = nullptr;
  Dims axis = {-1};
  double eps = 1e-5;

  void Run(Output& out) const override {
    RequireDType(x->dtype(), kFloatTypes, "x");
    CheckFactor(weight, "weight");
    CheckFactor(bias, "bias");
    const AxisSet axes = NormalizeAxes(axis, x->ndim());
    const Array& result = out.PrepareOrCast(x->shape(), x->dtype(), x->device(), x);
    if (!CanGoInBlocks(axes, out)) return Normalize(*x, axes, result, out);
    // Each block stays in the cache from the first pass to the last.
    constexpr int64_t kBlock = int64_t{1} << 19;
    const int64_t rows = std::max<int64_t>(kBlock / (x->size() / x->shape()[0]), 1);
    for (int64_t start = 0; start < x->shape()[0]; start += rows) {
      const Slice block{start, start + rows};
      Normalize(SliceAxis(*x, 0, block), axes, SliceAxis(result, 0, block), out);
    }
  }

  void Differentiate(Tape& tape) const override {
    constexpr Produced kNormal = Kept(0);
    constexpr Produced kScale = Kept(1);  // The inverse of the deviation.
    const auto through_normal = [along = axis](Grad grad, Value normal, Value scale,
                                               const Term& gain) {
      const AxisSet axes = NormalizeAxes(along, normal.ndim());
      const Array scaled = AtLeastFloat32(grad) * gain;
      return (scaled - MeanOver(scaled, axes) - normal * MeanOver(scaled * normal, axes)) * scale;
    };
    const auto through_scale = [along = axis](Grad grad, Value normal, Value scale) {
      const int64_t count = CountOver(normal.shape(), NormalizeAxes(along, normal.ndim()));
      return normal * (grad * scale * scale / Scalar(-count));
    };
    tape.Pull(*x, through_normal, kNormal, kScale, Or(weight, 1));
    tape.Pull(Or(weight, 1), [](Grad grad, Value normal) { return grad * normal; }, kNormal);
    tape.PassTo(Or(bias, 0));
    tape.SwitchTo(kNormal);
    tape.Pull(*x, through_normal, kNormal, kScale, Or(nullptr, 1));
    tape.SwitchTo(kScale);
    tape.Pull(*x, through_scale, kNormal, kScale);
  }

 private:
  // Not into the caller's array, which running out of memory would leave half written.
  bool CanGoInBlocks(AxisSet axes, const Output& out) const {
    const auto is_shared = [&](const Array* factor) {
      return factor == nullptr || factor->ndim() < x->ndim();
    };
    return x->device().is_cpu() && x->size() > 0 && x->ndim() > 0 && !axes[0] &&
           x->is_contiguous() && !out.keeps() && out.given() == nullptr && is_shared(weight) &&
           is_shared(bias);
  }

  void Normalize(const Array& values, AxisSet axes, const Array& result, Output& out) const {
    // With next to no eps, the inverse of a deviation may be too large for float32.
    const Array widened =
        eps < 0x1p-200 ? AsDType(values, DType::kFloat64) : AtLeastFloat32(values);
    const Deviations deviations(widened, axes);
    const Array scale(deviations.mean.shape(), widened.dtype(), widened.device());
    deviations.squares.InverseRoot(static_cast<double>(CountOver(values.shape(), axes)), eps,
                                   scale);
    if (out.keeps()) {
      const Array normal(values.shape(), DenseStridesLike(values.shape(), values.strides()),
                         widened.dtype(), values.device());
      deviations.Normalize(widened, scale, 1.0, -0.0, normal);
      out.Keep(normal);
      out.Keep(scale);
    }
    deviations.Normalize(widened, scale, Or(weight, 1), Or(bias, -0.0), result);
  }

  static ArrayOrScalar Or(const Array* array, double otherwise) {
    return array != nullptr ? Term(*array) : Term(otherwise);
  }

  void CheckFactor(const Array* factor, std::string_view name) const {
    if (factor == nullptr) return;
    RequireDType(factor->dtype(), kFloatTypes, name);
    RequireSameDevice(*factor, name, *x, "x");
    if (BroadcastsTo(factor->shape(), x->shape())) return;
    Refuse("{} has shape {}, which does not broadcast to x's shape {}", name, factor->shape(),
           x->shape());
  }
};

struct Dropout : Call {
  const Array* x = nullptr;
  double p = 0.5;
  Generator* generator = nullptr;
  std::optional<Shard> shard;

  void Run(Output& out) const override {
    RequireDType(x->dtype(), kFloatTypes, "x");
    if (shard) shard->RequireRoomFor(x->shape());
    CheckSampleShape(shard ? shard->full_shape : x->shape());
    const Array& result = out.PrepareOrCast(x->shape(), x->dtype(), x->device(), x);
    const Array stays(x->shape(), DType::kBool, x->device());
    out.Keep(stays);
    Sample(BernoulliSampler(1 - p, DType::kBool), stays, generator, shard ? &*shard : nullptr);
    Map(MultiplyFn(), ComputeType(x->dtype()), result, {*x, Scalar(Boost())});
    Map(WhereFn(), result.dtype(), result, {stays, result, Scalar(0.0)});
  }

  void Differentiate(Tape& tape) const override {
    tape.Pull(
        *x,
        [boost = Boost()](Grad grad, const Array& stays) {
          return Where(stays, AtLeastFloat32(grad) * boost, 0.0);
        },
        Kept(0));
  }

 private:
  double Boost() const { return p < 1 ? 1 / (1 - p) : 0; }
};

}  // namespace

void RegisterLayerOps(OpRegistry& ops) {
  ops.Add<LayerNorm>("nn.layer_norm",
                     "`(x - mean) / sqrt(var + eps) * weight + bias`, in the dtype of `x`.")
      .Required("x", &LayerNorm::x, "The values.")
      .Optional("weight", &LayerNorm::weight, "The gain, which broadcasts to `x`. By default 1.")
      .Optional("bias", &LayerNorm::bias, "The shift, which broadcasts to `x`. By default 0.")
      .Optional("axis", &LayerNorm::axis, "The axis or axes of the mean and the variance.")
      .Optional("eps", &LayerNorm::eps, "What keeps the divisor above 0.", kNonNegative);

  ops.Add<Dropout>("nn.dropout",
                   "Zeroes elements at random, and multiplies the others by `1 / (1 - p)`.\n\n"
                   "Those that stay are where `bernoulli(1 - p)` would give true for this draw.")
      .Required("x", &Dropout::x, "The values.")
      .Optional("p", &Dropout::p, "The probability of a zero.", kProbability)
      .With(FromGeneratorAndShard)
      .WithInPlaceForm();
}

}  // namespace ndforge
