// Comparisons, exact and within a tolerance.

#include <cmath>

#include "launch/copy.h"
#include "ops/math/elementwise.h"
#include "ops/native_ops.h"

namespace ndforge {
namespace {

using namespace scalar;

const Scalar kZero(int64_t{0});

bool IsIntegerArray(const ArrayOrScalar& x) {
  return x.array != nullptr && kIntegerTypes.Has(x.array->dtype());
}

// Integers compare exactly, even where no dtype holds both.
template <class F>
void Compare(const ArrayOrScalar& a, const ArrayOrScalar& b, Output& out) {
  const DType dtype = CommonDType({a, b});
  if (IsIntegerArray(a) && IsIntegerArray(b) && dtype == DType::kFloat64) {
    const bool a_is_signed = kSignedTypes.Has(a.array->dtype());
    const Array order = Computed([&](Output& result) {
      Apply(OrderAcrossSignsFn(), DType::kInt64, {a_is_signed ? a : b, a_is_signed ? b : a},
            result);
    });
    return a_is_signed ? Compare<F>(order, kZero, out) : Compare<F>(kZero, order, out);
  }
  // A number that the array's dtype cannot hold is beyond all of its elements.
  const auto is_beyond = [&](const ArrayOrScalar& x) {
    return x.array == nullptr && !x.scalar.Fits(dtype);
  };
  const auto clamped = [&](const ArrayOrScalar& x) {
    return is_beyond(x) ? ArrayOrScalar(Scalar(std::copysign(INFINITY, x.scalar.ToDouble()))) : x;
  };
  if (kIntegerTypes.Has(dtype) && (is_beyond(a) || is_beyond(b))) {
    return Apply(F(), {DType::kFloat32, DType::kBool}, {clamped(a), clamped(b)}, out);
  }
  // float32, which a float brings to an integer array, would round its elements.
  const bool rounds = dtype == DType::kFloat32 && (a.array == nullptr || b.array == nullptr) &&
                      (IsIntegerArray(a) || IsIntegerArray(b));
  Apply(F(), {rounds ? DType::kFloat64 : dtype, DType::kBool}, {a, b}, out);
}

template <class F, bool kSwapped = false>
void Comparison(Operands operands, Output& out) {
  Compare<F>(operands.begin()[kSwapped ? 1 : 0], operands.begin()[kSwapped ? 0 : 1], out);
}

template <class F>
void Classify(Operands operands, Output& out) {
  Apply(F(), {CommonInexactDType(operands), DType::kBool}, operands, out);
}

struct IsClose : BinaryCall {
  double rtol = 1e-5;
  double atol = 1e-8;
  bool equal_nan = false;

  void Run(Output& out) const override {
    const DType common = CommonDType({x1, x2});
    const DType dtype = kInexactTypes.Has(common) ? common : DType::kFloat64;
    Apply(IsCloseFn{{}, rtol, atol, equal_nan}, {dtype, DType::kBool}, {x1, x2}, out);
  }
  void Differentiate(Tape& /*tape*/) const override {}
};

struct AllCloseOp : IsClose {
  void Run(Output& out) const override {
    out.Set(nd::All(Computed([&](Output& each) { IsClose::Run(each); }), {}, false, out.given()));
  }
};

struct ArrayEqual : Call {
  const Array* x1 = nullptr;
  const Array* x2 = nullptr;
  bool equal_nan = false;

  void Run(Output& out) const override {
    RequireSameDevice(*x2, "x2", *x1, "x1");
    if (x1->shape() != x2->shape()) {
      const Array& result = out.PrepareOrCast({}, DType::kBool, x1->device());
      return Fill(result, Scalar(false).As(result.dtype()));
    }
    const auto compare = [&](Output& each) {
      const bool can_be_nan = kInexactTypes.Has(x1->dtype()) && kInexactTypes.Has(x2->dtype());
      if (!equal_nan || !can_be_nan) return Compare<EqualFn>(*x1, *x2, each);
      Apply(IsCloseFn{{}, 0, 0, true}, {CommonDType({*x1, *x2}), DType::kBool}, {*x1, *x2}, each);
    };
    out.Set(nd::All(Computed(compare), {}, false, out.given()));
  }
  void Differentiate(Tape& /*tape*/) const override {}
};

constexpr const char* kEqualNanDoc = "Whether NaN matches NaN.";

template <class T>
void Tolerances(OpBuilder<T>& op) {
  op.With(TwoOperands)
      .Optional("rtol", &T::rtol, "The tolerance relative to `x2`.", kNonNegative)
      .Optional("atol", &T::atol, "The absolute tolerance.", kNonNegative)
      .Optional("equal_nan", &T::equal_nan, kEqualNanDoc);
}

}  // namespace

Array nd::AllClose(Term x1, Term x2, double rtol, double atol, bool equal_nan) {
  AllCloseOp call;
  call.x1 = x1;
  call.x2 = x2;
  call.rtol = rtol;
  call.atol = atol;
  call.equal_nan = equal_nan;
  return Dispatch(call);
}

void RegisterComparisonOps(OpRegistry& ops) {
  constexpr InPlaceForm kNo = InPlaceForm::kNo;
  nd::Equal = AddBinary(ops, "math.equal", Comparison<EqualFn>, "`x1 == x2`.", kNoGradient, kNo);
  nd::NotEqual =
      AddBinary(ops, "math.not_equal", Comparison<NotEqualFn>, "`x1 != x2`.", kNoGradient, kNo);
  nd::Less = AddBinary(ops, "math.less", Comparison<LessFn>, "`x1 < x2`.", kNoGradient, kNo);
  nd::LessEqual =
      AddBinary(ops, "math.less_equal", Comparison<LessEqualFn>, "`x1 <= x2`.", kNoGradient, kNo);
  nd::Greater =
      AddBinary(ops, "math.greater", Comparison<LessFn, true>, "`x1 > x2`.", kNoGradient, kNo);
  nd::GreaterEqual = AddBinary(ops, "math.greater_equal", Comparison<LessEqualFn, true>,
                               "`x1 >= x2`.", kNoGradient, kNo);
  nd::IsNan = AddUnary(ops, "math.isnan", Classify<IsNaNFn>, "Whether each element is NaN.",
                       kNoGradient, kNo);
  AddUnary(ops, "math.isinf", Classify<IsInfFn>, "Whether each element is infinite.", kNoGradient,
           kNo);
  nd::IsFinite = AddUnary(ops, "math.isfinite", Classify<IsFiniteFn>,
                          "Whether each element is neither infinite nor NaN.", kNoGradient, kNo);

  ops.Add<IsClose>("math.isclose",
                   "Whether `abs(x1 - x2) <= atol + rtol * abs(x2)`, for each pair.")
      .With(Tolerances);

  ops.Add<AllCloseOp>("math.allclose", "Whether `isclose` holds everywhere, as a 0-d array.")
      .With(Tolerances);

  ops.Add<ArrayEqual>("math.array_equal",
                      "Whether the shapes and all elements are equal, as a 0-d array.")
      .Required("x1", &ArrayEqual::x1, "One array.")
      .Required("x2", &ArrayEqual::x2, "The other.")
      .Optional("equal_nan", &ArrayEqual::equal_nan, kEqualNanDoc);
}

}  // namespace ndforge
