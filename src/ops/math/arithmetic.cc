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
void AddOrSubtract(const ArrayOrScalar& x1, const ArrayOrScalar& x2, const Scalar& alpha,
                   Output& out) {
  const DType dtype = CommonDType({x1, x2});
  if (alpha.Equals(1)) return Apply(Plain(), dtype, {x1, x2}, out);
  if (PromoteWithScalar(dtype, alpha.DefaultDType()) != dtype) {
    Fail(NDF_INVALID_TYPE, "alpha is {}, which is not a number of the operands' dtype, {}", alpha,
         dtype);
  }
  Apply(scalar::AddScaledFn{{}, std::is_same_v<Plain, scalar::SubtractFn>}, dtype, {x1, x2, alpha},
        out);
}

template <class Plain>
struct AddOp : BinaryCall {
  Scalar alpha{int64_t{1}};

  void Run(Output& out) const override { AddOrSubtract<Plain>(x1, x2, alpha, out); }

  void Differentiate(Tape& tape) const override {
    tape.PassTo(x1);
    const double factor = (std::is_same_v<Plain, scalar::AddFn> ? 1 : -1) * alpha.ToDouble();
    tape.Pull(x2, [factor, size = SizeOf(x2)](Grad g) {
      return factor == 1 ? g : WideIfSummed(g, size) * factor;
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

void DivideGradient(Tape& tape, const ArrayOrScalar& x1, const ArrayOrScalar& x2) {
  tape.Pull(
      x1, [size = SizeOf(x1)](Grad g, const Term& b) { return WideIfSummed(g, size) / b; }, x2);
  PullWide(tape, x2, [](Grad g, Value a, Value b) { return -g * (a / b / b); }, x1, x2);
}

void FloorDivideGradient(Tape& tape, const ArrayOrScalar& x1, const ArrayOrScalar& x2) {
  tape.Pull(x1, ZeroGradient);
  tape.Pull(x2, ZeroGradient);
}

template <bool kFloors>
void RemainderGradient(Tape& tape, const ArrayOrScalar& x1, const ArrayOrScalar& x2) {
  tape.PassTo(x1);
  const auto gradient = [](Grad g, Value a, Value b) {
    return -g * Evaluate(Elementwise(scalar::DivideWholeFn{{}, kFloors, false}), {a, b});
  };
  PullWide(tape, x2, gradient, x1, x2);
}

// Where a factor of 0 meets an infinity, the limit is 0.
void PowerGradient(Tape& tape, const ArrayOrScalar& x1, const ArrayOrScalar& x2) {
  if (x2.array == nullptr && x2.scalar.Equals(2)) {
    return PullWide(tape, x1, [](Grad g, Value a) { return g * (a + a); }, x1);
  }
  const auto of_base = [](Grad g, Value a, Value b) {
    return Fused([&] { return Where(b, g * b * Pow(a, b - 1.0), 0.0); },
                 [&] { return g * b * Pow(Where(b, a, Where(a, a, 1.0)), b - 1.0); });
  };
  const auto of_exponent = [](Grad g, Value a, Value b) {
    const Array logarithm = Log(a);
    return g * Pow(a, b) * Where(a, logarithm, Where(IsLess(b, 0.0), logarithm, 0.0));
  };
  PullWide(tape, x1, of_base, x1, x2);
  PullWide(tape, x2, of_exponent, x1, x2);
}

void Atan2Gradient(Tape& tape, const ArrayOrScalar& x1, const ArrayOrScalar& x2) {
  const auto of_first = [](Grad g, Value a, Value b) {
    const Array radius = Hypot(a, b);  // Its square may be out of range.
    return Where(radius, g * (b / radius) / radius, 0.0);
  };
  PullWide(tape, x1, of_first, x1, x2);
  PullWide(tape, x2, [=](Grad g, Value a, Value b) { return -of_first(g, b, a); }, x1, x2);
}

}  // namespace

void Add(const ArrayOrScalar& x1, const ArrayOrScalar& x2, const Scalar& alpha, Output& out) {
  AddOrSubtract<scalar::AddFn>(x1, x2, alpha, out);
}

void Multiply(const ArrayOrScalar& x1, const ArrayOrScalar& x2, Output& out) {
  OnCommonType<scalar::MultiplyFn>({x1, x2}, out);
}

void MultiplyGradient(Tape& tape, const ArrayOrScalar& x1, const ArrayOrScalar& x2) {
  const auto of = [](const ArrayOrScalar& x) {
    return [size = SizeOf(x)](Grad g, const Term& other) { return WideIfSummed(g, size) * other; };
  };
  tape.Pull(x1, of(x1), x2);
  tape.Pull(x2, of(x2), x1);
}

void RegisterArithmeticOps(OpRegistry& ops) {
  DeclareAddOp<scalar::AddFn>(ops, "math.add", "`x1 + alpha * x2`.");
  DeclareAddOp<scalar::SubtractFn>(ops, "math.subtract", "`x1 - alpha * x2`.");
  AddBinary(ops, "math.multiply", OnCommonType<scalar::MultiplyFn>, "`x1 * x2`.", MultiplyGradient);
  AddBinary(ops, "math.divide", OnFloats<scalar::DivideFn>, "`x1 / x2`. Integers give float32.",
            DivideGradient);
  AddBinary(ops, "math.floor_divide", FloorDivide,
            "`x1 / x2`, rounded down. An integer over 0 gives 0.", FloorDivideGradient);
  AddBinary(ops, "math.remainder", DivideWhole<true, true>,
            "What `floor_divide` leaves over. It has the sign of `x2`, as in Python.",
            RemainderGradient<true>);
  AddBinary(ops, "math.fmod", DivideWhole<false, true>,
            "What a division rounded toward zero leaves over. It has the sign of `x1`, as in C.",
            RemainderGradient<false>);
  AddBinary(ops, "math.pow", Power,
            "`x1` to the power `x2`. A negative power of an integer is rounded toward zero.",
            PowerGradient);
  AddBinary(ops, "math.atan2", OnFloats<scalar::Atan2Fn>,
            "The angle, in radians, of the point with y `x1` and x `x2`.", Atan2Gradient);
}

}  // namespace ndforge
