// Truth, bits, and choices between operands.

#include <limits>
#include <optional>

#include "ops/math/elementwise.h"
#include "ops/native_ops.h"

namespace ndforge {
namespace {

using namespace scalar;

const Scalar kZero(int64_t{0});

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
void ChoiceGradient(Tape& tape, const ArrayOrScalar& x1, const ArrayOrScalar& x2) {
  const auto gradient = [](Grad g, const Term& own, const Term& other) {
    const Array loses = kGreatest ? IsLess(own, other) : IsLess(other, own);
    return Where(loses, 0.0, Where(IsEqual(own, other), g * 0.5, g));
  };
  tape.Pull(x1, gradient, x1, x2);
  tape.Pull(x2, gradient, x2, x1);
}

struct WhereOp : BinaryCall {
  ArrayOrScalar condition;

  void Run(Output& out) const override { Where(condition, x1, x2, out); }

  void Differentiate(Tape& tape) const override { WhereGradient(tape, condition, x1, x2); }
};

struct Clip : Call {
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
    const ArrayOrScalar least = min.value_or(Term(-kNoBound));
    const ArrayOrScalar greatest = max.value_or(Term(kNoBound));
    // On a bound, it goes to x. A NaN is not between them.
    const auto of_x = [](Grad g, const Term& value, const Term& low, const Term& high) {
      const auto is_at_most = [](const Term& a, const Term& b) {
        return Evaluate(Elementwise(LessEqualFn()), {a, b}, true);
      };
      return Where(is_at_most(low, value), Where(is_at_most(value, high), g, 0.0), 0.0);
    };
    const auto of_min = [](Grad g, const Term& value, const Term& low, const Term& high) {
      return Where(IsLess(value, low), Where(IsLess(high, low), 0.0, g), 0.0);
    };
    const auto of_max = [](Grad g, const Term& value, const Term& low, const Term& high) {
      return Where(IsLess(high, Evaluate<MaximumFn>(value, low)), g, 0.0);
    };
    tape.Pull(*x, of_x, *x, least, greatest);
    tape.Pull(least, of_min, *x, least, greatest);
    tape.Pull(greatest, of_max, *x, least, greatest);
  }
};

}  // namespace

void Where(const ArrayOrScalar& condition, const ArrayOrScalar& x1, const ArrayOrScalar& x2,
           Output& out) {
  if (const DType dtype = CommonDType({condition}); dtype != DType::kBool) {
    if (condition.array == nullptr) return Where(Scalar(!condition.scalar.Equals(0)), x1, x2, out);
    const Array is_nonzero = Computed([&](Output& truth) {
      Apply(NotEqualFn(), {dtype, DType::kBool}, {condition, kZero}, truth);
    });
    return Where(is_nonzero, x1, x2, out);
  }
  Apply(WhereFn(), CommonDType({x1, x2}), {condition, x1, x2}, out);
}

void WhereGradient(Tape& tape, const ArrayOrScalar& condition, const ArrayOrScalar& x1,
                   const ArrayOrScalar& x2) {
  tape.Pull(x1, [](Grad g, const Term& chooser) { return Where(chooser, g, 0.0); }, condition);
  tape.Pull(x2, [](Grad g, const Term& chooser) { return Where(chooser, 0.0, g); }, condition);
}

void RegisterLogicOps(OpRegistry& ops) {
  AddBinary(ops, "math.logical_and", OnTruth<AndFn>, "Whether both are nonzero.", kNoGradient);
  AddBinary(ops, "math.logical_or", OnTruth<OrFn>, "Whether either is nonzero.", kNoGradient);
  AddBinary(ops, "math.logical_xor", OnTruth<XorFn>, "Whether exactly one is nonzero.",
            kNoGradient);
  AddUnary(ops, "math.logical_not", LogicalNot, "Whether each element is zero.", kNoGradient);

  AddBinary(ops, "math.bitwise_and", OnCommonType<AndFn>, "`x1 & x2`.", kNoGradient);
  AddBinary(ops, "math.bitwise_or", OnCommonType<OrFn>, "`x1 | x2`.", kNoGradient);
  AddBinary(ops, "math.bitwise_xor", OnCommonType<XorFn>, "`x1 ^ x2`.", kNoGradient);
  AddUnary(ops, "math.bitwise_invert", Invert, "`~x`.", kNoGradient);
  AddBinary(ops, "math.bitwise_left_shift", OnCommonType<ShiftFn<true>>,
            "`x1 << x2`. A count past the width gives 0.", kNoGradient);
  AddBinary(ops, "math.bitwise_right_shift", OnCommonType<ShiftFn<false>>,
            "`x1 >> x2`, which keeps the sign. A count past the width gives 0 or -1.", kNoGradient);

  AddBinary(ops, "math.maximum", OnCommonType<MaximumFn>,
            "The greater of each pair, or NaN if either is.", ChoiceGradient<true>);
  AddBinary(ops, "math.minimum", OnCommonType<MinimumFn>,
            "The lesser of each pair, or NaN if either is.", ChoiceGradient<false>);

  ops.Add<Clip>("math.clip", "`minimum(maximum(x, min), max)`.")
      .Required("x", &Clip::x, "The values.")
      .Optional("min", &Clip::min, "The lower bound, if any.")
      .Optional("max", &Clip::max, "The upper bound, if any.")
      .WithInPlaceForm();

  ops.Add<WhereOp>("math.where", "`x1` where the condition is nonzero, and `x2` elsewhere.")
      .Required("condition", &WhereOp::condition, "It broadcasts with the others.")
      .With(TwoOperands);
}

}  // namespace ndforge
