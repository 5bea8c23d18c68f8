// Elementwise arithmetic on two operands.

#include "ops/elementwise.h"
#include "ops/native_ops.h"

namespace ndforge {
namespace {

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
struct Scaled : BinaryCall {
  Scalar alpha{int64_t{1}};

  void Run(Output& out) const override { AddOrSubtract<Plain>(x1, x2, alpha, out); }
};

template <class Plain>
void AddScaledOp(OpRegistry& ops, const char* name, const char* doc) {
  ops.Add<Scaled<Plain>>(name, doc)
      .With(TwoOperands)
      .Optional("alpha", &Scaled<Plain>::alpha, "A factor for `x2`.")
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

}  // namespace

void Add(const ArrayOrScalar& x1, const ArrayOrScalar& x2, const Scalar& alpha, Output& out) {
  AddOrSubtract<scalar::AddFn>(x1, x2, alpha, out);
}

void Multiply(const ArrayOrScalar& x1, const ArrayOrScalar& x2, Output& out) {
  OnCommonType<scalar::MultiplyFn>({x1, x2}, out);
}

void RegisterArithmeticOps(OpRegistry& ops) {
  AddScaledOp<scalar::AddFn>(ops, "math.add", "`x1 + alpha * x2`.");
  AddScaledOp<scalar::SubtractFn>(ops, "math.subtract", "`x1 - alpha * x2`.");
  AddBinary(ops, "math.multiply", OnCommonType<scalar::MultiplyFn>, "`x1 * x2`.");
  AddBinary(ops, "math.divide", OnFloats<scalar::DivideFn>, "`x1 / x2`. Integers give float32.");
  AddBinary(ops, "math.floor_divide", FloorDivide,
            "`x1 / x2`, rounded down. An integer over 0 gives 0.");
  AddBinary(ops, "math.remainder", DivideWhole<true, true>,
            "What `floor_divide` leaves over. It has the sign of `x2`, as in Python.");
  AddBinary(ops, "math.fmod", DivideWhole<false, true>,
            "What a division rounded toward zero leaves over. It has the sign of `x1`, as in C.");
  AddBinary(ops, "math.pow", Power,
            "`x1` to the power `x2`. A negative power of an integer is rounded toward zero.");
  AddBinary(ops, "math.atan2", OnFloats<scalar::Atan2Fn>,
            "The angle, in radians, of the point with y `x1` and x `x2`.");
}

}  // namespace ndforge
