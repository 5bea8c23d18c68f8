// Truth, bits, and choices between operands.

#include <limits>
#include <optional>

#include "ops/math/elementwise.h"
#include "ops/native_ops.h"

namespace ndforge {
namespace {

using namespace scalar;

template <class F>
void OnTruth(Operands operands, Output& out) {
  RequireDType(CommonDType(operands), kRealTypes, "the input");
  Apply(F(), DType::kBool, operands, out);
}

void LogicalNot(Operands operands, Output& out) {
  OnTruth<XorFn>({*operands.begin(), Scalar(true)}, out);
}

void Invert(Operands operands, Output& out) {
  CommonDType(operands) == DType::kBool ? LogicalNot(operands, out)
                                        : OnCommonType<InvertFn>(operands, out);
}

// A tie shares the gradient equally.
template <bool kGreatest>
void ChoiceGradient(Tape& tape, Term x1, Term x2) {
  const auto backward = [](Grad g, InputGrad d1, InputGrad d2, Term a, Term b) {
    const Array share = nd::Where(nd::Equal(a, b), g * 0.5, g);
    if (d1) d1.Set(nd::Where(kGreatest ? nd::Less(a, b) : nd::Less(b, a), 0.0, share));
    if (d2) d2.Set(nd::Where(kGreatest ? nd::Less(b, a) : nd::Less(a, b), 0.0, share));
  };
  tape.SetBackward(Inputs(x1, x2), backward, x1, x2);
}

struct WhereOp : BinaryCall {
  ArrayOrScalar condition;

  void Run(Output& out) const override {
    const DType dtype = CommonDType({x1, x2});
    const auto choose = [&](Term chooser) { Apply(WhereFn(), dtype, {chooser, x1, x2}, out); };
    if (condition.array == nullptr) return choose(Scalar(!condition.scalar.Equals(0)));
    // The formula reads the condition in the others' dtype, which must keep it nonzero.
    const DType own = condition.array->dtype();
    if (own == DType::kBool || (own == dtype && kRealTypes.Has(own))) return choose(condition);
    choose(nd::NotEqual(condition, 0));
  }

  void Differentiate(Tape& tape) const override {
    const auto backward = [](Grad g, InputGrad d1, InputGrad d2, Term chooser) {
      if (d1) d1.Set(nd::Where(chooser, g, 0.0));
      if (d2) d2.Set(nd::Where(chooser, 0.0, g));
    };
    tape.SetBackward(Inputs(x1, x2), backward, condition);
  }
};

struct ClipOp : Call {
  const Array* x = nullptr;
  std::optional<ArrayOrScalar> min;
  std::optional<ArrayOrScalar> max;

  // An integer bound past the far end of x's dtype clips nothing.
  bool Binds(const std::optional<ArrayOrScalar>& bound, double far_side) const {
    if (!bound || bound->array != nullptr) return bound.has_value();
    const bool stays_integer = kIntegerTypes.Has(CommonDType({*x, *bound}));
    return !stays_integer || bound->scalar.Fits(x->dtype()) ||
           bound->scalar.ToDouble() * far_side < 0 || x->dtype() == DType::kBool;
  }

  void Run(Output& out) const override {
    RequireDType(x->dtype(), kRealTypes, "x");
    const ArrayOrScalar least = min.value_or(ArrayOrScalar());
    const ArrayOrScalar greatest = max.value_or(ArrayOrScalar());
    if (Binds(min, -1) && Binds(max, 1)) return OnCommonType<ClipFn>({*x, least, greatest}, out);
    if (Binds(min, -1)) return OnCommonType<MaximumFn>({*x, least}, out);
    if (Binds(max, 1)) return OnCommonType<MinimumFn>({*x, greatest}, out);
    CopyThrough(*x, out);
  }

