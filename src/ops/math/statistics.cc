// Sums, products, and what is built from them. Floats and integers accumulate in 64 bits.

#include <cmath>

#include "core/views.h"
#include "launch/copy.h"
#include "ops/math/elementwise.h"
#include "ops/math/reduction.h"
#include "ops/math/totals.h"
#include "ops/native_ops.h"

namespace ndforge {
namespace {

using namespace scalar;

constexpr DType kWide = DType::kFloat64;

template <class R>
Array IntegerTotals(const Lines& lines) {
  return Reduce(Reduction::Of<R>(DType::kInt64), lines.x(), lines.axes());
}

// The caller's array may be wider, and then gets the digits that `result` would drop.
std::optional<DType> WantedDType(DType result, const Output& out) {
  return out.given() == nullptr ? std::optional(result) : std::nullopt;
}

// The real and the imaginary parts are summed apart.
Array ComplexSumsOver(const Lines& lines, double divisor) {
  Array totals(KeptShape(lines.x().shape(), lines.axes()), DType::kComplex128, lines.x().device());
  const auto add_up = [&](const Array& to, const Array& from) {
    SumsOf(from, lines.axes()).Divide(divisor, to);
  };
  if (totals.ndim() < kMaxNdim) {
    add_up(AsPairs(totals), AsPairs(lines.x()));
  } else {
    for (const int which : {0, 1}) add_up(totals.Part(which), lines.x().Part(which));
  }
  return totals;
}

struct WithDType : ReductionCall {
  std::optional<DType> dtype;
};

struct SumOp : WithDType {
  void Run(Output& out) const override {
    const DType result = TotalDType(x->dtype(), dtype, kNumberTypes);
    const Lines lines(*x, axis, keepdims);
    if (kIntegerTypes.Has(result))
      return lines.Deliver(IntegerTotals<SumReduction>(lines), result, out);
    if (kComplexTypes.Has(x->dtype())) return lines.Deliver(ComplexSumsOver(lines, 1), result, out);
    lines.Deliver(SumsOf(*x, lines.axes(), WantedDType(result, out)).Unscaled(), result, out);
  }

  void Differentiate(Tape& tape) const override {
    SetBackward(tape, [](Grad g, AxisSet /*axes*/) { return g; });
  }
};

// For each element, the product of the others, with no division.
Array ProductsOfOthers(const Array& x, AxisSet axes) {
  Array others = nd::Full({}, Scalar(1.0), x.dtype(), x.device());
  Array products = x;
  for (const int64_t axis : AxisList(axes)) {
    const auto along = static_cast<int>(axis);
    const Array after = nd::Flip(ProductsBefore(nd::Flip(products, Dims{axis}), along), Dims{axis});
    others = others * ProductsBefore(products, along) * after;
    products = nd::Prod(products, Dims{axis}, true);
  }
  return others;
}

Array ProductGradient(Grad g, AxisSet axes, Value v) {
  const auto by_division = [&] {
    const Array is_zero = nd::AsType(nd::Equal(v, 0.0), v.dtype());
    const Array factors = nd::Where(is_zero, 1.0, v);
    return nd::Where(SumOver(is_zero, axes) - is_zero, 0.0,
                     g * (ProductsOf(factors, axes) / factors));
  };
  return Fused(by_division, [&] { return g * ProductsOfOthers(nd::AsType(v, kWide), axes); });
}

struct ProdOp : WithDType {
  void Run(Output& out) const override {
    const DType result = TotalDType(x->dtype(), dtype, kRealNumberTypes);
    const Lines lines(*x, axis, keepdims);
    lines.Deliver(kIntegerTypes.Has(result)
                      ? IntegerTotals<ProductReduction>(lines)
                      : ProductsOf(*x, lines.axes(), WantedDType(result, out)),
                  result, out);
  }

  void Differentiate(Tape& tape) const override { SetBackward(tape, &ProductGradient, *x); }
};

struct MeanOp : ReductionCall {
  void Run(Output& out) const override {
    const Lines lines = LinesOf(kAllTypes);
    const Array result = lines.Prepare(InexactType(x->dtype()), out);
    const auto count = static_cast<double>(lines.length());
    if (kComplexTypes.Has(x->dtype())) return Copy(result, ComplexSumsOver(lines, count));
    SumsOf(*x, lines.axes()).Divide(count, result);
  }

