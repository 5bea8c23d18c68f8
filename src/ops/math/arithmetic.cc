// Elementwise arithmetic on two operands.

#include "ops/math/elementwise.h"
#include "ops/native_ops.h"

namespace ndforge {
namespace {

int64_t SizeOf(const ArrayOrScalar& x) { return x.array != nullptr ? x.array->size() : 1; }

// The gradient of an operand that was broadcast is a sum, whose terms 16 bits may not hold.
Array WideIfSummed(Grad g, int64_t operand_size) {
  return g.size() > operand_size ? AtLeastFloat32(g) : g;
}

template <class Plain>
struct AddOp : BinaryCall {
  static constexpr bool kSubtracts = std::is_same_v<Plain, scalar::SubtractFn>;

  Scalar alpha{int64_t{1}};

  void Run(Output& out) const override {
    const DType dtype = CommonDType({x1, x2});
    if (alpha.Equals(1)) return Apply(Plain(), dtype, {x1, x2}, out);
    if (PromoteWithScalar(dtype, alpha.DefaultDType()) != dtype) {
      Fail(NDF_INVALID_TYPE, "alpha is {}, which is not a number of the operands' dtype, {}", alpha,
           dtype);
    }
    Apply(scalar::AddScaledFn{{}, kSubtracts}, dtype, {x1, x2, alpha}, out);
  }

