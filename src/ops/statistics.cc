// Sums, products, and what is built from them. Floats accumulate in float64, and integers in 64
// bits.

#include <cmath>

#include "ops/elementwise.h"
#include "ops/native_ops.h"
#include "ops/reduction.h"
#include "runtime/copy.h"

namespace ndforge {
namespace {

using namespace scalar;

constexpr DType kWide = DType::kFloat64;

// The dtype of a sum or product.
DType TotalDType(DType x, std::optional<DType> wanted, DTypeSet accepted) {
  RequireDType(x, accepted | kBoolType, "x");
  if (wanted) {
    RequireDType(*wanted, kComplexTypes.Has(x) ? kComplexTypes : accepted, "the result");
    return *wanted;
  }
  if (kInexactTypes.Has(x)) return x;
  return kUnsignedTypes.Has(x) ? DType::kUInt64 : DType::kInt64;
}

template <class R>
Array TotalsOf(const Lines& lines, DType dtype) {
  if (kIntegerTypes.Has(dtype))
    return Reduce(Reduction::Of<R>(DType::kInt64), lines.x(), lines.axes());
  if (!kComplexTypes.Has(lines.x().dtype())) return lines.ReduceFloats<R>();
  // Only sums come here, so the parts go their own ways.
  Array totals;
  for (const int which : {0, 1}) {
    const Array part = lines.x().Part(which);
    const Array sums = Reduce(Reduction::Of<R>(part.dtype()), part, lines.axes());
    if (which == 0) totals = Array(sums.shape(), DType::kComplex128, sums.device());
    Copy(totals.Part(which), sums);
  }
  return totals;
}

struct WithDType : ReductionCall {
  std::optional<DType> dtype;
};

struct SumOp : WithDType {
  void Run(Output& out) const override { Sum(*x, axis, keepdims, dtype, out); }
};

struct Product : WithDType {
  void Run(Output& out) const override {
    const DType result = TotalDType(x->dtype(), dtype, kRealNumberTypes);
    const Lines lines(*x, axis, keepdims);
    lines.Deliver(TotalsOf<ProductReduction>(lines, result), result, out);
  }
};

struct Mean : ReductionCall {
  void Run(Output& out) const override {
    const Lines lines = LinesOf(kAllTypes);
    const Array result = lines.Prepare(InexactType(x->dtype()), out);
    const Array sums = TotalsOf<SumReduction>(lines, kWide);
    Map(DivideFn(), sums.dtype(), {&result}, {sums, Scalar(lines.length())});
  }
};

// In two passes, since one that sums squares loses every digit when the mean is large.
template <bool kTakesRoot>
struct Variance : ReductionCall {
  double correction = 0;

  void Run(Output& out) const override {
    const Lines lines = LinesOf(kRealTypes);
    const Array result = lines.Prepare(InexactType(x->dtype()), out);
    const Array means = lines.ReduceFloats<SumReduction>();
    Map(DivideFn(), kWide, {&means}, {means, Scalar(lines.length())});
    const Array squares = lines.ReduceFloats<SquaredDistanceSum>(&means);
    const Scalar freedom(std::max(static_cast<double>(lines.length()) - correction, 0.0));
    Map(DivideFn(), kWide, {kTakesRoot ? &squares : &result}, {squares, freedom});
    if (kTakesRoot) Map(SqrtFn(), kWide, {&result}, {squares});
  }
};

struct Norm : ReductionCall {
  double p = 2;

