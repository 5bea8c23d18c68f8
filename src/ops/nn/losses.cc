// What training minimizes.

#include "launch/indices.h"
#include "ops/algebra.h"
#include "ops/array/index_key.h"
#include "ops/math/elementwise.h"
#include "ops/math/reduction.h"
#include "ops/math/totals.h"
#include "ops/native_ops.h"

namespace ndforge {
namespace {

using namespace scalar;

enum class Total : uint8_t { kMean, kSum, kNone };

struct Loss : Call {
  Total reduction = Total::kMean;

 protected:
  void Deliver(const Array& losses, const Term& count, DType dtype, Output& out) const {
    if (reduction != Total::kNone) {
      return DeliverTotal(SumsOf(losses, AllAxes(losses.ndim())), count, dtype, out);
    }
    Copy(out.PrepareOrCast(losses.shape(), dtype, losses.device()), losses);
  }

  void DeliverTotal(const ScaledTotals& total, const Term& count, DType dtype, Output& out) const {
    const Array& sum = total.totals;
    const Array& result = out.PrepareOrCast({}, dtype, sum.device());
    total.Divide(reduction == Total::kSum ? Term(1.0) : count,
                 result.View(sum.shape(), sum.strides()));
  }
};

struct MeanSquaredError : Loss {
  const Array* x = nullptr;
  const Array* target = nullptr;

  void Run(Output& out) const override {
    RequireSameShape(*target, "target", *x, "x");
    RequireSameDevice(*target, "target", *x, "x");
    const DType dtype = CommonInexactDType({*x, *target});
    RequireDType(dtype, kFloatTypes, "the input");
    const Array error = AsDType(*x, ComputeType(dtype)) - AsDType(*target, ComputeType(dtype));
    out.Keep(error);
    if (reduction == Total::kNone) return Deliver(error * error, 1.0, dtype, out);
    DeliverTotal(SquaresOf(error, AllAxes(x->ndim())), Scalar(x->size()), dtype, out);
  }

  void Differentiate(Tape& tape) const override {
    const double scale = reduction == Total::kMean ? 2.0 / static_cast<double>(x->size()) : 2.0;
    const auto times = [](double factor) {
      return [factor](Grad grad, const Array& error) {
        return Masked(AtLeastFloat32(grad) * factor, error);
      };
    };
    tape.Pull(*x, times(scale), Kept(0));
    tape.Pull(*target, times(-scale), Kept(0));
    tape.SwitchTo(Kept(0));
    tape.PassTo(*x);
    tape.Pull(*target, [](Grad grad) { return -grad; });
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

struct CrossEntropy : Loss {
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
    Array counted;  // 1 for each label that is not ignored.
    if (ignore_index) {
      classes = CopyOf(*labels, DType::kInt64, device);
      counted = Computed([&](Output& truth) {
        Apply(NotEqualFn(), {DType::kInt64, DType::kBool}, {classes, Scalar(*ignore_index)}, truth);
      });
      classes = Where(counted, classes, Scalar(false));
      counted = AsDType(counted, wide);
    }
    classes = WithContext("labels", [&] {
      return CheckedIndices(classes, last, logits->shape()[last], device, Negatives::kRefused);
    });

    const Array log_probabilities =
        Computed([&](Output& each) { LogSoftmax(AtLeastFloat32(*logits), {-1}, each); });
    Array losses(labels->shape(), wide, device);
    Gather(losses, AtLabels(log_probabilities, classes).Selected());
    losses = 0.0 - losses;
    out.Keep(log_probabilities);
    out.Keep(out.keeps() ? CopyOf(classes) : classes);
    if (!ignore_index) return Deliver(losses, Scalar(labels->size()), logits->dtype(), out);
    const Array count = Reshaped(SumOver(counted, AllAxes(last)), {});
    out.Keep(counted);
    out.Keep(count);
    Deliver(Where(counted, losses, 0.0), count, logits->dtype(), out);
  }

  void Differentiate(Tape& tape) const override {
    DifferentiateLoss(tape);
    tape.SwitchTo(Kept(0));
    const auto gradient = [](Grad grad, Value log_probabilities) {
      return LogSoftmaxGradient(grad, log_probabilities, NormalizeAxes({-1}, grad.ndim()));
    };
    tape.Pull(*logits, gradient, Kept(0));
  }

 private:
  void DifferentiateLoss(Tape& tape) const {
    const bool averages = reduction == Total::kMean;
    if (!ignore_index) {
      const double count = averages ? static_cast<double>(labels->size()) : 1;
      const auto all = [count](Grad grad, const Array& log_probabilities, const Array& classes) {
        return Gradient(AtLeastFloat32(grad) / count, log_probabilities, classes);
      };
      return tape.Pull(*logits, all, Kept(0), Kept(1));
    }
    const auto some = [averages](Grad grad, const Array& log_probabilities, const Array& classes,
                                 const Array& counted, const Array& count) {
      const Array each = averages ? AtLeastFloat32(grad) / count : AtLeastFloat32(grad);
      return Gradient(Where(counted, each, 0.0), log_probabilities, classes);
    };
    tape.Pull(*logits, some, Kept(0), Kept(1), Kept(2), Kept(3));
  }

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
          Zeros(probabilities.shape(), probabilities.dtype(), probabilities.device());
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

void RegisterLossOps(OpRegistry& ops) {
  ops.Add<MeanSquaredError>("nn.mse_loss", "The squared error, `(x - target) ** 2`.")
      .Required("x", &MeanSquaredError::x, "The predictions.")
      .Required("target", &MeanSquaredError::target, "What they should be, in the same shape.")
      .With(WithReduction);

  ops.Add<CrossEntropy>("nn.cross_entropy", "`-log_softmax(logits)` at each label.")
      .Required("logits", &CrossEntropy::logits, "Scores, with the classes along the last axis.")
      .Required("labels", &CrossEntropy::labels, "The right classes, as integers from 0.")
      .With(WithReduction)
      .Optional("ignore_index", &CrossEntropy::ignore_index,
                "A label whose loss is 0, and which the mean leaves out.");
}

}  // namespace ndforge