  void Differentiate(Tape& tape) const override {
    const double factor = (kSubtracts ? -1 : 1) * alpha.ToDouble();
    tape.SetBackward(Inputs(x1, x2),
                     [factor, size = SizeOf(x2)](Grad g, InputGrad d1, InputGrad d2) {
                       if (d1) d1.Set(g);
                       if (d2) d2.Set(factor == 1 ? g : WideIfSummed(g, size) * factor);
                     });
  }
};

template <class Plain>
void DeclareAddOp(OpRegistry& ops, const char* name, const char* doc) {
  ops.Add<AddOp<Plain>>(name, doc)
      .With(TwoOperands)
      .Optional("alpha", &AddOp<Plain>::alpha, "A factor for `x2`.")
      .WithInPlaceForm();
}

template <bool kFloors, bool kGivesRemainder>
void DivideWhole(Operands operands, Output& out) {
  Apply(scalar::DivideWholeFn{{}, kFloors, kGivesRemainder}, CommonDType(operands), operands, out);
}

void FloorDivide(Operands operands, Output& out) {
  const DType dtype = CommonDType(operands);
  const ArrayOrScalar& divisor = operands.begin()[1];
  const double constant = divisor.array == nullptr ? divisor.scalar.ToDouble() : 0;
  if (!kSignedTypes.Has(dtype) || constant < 2 || constant >= 0x1p53 ||
      !divisor.scalar.Fits(dtype)) {
    return DivideWhole<true, false>(operands, out);
  }
  Apply(scalar::FloorDivideByConstantFn::For(static_cast<uint64_t>(constant), 8 * ItemSize(dtype)),
        dtype, {*operands.begin()}, out);
}

void Power(Operands operands, Output& out) {
  const DType dtype = CommonDType(operands);
  RequireDType(dtype, kRealNumberTypes, "the input");
  const ArrayOrScalar& base = operands.begin()[0];
  const ArrayOrScalar& exponent = operands.begin()[1];
  if (exponent.array == nullptr && exponent.scalar.Equals(2)) {
    return Apply(scalar::MultiplyFn(), dtype, {base, base}, out);
  }
  if (kIntegerTypes.Has(dtype)) return Apply(scalar::IntegerPowerFn(), dtype, operands, out);
  // As in NumPy, though the two differ at -0 and -inf.
  if (exponent.array == nullptr && exponent.scalar.Equals(0.5))
    return Apply(scalar::SqrtFn(), dtype, {base}, out);
  Apply(scalar::PowFn(), dtype, operands, out);
}

void DivideGradient(Tape& tape, Term x1, Term x2) {
  const auto of_divisor = InWideFloats([](Grad g, Value a, Value b) { return -g * (a / b / b); });
  const auto backward = [of_divisor, size = SizeOf(x1)](Grad g, InputGrad d1, InputGrad d2, Term a,
                                                        Term b) {
    if (d1) d1.Set(WideIfSummed(g, size) / b);
    if (d2) d2.Set(of_divisor(g, a, b));
  };
  tape.SetBackward(Inputs(x1, x2), backward, OnlyFor(x2, x1), x2);
}

void FloorDivideGradient(Tape& tape, Term x1, Term x2) {
  tape.SetBackward(Inputs(x1, x2), [](Grad g, InputGrad d1, InputGrad d2) {
    const Array zero = ZeroGradient(g);
    d1.Set(zero);
    d2.Set(zero);
  });
}

template <bool kFloors>
void RemainderGradient(Tape& tape, Term x1, Term x2) {
  const auto backward = [](Grad g, InputGrad d1, InputGrad d2, Term a, Term b) {
    const auto of_divisor = InWideFloats([](Grad wide, Value dividend, Value divisor) {
      return -wide * Evaluate(scalar::DivideWholeFn{{}, kFloors, false}, {dividend, divisor});
    });
    if (d1) d1.Set(g);
    if (d2) d2.Set(of_divisor(g, a, b));
  };
  tape.SetBackward(Inputs(x1, x2), backward, OnlyFor(x2, x1), OnlyFor(x2, x2));
}

// Where a factor of 0 meets an infinity, the limit is 0.
void PowerBackward(Grad g, InputGrad d_base, InputGrad d_exponent, Value a, Value b) {
  if (d_base) {
    d_base.Set(
        Fused([&] { return nd::Where(b, g * b * nd::Pow(a, b - 1.0), 0.0); },
              [&] { return g * b * nd::Pow(nd::Where(b, a, nd::Where(a, a, 1.0)), b - 1.0); }));
  }
  if (!d_exponent) return;
  const Array logarithm = nd::Log(a);
  d_exponent.Set(g * nd::Pow(a, b) *
                 nd::Where(a, logarithm, nd::Where(nd::Less(b, 0.0), logarithm, 0.0)));
}

void PowerGradient(Tape& tape, Term x1, Term x2) {
  if (x2.array != nullptr || !x2.scalar.Equals(2)) return FromInputs<PowerBackward>(tape, x1, x2);
  tape.SetBackward(x1, InWideFloats([](Grad g, Value a) { return g * (a + a); }), x1);
}

void Atan2Backward(Grad g, InputGrad dy, InputGrad dx, Value y, Value x) {
  const Array radius = nd::Hypot(y, x);  // Its square may be out of range.
  if (dy) dy.Set(nd::Where(radius, g * (x / radius) / radius, 0.0));
  if (dx) dx.Set(-nd::Where(radius, g * (y / radius) / radius, 0.0));
}

}  // namespace

void MultiplyGradient(Tape& tape, Term x1, Term x2) {
  const auto backward = [size1 = SizeOf(x1), size2 = SizeOf(x2)](Grad g, InputGrad d1, InputGrad d2,
                                                                 Term a, Term b) {
    if (d1) d1.Set(WideIfSummed(g, size1) * b);
    if (d2) d2.Set(WideIfSummed(g, size2) * a);
  };
  tape.SetBackward(Inputs(x1, x2), backward, OnlyFor(x2, x1), OnlyFor(x1, x2));
}

Array nd::Add(Term x1, Term x2, const Array* out, const Scalar& alpha) {
  AddOp<scalar::AddFn> call;
  call.x1 = x1;
  call.x2 = x2;
  call.alpha = alpha;
  return Dispatch(call, out);
}

Array nd::Subtract(Term x1, Term x2, const Array* out) {
  AddOp<scalar::SubtractFn> call;
  call.x1 = x1;
  call.x2 = x2;
  return Dispatch(call, out);
}

void RegisterArithmeticOps(OpRegistry& ops) {
  DeclareAddOp<scalar::AddFn>(ops, "math.add", "`x1 + alpha * x2`.");
  DeclareAddOp<scalar::SubtractFn>(ops, "math.subtract", "`x1 - alpha * x2`.");
  nd::Multiply = AddBinary(ops, "math.multiply", OnCommonType<scalar::MultiplyFn>, "`x1 * x2`.",
                           MultiplyGradient);
  nd::Divide = AddBinary(ops, "math.divide", OnFloats<scalar::DivideFn>,
                         "`x1 / x2`. Integers give float32.", DivideGradient);
  AddBinary(ops, "math.floor_divide", FloorDivide,
            "`x1 / x2`, rounded down. An integer over 0 gives 0.", FloorDivideGradient);
  nd::Remainder =
      AddBinary(ops, "math.remainder", DivideWhole<true, true>,
                "What `floor_divide` leaves over. It has the sign of `x2`, as in Python.",
                RemainderGradient<true>);
  AddBinary(ops, "math.fmod", DivideWhole<false, true>,
            "What a division rounded toward zero leaves over. It has the sign of `x1`, as in C.",
            RemainderGradient<false>);
  nd::Pow =
      AddBinary(ops, "math.pow", Power,
                "`x1` to the power `x2`. A negative power of an integer is rounded toward zero.",
                PowerGradient);
  AddBinary(ops, "math.atan2", OnFloats<scalar::Atan2Fn>,
            "The angle, in radians, of the point with y `x1` and x `x2`.",
            FromInputs<Atan2Backward>);
}

}  // namespace ndforge