  void Differentiate(Tape& tape) const override {
    SetBackward(tape, [shape = x->shape()](Grad g, AxisSet axes) {
      return g / Scalar(CountOver(shape, axes));
    });
  }
};

// Finds values that have overflowed, or lost digits to underflow. Zeros count.
IsInaccurateFn RangeTest(const Array& values) {
  return {{}, values.dtype() == kWide ? 0x1p-1022 : 0x1p-126};
}

// Equal values have no slope, and get 0.
Array DeviationGradient(Grad g, AxisSet axes, Value v, double freedom, bool may_rescale = true) {
  const auto count = static_cast<double>(CountOver(v.shape(), axes));
  const Deviations deviations(v, axes);
  const Array scale(deviations.mean.shape(), v.dtype(), v.device());
  deviations.squares.InverseRoot(count, 0, scale);
  if (!may_rescale) Map(WhereFn(), kWide, scale, {deviations.squares.totals, scale, Scalar(0.0)});
  Array result(v.shape(), DenseStridesLike(v.shape(), v.strides()), v.dtype(), v.device());
  deviations.Normalize(v, scale, g * (freedom > 0 ? 1 / std::sqrt(count * freedom) : 0), 0.0,
                       result);
  if (!may_rescale || v.size() == 0 || !IsAnyInaccurate(RangeTest(scale), scale)) return result;
  // The gradient does not depend on the scale of x.
  return nd::Where(InaccurateLines(RangeTest(scale), scale),
                   DeviationGradient(g, axes, NearOne(v, axes), freedom, false), result);
}

template <bool kTakesRoot>
struct Variance : ReductionCall {
  double correction = 0;

  void Run(Output& out) const override {
    const Lines lines = LinesOf(kRealTypes);
    const Array result = lines.Prepare(InexactType(x->dtype()), out);
    const double freedom = std::max(static_cast<double>(lines.length()) - correction, 0.0);
    const ScaledTotals squares = Deviations(*x, lines.axes()).squares;
    kTakesRoot ? squares.RootOfQuotient(freedom, result) : squares.Divide(freedom, result);
  }

  void Differentiate(Tape& tape) const override {
    const auto gradient = [less = correction](Grad g, AxisSet axes, Value v) {
      const auto count = static_cast<double>(CountOver(v.shape(), axes));
      const double freedom = std::max(count - less, 0.0);
      const auto fused = [&] {
        if (kTakesRoot) return DeviationGradient(g, axes, v, freedom);
        Array result(v.shape(), DenseStridesLike(v.shape(), v.strides()), v.dtype(), v.device());
        Deviations(v, axes).Normalize(v, 2 / freedom, g, 0.0, result);
        return result;
      };
      return Fused(fused, [&] {
        const Array centered = v - MeanOver(v, axes);
        if (!kTakesRoot) return centered * g * (2 / freedom);
        const Array squares = SumOver(centered * centered, axes) * freedom;
        return centered * nd::Where(squares, g, 0.0) * nd::Rsqrt(nd::Where(squares, squares, 1.0));
      });
    };
    SetBackward(tape, gradient, *x);
  }
};

struct NormOp : ReductionCall {
  // The result with more digits. The gradient raises it to a power, which magnifies its rounding.
  static constexpr OpOutput kNorms{1};

  double p = 2;

  void Run(Output& out) const override {
    const Lines lines = LinesOf(kRealTypes);
    if (std::isinf(p) && p < 0) lines.RequireElements();
    const Array result = lines.Prepare(InexactType(x->dtype()), out);
    if (!out.is_saving()) return Compute(*x, lines.axes(), result);
    const Array norms(result.shape(), p == 2 ? ComputeType(x->dtype()) : kWide, x->device());
    out.Save(kNorms, norms);
    Compute(*x, lines.axes(), norms);
    Copy(result, norms);
  }

  void Differentiate(Tape& tape) const override {
    if (p == 0) return tape.SetBackward(*x, ZeroGradient);
    if (p == 1)
      return SetBackward(
          tape, [](Grad g, AxisSet /*axes*/, Value v) { return Masked(nd::Sign(v), g); }, *x);
    if (std::isinf(p)) {
      const auto gradient = [greatest = p > 0](Grad g, AxisSet axes, Value v) {
        return Masked(AmongExtremes(g, axes, nd::Abs(v), greatest), nd::Sign(v));
      };
      return SetBackward(tape, gradient, *x);
    }
    const auto backward = [call = *this](Grad of_result, Grad of_norms, InputGrad dx, Value v,
                                         Value norms) {
      Array g = of_norms;
      if (!of_result.is_none()) {
        g = nd::Reshape(AtLeastFloat32(of_result), norms.shape());
        if (!of_norms.is_none()) g = g + of_norms;
      }
      dx.Set(call.GradientAtAnyScale(g, AtLeastFloat32(v), norms));
    };
    tape.SetBackward<2>(Inputs(*x), backward, *x, kNorms);
  }

 private:
  Array GradientAtAnyScale(Grad g, Value v, Value norm) const {
    const auto plain = [&] { return p == 2 ? Masked(g, v / norm) : Gradient(g, v, norm); };
    if (v.size() == 0 || !IsAnyInaccurate(RangeTest(norm), norm)) return plain();
    // The gradient does not depend on the scale of x.
    const auto rescaled = [&] {
      const AxisSet axes = AxesOf(axis, v.ndim());
      const Array scaled = NearOne(v, axes);
      const Array scaled_norm(norm.shape(), kWide, v.device());
      Compute(scaled, axes, scaled_norm);
      return nd::Where(InaccurateLines(RangeTest(norm), norm), Gradient(g, scaled, scaled_norm),
                       plain());
    };
    return Fused(rescaled, [&] { return Gradient(g, v, norm); });
  }

