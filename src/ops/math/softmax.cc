// Sums of exponentials, which are taken relative to each line's maximum so that none overflows.

#include "launch/copy.h"
#include "ops/math/elementwise.h"
#include "ops/math/reduction.h"
#include "ops/native_ops.h"

namespace ndforge {
namespace {

struct Exponentials {
  Exponentials(const Array& input, AxisSet axes)
      : x(kFloatTypes.Has(input.dtype()) ? input : CopyOf(input, DType::kFloat32, input.device())),
        dtype(ComputeType(x.dtype())),
        greatest(Reduce(ExtremeOf(dtype, true), x, axes)),
        sums(Reduce(Reduction::Of<scalar::ExpSum>(dtype), x, axes, &greatest)) {}

  Array x;
  DType dtype;
  Array greatest;
  Array sums;
};

// A line of -inf gives NaN, which must not spread from a line that is masked out later.
Array SoftmaxGradient(Grad g, Value y, AxisSet axes) {
  return Masked(g - SumOver(Masked(g, y), axes), y);
}

struct LogSumExpOp : ReductionCall {
  void Run(Output& out) const override {
    const Lines lines = LinesOf(kRealTypes);
    const Array result = lines.Prepare(InexactType(x->dtype()), out);
    const Exponentials terms(*x, lines.axes());
    Map(scalar::LogSumExpFn(), terms.dtype, result, {terms.greatest, terms.sums});
  }

  void Differentiate(Tape& tape) const override {
    const auto gradient = [](Grad g, AxisSet axes, Value v) {
      return Masked(g, nd::Softmax(v, AxisList(axes)));
    };
    SetBackward(tape, gradient, *x);
  }
};

template <class F>
struct Normalize : Call {
  const Array* x = nullptr;
  Dims axis = {-1};

  void Run(Output& out) const override {
    RequireDType(x->dtype(), kRealTypes, "x");
    const AxisSet axes = NormalizeAxes(axis, x->ndim());
    const Array& result = out.PrepareOrCast(x->shape(), InexactType(x->dtype()), x->device(), x);
    constexpr bool kTakesLog = std::is_same_v<F, scalar::LogSoftmaxFn>;
    if (SoftmaxInOneStep(*x, axes, kTakesLog, result)) return;
    const Exponentials terms(*x, axes);
    if constexpr (kTakesLog) {
      Map(scalar::LogFn(), terms.sums.dtype(), terms.sums, {terms.sums});
    }
    Map(F(), terms.dtype, result, {terms.x, terms.greatest, terms.sums});
  }

  void Differentiate(Tape& tape) const override {
    const auto gradient = [along = axis](Grad g, Value y) {
      const AxisSet axes = NormalizeAxes(along, y.ndim());
      return std::is_same_v<F, scalar::SoftmaxFn> ? SoftmaxGradient(g, y, axes)
                                                  : LogSoftmaxGradient(g, y, axes);
    };
    tape.SetBackward(*x, InWideFloats(gradient), kResult);
  }
};

template <class F>
void AddNormalization(OpRegistry& ops, const char* name, const char* doc) {
  ops.Add<Normalize<F>>(name, doc)
      .Required("x", &Normalize<F>::x, "The values.")
      .Optional("axis", &Normalize<F>::axis, "The axis or axes to normalize over.")
      .WithInPlaceForm();
}

template <class F>
Array Normalized(const Array& x, const Dims& axis) {
  Normalize<F> call;
  call.x = &x;
  call.axis = axis;
  return Dispatch(call);
}

}  // namespace

Array nd::Softmax(const Array& x, const Dims& axis) {
  return Normalized<scalar::SoftmaxFn>(x, axis);
}

Array nd::LogSoftmax(const Array& x, const Dims& axis) {
  return Normalized<scalar::LogSoftmaxFn>(x, axis);
}

Array nd::LogSumExp(const Array& x, const Axes& axis, bool keepdims) {
  return Dispatch(ReductionOf<LogSumExpOp>(x, axis, keepdims));
}

Array Probabilities(const Array& log_probabilities) {
  return WithGradient([&](Tape& tape) { tape.SetBackward(log_probabilities, &Masked, kResult); },
                      [&] { return nd::Exp(log_probabilities); });
}

Array LogSoftmaxGradient(Grad grad, Value result, AxisSet axes) {
  return grad - Masked(SumOver(grad, axes), Probabilities(result));
}

void RegisterSoftmaxOps(OpRegistry& ops) {
  ops.Add<LogSumExpOp>("math.logsumexp", "`log(sum(exp(x)))`, without overflow.").With(OverAxes);
  AddNormalization<scalar::SoftmaxFn>(ops, "math.softmax",
                                      "`exp(x) / sum(exp(x))`, without overflow.");
  AddNormalization<scalar::LogSoftmaxFn>(ops, "math.log_softmax", "`x - logsumexp(x)`.");
}

}  // namespace ndforge