  void Run(Output& out) const override {
    const Lines lines = LinesOf(kRealTypes);
    if (std::isinf(p) && p < 0) lines.RequireElements();
    const Array result = lines.Prepare(InexactType(x->dtype()), out);
    if (p == 2) return Map(SqrtFn(), kWide, {&result}, {lines.ReduceFloats<SquaredDistanceSum>()});
    if (p == 1 || (p == INFINITY && lines.length() == 0))
      return Copy(result, lines.ReduceFloats<AbsSum>());

    const DType dtype = std::isinf(p) && kFloatTypes.Has(x->dtype()) ? x->dtype() : kWide;
    const Array terms = Computed([&](Output& sizes) { Apply(AbsFn(), dtype, {*x}, sizes); });
    if (std::isinf(p)) return Copy(result, Reduce(ExtremeOf(dtype, p > 0), terms, lines.axes()));
    const auto sum = [&] {
      return Reduce(Reduction::Of<SumReduction>(kWide), terms, lines.axes());
    };
    if (p == 0) {
      Map(NotEqualFn(), {kWide, DType::kBool}, {&terms}, {terms, Scalar(0.0)});
      return Copy(result, sum());
    }
    Map(PowFn(), kWide, {&terms}, {terms, Scalar(p)});
    Map(PowFn(), kWide, {&result}, {sum(), Scalar(1 / p)});
  }
};

template <class R>
struct Cumulative : Call {
  const Array* x = nullptr;
  std::optional<int64_t> axis;
  std::optional<DType> dtype;

  void Run(Output& out) const override {
    const DType result_dtype = TotalDType(x->dtype(), dtype, kRealNumberTypes);
    const Array input = axis ? *x : Flattened(*x);
    const int along = NormalizeAxis(axis.value_or(0), input.ndim());
    const Array& result = out.PrepareOrCast(input.shape(), result_dtype, x->device(), &input);
    const Array direct =
        result.dtype() == result_dtype ? result : Array(input.shape(), result_dtype, x->device());
    Scan(Scans::kIndexOf<R>, kFloatTypes.Has(result_dtype) ? kWide : DType::kInt64, input, along,
         direct);
    Copy(result, direct);
  }
};

constexpr const char* kDTypeDoc =
    "The result's dtype. By default that of `x`, or for integers and bool a 64-bit one.";

template <class T>
void TotalOverAxes(OpBuilder<T>& op) {
  op.With(OverAxes).Optional("dtype", &T::dtype, kDTypeDoc);
}

template <class T>
void SpreadOverAxes(OpBuilder<T>& op) {
  op.With(OverAxes).Optional(
      "correction", &T::correction,
      "What to subtract from the count: 0 for a population, and 1 for a sample.", kFinite);
}

template <class T>
void AlongAxis(OpBuilder<T>& op) {
  op.Required("x", &T::x, "The values.")
      .Optional("axis", &T::axis, "The axis to run along. By default the array is flattened.")
      .Optional("dtype", &T::dtype, kDTypeDoc)
      .WithInPlaceForm();
}

}  // namespace

void Sum(const Array& x, const std::optional<Dims>& axes, bool keepdims, std::optional<DType> dtype,
         Output& out) {
  const DType result = TotalDType(x.dtype(), dtype, kNumberTypes);
  const Lines lines(x, axes, keepdims);
  lines.Deliver(TotalsOf<SumReduction>(lines, result), result, out);
}

void RegisterStatisticsOps(OpRegistry& ops) {
  ops.Add<SumOp>("math.sum", "The sum of the elements.").With(TotalOverAxes);
  ops.Add<Product>("math.prod", "The product of the elements.").With(TotalOverAxes);
  ops.Add<Mean>("math.mean", "The mean of the elements. That of none is NaN.").With(OverAxes);
  ops.Add<Variance<false>>("math.var", "The variance of the elements.").With(SpreadOverAxes);
  ops.Add<Variance<true>>("math.std", "The standard deviation of the elements.")
      .With(SpreadOverAxes);
  ops.Add<Norm>("math.norm", "The vector norm of the elements, `sum(abs(x) ** p) ** (1 / p)`.")
      .With(OverAxes)
      .Optional("p", &Norm::p,
                "The order. 0 counts nonzero elements; infinities give the extreme sizes.",
                kNotNaN);
  ops.Add<Cumulative<SumReduction>>("math.cumsum", "The running sums along an axis.")
      .With(AlongAxis);
  ops.Add<Cumulative<ProductReduction>>("math.cumprod", "The running products along an axis.")
      .With(AlongAxis);
}

}  // namespace ndforge
