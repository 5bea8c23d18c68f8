#include "ops/totals.h"

#include <bit>
#include <cmath>
#include <limits>
#include <span>

#include "ops/reduction.h"

namespace ndforge {
namespace {

using namespace scalar;

constexpr DType kWide = DType::kFloat64;

std::span<double> HostValues(const Array& dense) {
  return {reinterpret_cast<double*>(dense.data()), static_cast<size_t>(dense.size())};
}

// For each line, the power of two at or below its greatest size, kept finite and normal.
Array ScalesOf(const Array& x, AxisSet axes) {
  Array sizes = Reduce(ExtremeOf(kWide, true), Evaluate<AbsFn>(x), axes);
  const auto bits_of = [](double value) { return Scalar(std::bit_cast<int64_t>(value)); };
  const Array bits = sizes.Reinterpret(DType::kInt64);
  Map(AndFn(), DType::kInt64, bits, {bits, bits_of(std::numeric_limits<double>::infinity())});
  Map(ClipFn(), DType::kInt64, bits, {bits, bits_of(0x1p-1022), bits_of(0x1p1023)});
  return sizes;
}

// For speed, the CPU adds a few narrow floats at a time before it widens their sum.
bool AddsInFloat32(const Array& x) {
  return ComputeType(x.dtype()) == DType::kFloat32 && x.device().is_cpu();
}

Array MeansOf(const Array& x, AxisSet axes) {
  const ScaledTotals sums = SumsOf(x, axes);
  sums.Divide(Scalar(CountOver(x.shape(), axes)), sums.totals());
  return sums.totals();
}

// Replaces the chosen lines' squares by `factor` times those of x, which is float64.
ScaledTotals Rescaled(const Array& squares, const Array& chosen, const Array& x, AxisSet axes,
                      double factor) {
  const Array scales = ScalesOf(x, axes);
  const Array again = ReduceFloats<SquaredDistanceSum>(x / scales, axes) * factor;
  return {Choose(chosen, again, squares), 2, Choose(chosen, scales, 1.0)};
}

// Half of each element's distance from its line's `mean`. The whole might overflow.
Array HalfDeviations(const Array& x, AxisSet axes, const Array& mean) {
  if (x.dtype() == kWide) return x * 0.5 - mean * 0.5;
  // As floats, 64-bit integers would lose the digits in which they differ.
  const Array offsets(x.shape(), x.dtype(), x.device());
  Map(SubtractFn(), x.dtype(), offsets, {x, Reduce(ExtremeOf(x.dtype(), false), x, axes)});
  return AsDType(offsets.Reinterpret(DType::kUInt64), kWide) * 0.5;
}

// In order, with the exponent kept apart so that only the result can leave the range.
double ProductOf(std::span<const double> factors) {
  double fraction = 1;
  int64_t exponent = 0;
  for (const double factor : factors) {
    int own = 0;
    int carried = 0;
    fraction = std::frexp(fraction * std::frexp(factor, &own), &carried);
    if (!std::isfinite(fraction)) continue;  // Its exponents are unspecified.
    exponent += own + carried;
  }
  return std::ldexp(fraction, static_cast<int>(std::clamp<int64_t>(exponent, -4096, 4096)));
}

// x on the host as float64, with each line's elements together.
Array HostLines(const Array& x, AxisSet axes) {
  Dims order;
  for (const bool is_reduced : {false, true}) {
    for (int axis = 0; axis < x.ndim(); ++axis) {
      if (axes[axis] == is_reduced) order.push_back(axis);
    }
  }
  return CopyOf(PermuteDims(x, order), kWide, Device());
}

}  // namespace

void ScaledTotals::Divide(const Term& divisor, const Array& result) const {
  if (!is_scaled()) return Map(DivideFn(), kWide, result, {totals_, divisor});
  const Array quotients = totals_ / divisor * scales_;
  Copy(result, degree_ == 1 ? quotients : quotients * scales_);
}

void ScaledTotals::RootOfQuotient(double divisor, const Array& result) const {
  if (is_scaled()) return Copy(result, Evaluate<SqrtFn>(totals_ / divisor) * scales_);
  if (divisor == 1) return Map(SqrtFn(), kWide, result, {totals_});
  Map(DivideFn(), kWide, totals_, {totals_, Scalar(divisor)});
  Map(SqrtFn(), kWide, result, {totals_});
}

const Array& ScaledTotals::Unscaled() const {
  if (is_scaled()) Divide(1.0, totals_);
  return totals_;
}

std::optional<Array> InaccurateLines(const IsInaccurateFn& test, const Array& totals,
                                     const Array* centers) {
  if (totals.device().is_cpu()) {
    bool is_any = false;
    VisitDType(totals.dtype(), [&]<class T>() {
      if constexpr (kFloatTypes.Has(kDTypeOf<T>)) {
        for (int64_t i = 0; i < totals.size(); ++i) {
          is_any |= test(Convert<double>(reinterpret_cast<const T*>(totals.data())[i]),
                         centers != nullptr ? HostValues(*centers)[i] : 0.0);
        }
      }
    });
    if (!is_any) return std::nullopt;
  }
  Array mask(totals.shape(), DType::kBool, totals.device());
  Map(test, {kWide, DType::kBool}, mask, {totals, centers != nullptr ? Term(*centers) : Term(0.0)});
  const Array any = Reduce(ExtremeOf(DType::kBool, true), mask, AllAxes(mask.ndim()));
  if (*CopyOf(any, DType::kBool, Device()).data() == std::byte{0}) return std::nullopt;
  return mask;
}

ScaledTotals SumsOf(const Array& x, AxisSet axes, std::optional<DType> wanted) {
  Array sums = ReduceFloats<SumReduction>(x, axes, nullptr, wanted);
  if (x.dtype() != kWide && !AddsInFloat32(x)) return {std::move(sums), 1};
  // Many sums are all finite if their own sum is, which is quicker to find.
  constexpr IsInaccurateFn kOverflowed{{}, 0, 0};
  const bool are_finite =
      sums.size() > 64 &&
      !InaccurateLines(kOverflowed, ReduceFloats<SumReduction>(sums, AllAxes(sums.ndim())));
  const std::optional<Array> lines = are_finite ? std::nullopt : InaccurateLines(kOverflowed, sums);
  if (!lines) return {std::move(sums), 1};
  constexpr double kScale = 0x1p64;  // More than any line's length.
  const Array again = ReduceFloats<SumReduction>(AsDType(x, kWide) / kScale, axes);
  return {Choose(*lines, again, sums), 1, Choose(*lines, AsArray(Scalar(kScale), kWide, x), 1.0)};
}

ScaledTotals SquaresOf(const Array& x, AxisSet axes) {
  Array squares = ReduceFloats<SquaredDistanceSum>(x, axes);
  if (x.dtype() != kWide || x.size() == 0) return {std::move(squares), 2};
  const std::optional<Array> lines = InaccurateLines({{}, kLeastAccurateTotal, 0}, squares);
  return lines ? Rescaled(squares, *lines, x, axes, 1) : ScaledTotals(std::move(squares), 2);
}

Array ProductsOf(const Array& x, AxisSet axes, std::optional<DType> wanted) {
  Array products = ReduceFloats<ProductReduction>(x, axes, nullptr, wanted);
  if (!kFloatTypes.Has(x.dtype())) return products;
  const IsInaccurateFn test{{}, std::numeric_limits<double>::min(), 0};
  if (!InaccurateLines(test, products)) return products;
  const Array lines = HostLines(x, axes);
  const Array host = CopyOf(products, kWide, Device());
  const size_t length = lines.size() / host.size();
  for (size_t i = 0; double& product : HostValues(host)) {
    if (test(product, 0.0)) product = ProductOf(HostValues(lines).subspan(i * length, length));
    ++i;
  }
  Copy(products, host);
  return products;
}

// Two passes, since summing plain squares would lose every digit when the mean is large.
Deviations Deviations::Of(const Array& x, AxisSet axes) {
  Array mean = MeansOf(x, axes);
  Array squares = ReduceFloats<SquaredDistanceSum>(x, axes, &mean);
  const auto count = static_cast<double>(CountOver(x.shape(), axes));
  // The mean's rounding shows once the deviations are 2^6 or, in float64, 2^12 times smaller.
  std::optional<Array> lines;
  if (AddsInFloat32(x)) {
    lines = InaccurateLines({{}, 0, count * 0x1p-12}, squares, &mean);
  } else if (ItemSize(x.dtype()) == ItemSize(kWide)) {
    lines = InaccurateLines({{}, kLeastAccurateTotal, count * 0x1p-24}, squares, &mean);
  }
  if (!lines || x.size() == 0) return {std::move(mean), {}, {std::move(squares), 2}};
  if (AddsInFloat32(x)) {
    const Array wide = AsDType(x, kWide);
    mean = Choose(*lines, MeansOf(wide, axes), mean);
    return {mean,
            {},
            {Choose(*lines, ReduceFloats<SquaredDistanceSum>(wide, axes, &mean), squares), 2}};
  }
  const Array halves = HalfDeviations(x, axes, mean);
  const Array half_error = MeansOf(halves, axes);
  return {mean, Choose(*lines, half_error * 2.0, 0.0),
          Rescaled(squares, *lines, halves - half_error, axes, 4)};
}

void Deviations::Normalize(const Array& x, const Term& scale, const Term& weight, const Term& bias,
                           const Array& result) const {
  if (x.dtype() == kWide) {
    const Term low = mean_error.is_none() ? Term(0.0) : Term(mean_error);
    return Map(NormalizeFn(), kWide, result, {x, mean, low, scale, weight, bias});
  }
  const Array high = AsDType(mean, x.dtype());
  const Array low(mean.shape(), x.dtype(), x.device());
  Map(SubtractFn(), kWide, low, {mean, high});
  Map(NormalizeFn(), x.dtype(), result, {x, high, low, scale, weight, bias});
}

}  // namespace ndforge
