// Layers of a network, as functions of their weights.

#include "ops/math/elementwise.h"
#include "ops/math/totals.h"
#include "ops/native_ops.h"
#include "ops/random/random.h"

namespace ndforge {
namespace {

using namespace scalar;

struct LayerNormOp : Call {
  static constexpr OpOutput kNormal{1};  // The result before its gain and shift.
  static constexpr OpOutput kScale{2};   // The inverse of the deviation.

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
    // With next to no eps, the inverse of a deviation may be too large for float32.
    const Array widened = eps < 0x1p-200 ? nd::AsType(*x, DType::kFloat64) : AtLeastFloat32(*x);
    const Deviations deviations(widened, axes);
    const Array scale(deviations.mean.shape(), widened.dtype(), widened.device());
    deviations.squares.InverseRoot(static_cast<double>(CountOver(x->shape(), axes)), eps, scale);
    if (out.is_saving()) {
      const Array normal(x->shape(), DenseStridesLike(x->shape(), x->strides()), widened.dtype(),
                         x->device());
      deviations.Normalize(widened, scale, 1.0, -0.0, normal);
      out.Save(kNormal, normal);
      out.Save(kScale, scale);
    }
    deviations.Normalize(widened, scale, Or(weight, 1), Or(bias, -0.0), result);
  }

  void Differentiate(Tape& tape) const override {
    const auto backward = [along = axis](Grad g, Grad of_normal, Grad of_scale, InputGrad dx,
                                         InputGrad d_weight, InputGrad d_bias, Value normal,
                                         Value scale, Term gain) {
      const AxisSet axes = NormalizeAxes(along, normal.ndim());
      const auto through_normal = [&](Grad v) {
        dx.Set((v - MeanOver(v, axes) - normal * MeanOver(v * normal, axes)) * scale);
      };
      if (!g.is_none()) {
        if (dx) through_normal(AtLeastFloat32(g) * gain);
        if (d_weight) d_weight.Set(g * normal);
        if (d_bias) d_bias.Set(g);
      }
      if (dx && !of_normal.is_none()) through_normal(of_normal);
      if (dx && !of_scale.is_none()) {
        dx.Set(normal * (of_scale * scale * scale / -CountOver(normal.shape(), axes)));
      }
    };
    tape.SetBackward<3>(std::array{x, weight, bias}, backward, kNormal, kScale,
                        OnlyFor(*x, Or(weight, 1)));
  }

 private:
  static ArrayOrScalar Or(const Array* array, double otherwise) {
    return array != nullptr ? ArrayOrScalar(*array) : otherwise;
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

struct DropoutOp : Call {
  static constexpr OpOutput kStays{1};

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
    out.Save(kStays, stays);
    Sample(BernoulliSampler(1 - p, DType::kBool), stays, generator, shard ? &*shard : nullptr);
    Map(MultiplyFn(), ComputeType(x->dtype()), result, {*x, Scalar(Boost())});
    Map(WhereFn(), result.dtype(), result, {stays, result, Scalar(0.0)});
  }

  void Differentiate(Tape& tape) const override {
    tape.SetBackward(
        *x,
        [boost = Boost()](Grad grad, const Array& stays) {
          return nd::Where(stays, AtLeastFloat32(grad) * boost, 0.0);
        },
        kStays);
  }

 private:
  double Boost() const { return p < 1 ? 1 / (1 - p) : 0; }
};

}  // namespace

Array nd::LayerNorm(const Array& x, const Array* weight, const Array* bias, const Dims& axis,
                    double eps) {
  LayerNormOp call;
  call.x = &x;
  call.weight = weight;
  call.bias = bias;
  call.axis = axis;
  call.eps = eps;
  return Dispatch(call);
}

Array nd::Dropout(const Array& x, double p) {
  DropoutOp call;
  call.x = &x;
  call.p = p;
  return Dispatch(call);
}

void RegisterLayerOps(OpRegistry& ops) {
  ops.Add<LayerNormOp>("nn.layer_norm",
                       "`(x - mean) / sqrt(var + eps) * weight + bias`, in the dtype of `x`.")
      .Required("x", &LayerNormOp::x, "The values.")
      .Optional("weight", &LayerNormOp::weight, "The gain, which broadcasts to `x`. By default 1.")
      .Optional("bias", &LayerNormOp::bias, "The shift, which broadcasts to `x`. By default 0.")
      .Optional("axis", &LayerNormOp::axis, "The axis or axes of the mean and the variance.")
      .Optional("eps", &LayerNormOp::eps, "What keeps the divisor above 0.", kNonNegative);

  ops.Add<DropoutOp>("nn.dropout",
                     "Zeroes elements at random, and multiplies the others by `1 / (1 - p)`.\n\n"
                     "Those that stay are where `bernoulli(1 - p)` would give true for this draw.")
      .Required("x", &DropoutOp::x, "The values.")
      .Optional("p", &DropoutOp::p, "The probability of a zero.", kProbability)
      .With(FromGeneratorAndShard)
      .WithInPlaceForm();
}

}  // namespace ndforge
