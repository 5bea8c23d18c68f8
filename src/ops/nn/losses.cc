// What training minimizes.

#include "launch/indices.h"
#include "ops/array/index_key.h"
#include "ops/math/elementwise.h"
#include "ops/math/reduction.h"
#include "ops/math/totals.h"
#include "ops/native_ops.h"

namespace ndforge {
namespace {

using Total = nd::LossReduction;

struct Loss : Call {
  Total reduction = Total::kMean;

 protected:
  void Deliver(const Array& losses, Term count, DType dtype, Output& out) const {
    if (reduction != Total::kNone) {
      return DeliverTotal(SumsOf(losses, AllAxes(losses.ndim())), count, dtype, out);
    }
    Copy(out.PrepareOrCast(losses.shape(), dtype, losses.device()), losses);
  }

  void DeliverTotal(const ScaledTotals& total, Term count, DType dtype, Output& out) const {
    const Array& sum = total.totals;
    const Array& result = out.PrepareOrCast({}, dtype, sum.device());
    total.Divide(reduction == Total::kSum ? ArrayOrScalar(1.0) : count,
                 result.View(sum.shape(), sum.strides()));
  }
};

struct MeanSquaredError : Loss {
  static constexpr OpOutput kError{1};

  const Array* x = nullptr;
  const Array* target = nullptr;

  void Run(Output& out) const override {
    RequireSameShape(*target, "target", *x, "x");
    RequireSameDevice(*target, "target", *x, "x");
    const DType dtype = CommonInexactDType({*x, *target});
    RequireDType(dtype, kFloatTypes, "the input");
    const Array error =
        nd::AsType(*x, ComputeType(dtype)) - nd::AsType(*target, ComputeType(dtype));
    out.Save(kError, error);
    if (reduction == Total::kNone) return Deliver(error * error, 1.0, dtype, out);
    DeliverTotal(SquaresOf(error, AllAxes(x->ndim())), Scalar(x->size()), dtype, out);
  }

  void Differentiate(Tape& tape) const override {
    const double scale = reduction == Total::kMean ? 2.0 / static_cast<double>(x->size()) : 2.0;
    const auto backward = [scale](Grad g, Grad of_error, InputGrad dx, InputGrad d_target,
                                  Value error) {
      Array grad = of_error;
      if (!g.is_none()) {
        grad = Masked(AtLeastFloat32(g) * scale, error);
        if (!of_error.is_none()) grad = grad + of_error;
      }
      if (dx) dx.Set(grad);
      if (d_target) d_target.Set(-grad);
    };
    tape.SetBackward<2>(Inputs(*x, *target), backward, kError);
  }
};

// Each line's element at its label.
struct AtLabels {
  AtLabels(const Array& lines, const Array& labels)
      : x(lines),
        strides(lines.strides().data(), labels.ndim()),
        picks{.indices = labels,
              .size = lines.shape()[labels.ndim()],
              .stride = lines.strides()[labels.ndim()]} {}

  Selection Selected() const { return {x, picks.indices.shape(), strides, 0, picks, 0}; }

  const Array& x;
  Dims strides;
  Picks picks;
};

struct CrossEntropyOp : Loss {
  static constexpr OpOutput kLogProbabilities{1};
  static constexpr OpOutput kClasses{2};
  static constexpr OpOutput kCounted{3};  // 1 for each label that is not ignored.
  static constexpr OpOutput kCount{4};

  const Array* logits = nullptr;
  const Array* labels = nullptr;
  std::optional<int64_t> ignore_index;