  // An element of 0 gets 0, even where the norm is 0 too and has no slope.
  Array Gradient(Grad g, Value v, Value norm) const {
    if (p == 2) return Masked(nd::Where(norm, g, 0.0), v / nd::Where(norm, norm, 1.0));
    const Array share = v / norm;
    return nd::Where(v, Masked(g, nd::Sign(v) * nd::Pow(nd::Abs(share), p - 1)), 0.0);
  }

  void Compute(const Array& values, AxisSet axes, const Array& result) const {
    if (p == 2) return SquaresOf(values, axes).RootOfQuotient(1, result);
    if (p == 1 || (p == INFINITY && CountOver(values.shape(), axes) == 0))
      return Copy(result, ReduceFloats<AbsSum>(values, axes));

    const DType dtype = std::isinf(p) && kFloatTypes.Has(values.dtype()) ? values.dtype() : kWide;
    const Array sizes = Computed([&](Output& each) { Apply(AbsFn(), dtype, {values}, each); });
    if (std::isinf(p)) return Copy(result, Reduce(ExtremeOf(dtype, p > 0), sizes, axes));
    if (p == 0) {
      Map(NotEqualFn(), {kWide, DType::kBool}, sizes, {sizes, Scalar(0.0)});
      return Copy(result, SumOver(sizes, axes));
    }
    const Array sums = SumOfPowers(sizes, axes);
    constexpr IsInaccurateFn kTest{{}, kLeastAccurateTotal};
    if (values.size() == 0 || !IsAnyInaccurate(kTest, sums)) {
      return Map(PowFn(), kWide, result, {sums, Scalar(1 / p)});
    }

    // Relative to the size that counts most, every power is from 0 to 1.
    const Array again = nd::Abs(nd::AsType(values, kWide));
    const Array extremes = Reduce(ExtremeOf(kWide, p > 0), again, axes);
    const Array usable =
        nd::Where(nd::Less(extremes, INFINITY), nd::Where(extremes, extremes, 1.0), 1.0);
    const Array scales = nd::Where(InaccurateLines(kTest, sums), usable, 1.0);
    Copy(result, nd::Pow(SumOfPowers(again / scales, axes), 1 / p) * scales);
  }

  // It overwrites the sizes.
  Array SumOfPowers(const Array& sizes, AxisSet axes) const {
    Map(PowFn(), kWide, sizes, {sizes, Scalar(p)});
    return SumOver(sizes, axes);
  }
};

template <class T>
void TotalOverAxes(OpBuilder<T>& op) {
  op.With(OverAxes).Optional("dtype", &T::dtype, kTotalDTypeDoc);
}

template <class T>
void VarianceOverAxes(OpBuilder<T>& op) {
  op.With(OverAxes).Optional(
      "correction", &T::correction,
      "What to subtract from the count: 0 for a population, and 1 for a sample.", kFinite);
}

}  // namespace

Array nd::Sum(const Array& x, const Axes& axis, bool keepdims, const Array* out) {
  return Dispatch(ReductionOf<SumOp>(x, axis, keepdims), out);
}

Array nd::Prod(const Array& x, const Axes& axis, bool keepdims) {
  return Dispatch(ReductionOf<ProdOp>(x, axis, keepdims));
}

Array nd::Mean(const Array& x, const Axes& axis, bool keepdims) {
  return Dispatch(ReductionOf<MeanOp>(x, axis, keepdims));
}

Array nd::Norm(const Array& x, const Axes& axis, bool keepdims, double p) {
  auto call = ReductionOf<NormOp>(x, axis, keepdims);
  call.p = p;
  return Dispatch(call);
}

void RegisterStatisticsOps(OpRegistry& ops) {
  ops.Add<SumOp>("math.sum", "The sum of the elements.").With(TotalOverAxes);
  ops.Add<ProdOp>("math.prod", "The product of the elements.").With(TotalOverAxes);
  ops.Add<MeanOp>("math.mean", "The mean of the elements. That of none is NaN.").With(OverAxes);
  ops.Add<Variance<false>>("math.var", "The variance of the elements.").With(VarianceOverAxes);
  ops.Add<Variance<true>>("math.std", "The standard deviation of the elements.")
      .With(VarianceOverAxes);
  ops.Add<NormOp>("math.norm", "The vector norm of the elements, `sum(abs(x) ** p) ** (1 / p)`.")
      .With(OverAxes)
      .Optional("p", &NormOp::p,
                "The order. 0 counts nonzero elements; infinities give the extreme sizes.",
                kNotNaN);
}

}  // namespace ndforge