  void Differentiate(Tape& tape) const override {
    constexpr double kNoBound = std::numeric_limits<double>::infinity();
    const ArrayOrScalar least = min.value_or(-kNoBound);
    const ArrayOrScalar greatest = max.value_or(kNoBound);
    // On a bound, it goes to x. A NaN is not between them.
    const auto backward = [](Grad g, InputGrad dx, InputGrad d_min, InputGrad d_max, Value value,
                             Term low, Term high) {
      if (dx)
        dx.Set(nd::Where(nd::LessEqual(low, value), nd::Where(nd::LessEqual(value, high), g, 0.0),
                         0.0));
      if (d_min)
        d_min.Set(nd::Where(nd::Less(value, low), nd::Where(nd::Less(high, low), 0.0, g), 0.0));
      if (d_max) d_max.Set(nd::Where(nd::Less(high, nd::Maximum(value, low)), g, 0.0));
    };
    tape.SetBackward(Inputs(*x, least, greatest), backward, *x, least, greatest);
  }
};

}  // namespace

Array nd::Where(Term condition, Term x1, Term x2, const Array* out) {
  WhereOp call;
  call.condition = condition;
  call.x1 = x1;
  call.x2 = x2;
  return Dispatch(call, out);
}

Array nd::Clip(const Array& x, const OptionalOperand& min, const OptionalOperand& max,
               const Array* out) {
  ClipOp call;
  call.x = &x;
  call.min = min;
  call.max = max;
  return Dispatch(call, out);
}

void RegisterLogicOps(OpRegistry& ops) {
  nd::LogicalAnd =
      AddBinary(ops, "math.logical_and", OnTruth<AndFn>, "Whether both are nonzero.", kNoGradient);
  nd::LogicalOr =
      AddBinary(ops, "math.logical_or", OnTruth<OrFn>, "Whether either is nonzero.", kNoGradient);
  nd::LogicalXor = AddBinary(ops, "math.logical_xor", OnTruth<XorFn>,
                             "Whether exactly one is nonzero.", kNoGradient);
  nd::LogicalNot =
      AddUnary(ops, "math.logical_not", LogicalNot, "Whether each element is zero.", kNoGradient);

  AddBinary(ops, "math.bitwise_and", OnCommonType<AndFn>, "`x1 & x2`.", kNoGradient);
  AddBinary(ops, "math.bitwise_or", OnCommonType<OrFn>, "`x1 | x2`.", kNoGradient);
  AddBinary(ops, "math.bitwise_xor", OnCommonType<XorFn>, "`x1 ^ x2`.", kNoGradient);
  AddUnary(ops, "math.bitwise_invert", Invert, "`~x`.", kNoGradient);
  AddBinary(ops, "math.bitwise_left_shift", OnCommonType<ShiftFn<true>>,
            "`x1 << x2`. A count past the width gives 0.", kNoGradient);
  AddBinary(ops, "math.bitwise_right_shift", OnCommonType<ShiftFn<false>>,
            "`x1 >> x2`, which keeps the sign. A count past the width gives 0 or -1.", kNoGradient);

  nd::Maximum = AddBinary(ops, "math.maximum", OnCommonType<MaximumFn>,
                          "The greater of each pair, or NaN if either is.", ChoiceGradient<true>);
  nd::Minimum = AddBinary(ops, "math.minimum", OnCommonType<MinimumFn>,
                          "The lesser of each pair, or NaN if either is.", ChoiceGradient<false>);

  ops.Add<ClipOp>("math.clip", "`minimum(maximum(x, min), max)`.")
      .Required("x", &ClipOp::x, "The values.")
      .Optional("min", &ClipOp::min, "The lower bound, if any.")
      .Optional("max", &ClipOp::max, "The upper bound, if any.")
      .WithInPlaceForm();

  ops.Add<WhereOp>("math.where", "`x1` where the condition is nonzero, and `x2` elsewhere.")
      .Required("condition", &WhereOp::condition, "It broadcasts with the others.")
      .With(TwoOperands);
}

}  // namespace ndforge
