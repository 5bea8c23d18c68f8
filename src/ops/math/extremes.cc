// Reductions that choose an element.

#include "core/views.h"
#include "launch/copy.h"
#include "ops/math/reduction.h"
#include "ops/native_ops.h"

namespace ndforge {
namespace {

template <bool kGreatest>
struct Extreme : ReductionCall {
  void Run(Output& out) const override {
    const Lines lines = LinesOf(kRealTypes);
    lines.RequireElements();
    lines.Deliver(Reduce(ExtremeOf(x->dtype(), kGreatest), *x, lines.axes()), x->dtype(), out);
  }

  void Differentiate(Tape& tape) const override {
    SetBackward(
        tape, [](Grad g, AxisSet axes, Value v) { return AmongExtremes(g, axes, v, kGreatest); },
        *x);
  }
};

// Any is the greatest truth value, and all the least.
template <bool kIsAny>
struct Truth : ReductionCall {
  void Run(Output& out) const override {
    const Lines lines = LinesOf(kRealTypes);
    const Array truth = nd::AsType(*x, DType::kBool);
    lines.Deliver(Reduce(ExtremeOf(DType::kBool, kIsAny), truth, lines.axes()), DType::kBool, out);
  }
  void Differentiate(Tape& /*tape*/) const override {}
};

template <bool kGreatest>
struct Position : Call {
  const Array* x = nullptr;
  std::optional<int64_t> axis;
  bool keepdims = false;

  void Run(Output& out) const override {
    RequireDType(x->dtype(), kRealTypes, "x");
    const Lines lines(*x, axis ? std::optional(Dims{*axis}) : std::nullopt, keepdims);
    lines.RequireElements();
    const Reduction extreme = ExtremeOf(x->dtype(), kGreatest);
    if (axis)
      return lines.Deliver(Locate(extreme, *x, NormalizeAxis(*axis, x->ndim())), DType::kInt64,
                           out);
    const Dims ones = Dims::Filled(x->ndim(), 1);
    lines.Deliver(Locate(extreme, Flattened(*x), 0).View(ones, ones), DType::kInt64, out);
  }
  void Differentiate(Tape& /*tape*/) const override {}
};

template <class T>
void AlongOneAxis(OpBuilder<T>& op) {
  op.Required("x", &T::x, "The values.")
      .Optional("axis", &T::axis,
                "The axis to search. By default the whole array, in row-major order.")
      .Optional("keepdims", &T::keepdims, kKeepdimsDoc);
}

}  // namespace

Reduction ExtremeOf(DType dtype, bool greatest) {
  const DType read_as = dtype == DType::kBool ? DType::kUInt8 : ComputeType(dtype);
  return greatest ? Reduction::Of<scalar::MaxReduction>(read_as)
                  : Reduction::Of<scalar::MinReduction>(read_as);
}

Array AmongExtremes(Grad grad, AxisSet axes, const Array& x, bool greatest) {
  const Array extreme = Reduce(ExtremeOf(x.dtype(), greatest), x, axes);
  const Array is_chosen = Evaluate(scalar::MatchesFn(), {x, extreme});
  return Masked(is_chosen, grad / SumOver(is_chosen, axes));
}

Array nd::Max(const Array& x, const Axes& axis, bool keepdims) {
  return Dispatch(ReductionOf<Extreme<true>>(x, axis, keepdims));
}

Array nd::Min(const Array& x, const Axes& axis, bool keepdims) {
  return Dispatch(ReductionOf<Extreme<false>>(x, axis, keepdims));
}

Array nd::All(const Array& x, const Axes& axis, bool keepdims, const Array* out) {
  return Dispatch(ReductionOf<Truth<false>>(x, axis, keepdims), out);
}

Array nd::Argmax(const Array& x, OptionalAxis axis, bool keepdims) {
  return Dispatch(ReductionOf<Position<true>>(x, axis, keepdims));
}

Array nd::Argmin(const Array& x, OptionalAxis axis, bool keepdims) {
  return Dispatch(ReductionOf<Position<false>>(x, axis, keepdims));
}

void RegisterExtremeOps(OpRegistry& ops) {
  ops.Add<Extreme<true>>("math.max", "The greatest element, or NaN if there is one.")
      .With(OverAxes);
  ops.Add<Extreme<false>>("math.min", "The least element, or NaN if there is one.").With(OverAxes);
  ops.Add<Truth<true>>("math.any", "Whether any element is nonzero.").With(OverAxes);
  ops.Add<Truth<false>>("math.all", "Whether every element is nonzero.").With(OverAxes);
  ops.Add<Position<true>>("math.argmax",
                          "The index of the first greatest element, or of the first NaN.")
      .With(AlongOneAxis);
  ops.Add<Position<false>>("math.argmin",
                           "The index of the first least element, or of the first NaN.")
      .With(AlongOneAxis);
}

}  // namespace ndforge