  void Run(Output& out) const override {
    RequireDType(logits->dtype(), kFloatTypes, "logits");
    RequireDType(labels->dtype(), kIntegerTypes, "labels");
    const int last = logits->ndim() - 1;
    if (last < 0 || labels->shape() != Dims(logits->shape().data(), last)) {
      Refuse(
          "labels must have the shape of logits without its last axis, the classes, but logits has "
          "shape {} and labels has shape {}",
          logits->shape(), labels->shape());
    }
    const DType wide = ComputeType(logits->dtype());
    const Device device = logits->device();
    Array classes = *labels;
    Array counted;
    if (ignore_index) {
      classes = CopyOf(*labels, DType::kInt64, device);
      counted = nd::NotEqual(classes, *ignore_index);
      classes = nd::Where(counted, classes, Scalar(false));
      counted = nd::AsType(counted, wide);
    }
    classes = WithContext("labels", [&] {
      return CheckedIndices(classes, last, logits->shape()[last], device, Negatives::kRefused);
    });

    const Array log_probabilities = nd::LogSoftmax(AtLeastFloat32(*logits), {-1});
    Array losses(labels->shape(), wide, device);
    Gather(losses, AtLabels(log_probabilities, classes).Selected());
    losses = 0.0 - losses;
    out.Save(kLogProbabilities, log_probabilities);
    if (out.is_saving()) out.Save(kClasses, CopyOf(classes));
    if (!ignore_index) return Deliver(losses, Scalar(labels->size()), logits->dtype(), out);
    const Array count = Reshaped(SumOver(counted, AllAxes(last)), {});
    out.Save(kCounted, counted);
    out.Save(kCount, count);
    Deliver(nd::Where(counted, losses, 0.0), count, logits->dtype(), out);
  }

  void Differentiate(Tape& tape) const override {
    const auto backward = [averages = reduction == Total::kMean, num_labels = labels->size()](
                              Grad g, Grad of_log_probabilities, InputGrad d_logits,
                              Value log_probabilities, Value classes, Value counted, Value count) {
      if (!g.is_none()) {
        Array weights = AtLeastFloat32(g);
        if (averages) weights = weights / (count.is_none() ? ArrayOrScalar(num_labels) : count);
        if (!counted.is_none()) weights = nd::Where(counted, weights, 0.0);
        d_logits.Set(Gradient(weights, log_probabilities, classes));
      }
      if (of_log_probabilities.is_none()) return;
      d_logits.Set(LogSoftmaxGradient(of_log_probabilities, log_probabilities,
                                      AxisSet().set(classes.ndim())));
    };
    tape.SetBackward<2>(Inputs(*logits), backward, kLogProbabilities, kClasses, kCounted, kCount);
  }

 private:
  // weight * (softmax - one_hot), for each line.
  static Array Gradient(const Array& weights, const Array& log_probabilities,
                        const Array& classes) {
    const Array of_lines = InsertAxis(weights, weights.ndim());
    const Array probabilities = Probabilities(log_probabilities);
    const auto fused = [&] {
      Array result = Masked(of_lines, probabilities);
      ScatterAdd(AtLabels(result, classes).Selected(), -weights);
      return result;
    };
    return Fused(fused, [&] {
      const Array one_hot =
          nd::Zeros(probabilities.shape(), probabilities.dtype(), probabilities.device());
      Scatter(AtLabels(one_hot, classes).Selected(), Scalar(true).As(one_hot.dtype()));
      return Masked(of_lines, probabilities - one_hot);
    });
  }
};

template <class T>
void WithReduction(OpBuilder<T>& op) {
  op.Choice("reduction", &T::reduction, {"mean", "sum", "none"}, "What to do with the losses.");
}

}  // namespace

Array nd::CrossEntropy(const Array& logits, const Array& labels, LossReduction reduction) {
  CrossEntropyOp call;
  call.logits = &logits;
  call.labels = &labels;
  call.reduction = reduction;
  return Dispatch(call);
}

void RegisterLossOps(OpRegistry& ops) {
  ops.Add<MeanSquaredError>("nn.mse_loss", "The squared error, `(x - target) ** 2`.")
      .Required("x", &MeanSquaredError::x, "The predictions.")
      .Required("target", &MeanSquaredError::target, "What they should be, in the same shape.")
      .With(WithReduction);

  ops.Add<CrossEntropyOp>("nn.cross_entropy", "`-log_softmax(logits)` at each label.")
      .Required("logits", &CrossEntropyOp::logits, "Scores, with the classes along the last axis.")
      .Required("labels", &CrossEntropyOp::labels, "The right classes, as integers from 0.")
      .With(WithReduction)
      .Optional("ignore_index", &CrossEntropyOp::ignore_index,
                "A label whose loss is 0, and which the mean leaves out.");
}

}  // namespace ndforge
