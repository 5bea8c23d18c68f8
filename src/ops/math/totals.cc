#include "ops/math/totals.h"

#include <bit>
#include <cmath>
#include <limits>
#include <span>

namespace ndforge {
namespace {

using namespace scalar;

constexpr DType kWide = DType::kFloat64;

std::span<double> HostValues(const Array& dense) {
  return {reinterpret_cast<double*>(dense.data()), static_cast<size_t>(dense.size())};
}

// For each line, the power of two at or below its greatest size, kept finite and normal.
Array ScalesOf(const Array& x, AxisSet axes) {
  Array sizes = Reduce(ExtremeOf(kWide, true), nd::Abs(x), axes);
  const auto bits_of = [](double value) { return Scalar(std::bit_cast<int64_t>(value)); };
  const Array bits = sizes.Reinterpret(DType::kInt64);
  Map(AndFn(), DType::kInt64, bits, {bits, bits_of(std::numeric_limits<double>::infinity())});
  Map(ClipFn(), DType::kInt64, bits, {bits, bits_of(0x1p-1022), bits_of(0x1p1023)});
  return sizes;
}

// Many are all finite if their sum is, which is quicker to find.
bool AreFinite(const Array& totals) {
  if (totals.size() <= 512) return !IsAnyInaccurate({}, totals);
  return AreFinite(ReduceFloats<SumReduction>(totals, AllAxes(totals.ndim())));
}

Array MeansOf(const Array& x, AxisSet axes) {
  // Deviations may be far smaller than the mean, which therefore needs all its digits.
  const bool is_narrow = ComputeType(x.dtype()) == DType::kFloat32;
  ScaledTotals sums = is_narrow ? ScaledTotals(ReduceFloats<WideSum>(x, axes), 1) : SumsOf(x, axes);
  sums.Divide(Scalar(CountOver(x.shape(), axes)), sums.totals);
  return std::move(sums.totals);
}

// Replaces the squares of those lines by `factor` times the ones of x, which is float64.
void Rescale(ScaledTotals& squares, const Array& lines, const Array& x, AxisSet axes,
             double factor) {
  const Array scales = ScalesOf(x, axes);
  const Array again = ReduceFloats<SquaredDistanceSum>(x / scales, axes) * factor;
  squares.totals = nd::Where(lines, again, squares.totals);
  squares.scales = nd::Where(lines, scales, 1.0);
}

// Half of each element's distance from its line's `mean`. The whole might overflow.
Array HalfDeviations(const Array& x, AxisSet axes, const Array& mean) {
  if (x.dtype() == kWide) return x * 0.5 - mean * 0.5;
  // As floats, 64-bit integers would lose the digits in which they differ.
  const Array offsets(x.shape(), x.dtype(), x.device());
  Map(SubtractFn(), x.dtype(), offsets, {x, Reduce(ExtremeOf(x.dtype(), false), x, axes)});
  return nd::AsType(offsets.Reinterpret(DType::kUInt64), kWide) * 0.5;
}

// In order, with the exponent kept apart so that only the result can leave the range.
double ProductOf(std::span<const double> factors) {
  double scaled = 1;
  int64_t exponent = 0;
  for (const double factor : factors) {
    if (const double next = scaled * factor;
        std::abs(next) > 0x1p-500 && std::abs(next) < 0x1p500) {
      scaled = next;
      continue;
    }
    int own = 0;
    int carried = 0;
    scaled = std::frexp(scaled * std::frexp(factor, &own), &carried);
    if (std::isfinite(scaled)) exponent += own + carried;  // Or else they are unspecified.
  }
  return std::ldexp(scaled, static_cast<int>(std::clamp<int64_t>(exponent, -4096, 4096)));
}

// x on the host as float64, with each line's elements together.
Array HostLines(const Array& x, AxisSet axes) {
  Dims order;
  for (const bool is_reduced : {false, true}) {
    for (int axis = 0; axis < x.ndim(); ++axis) {
      if (axes[axis] == is_reduced) order.push_back(axis);
    }
  }
  return Contiguous(PermuteDims(x, order), kWide, Device());
}

}  // namespace

void ScaledTotals::Divide(Term divisor, const Array& result) const {
  if (!is_scaled()) return Map(DivideFn(), kWide, result, {totals, divisor});
  const Array quotients = totals / divisor * scales;
  Copy(result, degree == 1 ? quotients : quotients * scales);
}

void ScaledTotals::RootOfQuotient(double divisor, const Array& result) const {
  if (is_scaled()) return Copy(result, nd::Sqrt(totals / divisor) * scales);
  if (divisor == 1) return Map(SqrtFn(), kWide, result, {totals});
  Map(DivideFn(), kWide, totals, {totals, Scalar(divisor)});
  Map(SqrtFn(), kWide, result, {totals});
}

void ScaledTotals::InverseRoot(double count, double eps, const Array& result) const {
  Map(InverseDeviationFn{{}, count, eps}, kWide, result, {totals});
  if (!is_scaled()) return;
  const Array root = nd::Sqrt(totals / count) * scales;
  Copy(result, nd::Where(nd::Equal(scales, 1.0), result, 1.0 / nd::Hypot(root, std::sqrt(eps))));
}

const Array& ScaledTotals::Unscaled() const {
  if (is_scaled()) Divide(1.0, totals);
  return totals;
}

Array NearOne(const Array& x, AxisSet axes) {
  const Array wide = nd::AsType(x, kWide);
  return wide / ScalesOf(wide, axes);
}

bool IsAnyInaccurate(const IsInaccurateFn& test, const Array& totals, const Array* centers) {
  // Looking at a few totals takes less time than starting a kernel.
  if (!totals.device().is_cpu() || totals.size() > 512) {
    return IsAnyTrue(InaccurateLines(test, totals, centers));
  }
  const auto is_any = [&]<class T>() {
    for (int64_t i = 0; i < totals.size(); ++i) {
      const auto total = Convert<double>(reinterpret_cast<const T*>(totals.data())[i]);
      if (test(total, centers != nullptr ? HostValues(*centers)[i] : 0.0)) return true;
    }
    return false;
  };
  switch (totals.dtype()) {
    case DType::kFloat16: return is_any.template operator()<Float16>();
    case DType::kBFloat16: return is_any.template operator()<BFloat16>();
    case DType::kFloat32: return is_any.template operator()<float>();
    default: return is_any.template operator()<double>();
  }
}

Array InaccurateLines(const IsInaccurateFn& test, const Array& totals, const Array* centers) {
  Array mask(totals.shape(), DType::kBool, totals.device());
  Map(test, {kWide, DType::kBool}, mask,
      {totals, centers != nullptr ? ArrayOrScalar(*centers) : 0.0});
  return mask;
}

ScaledTotals SumsOf(const Array& x, AxisSet axes, std::optional<DType> wanted) {
  ScaledTotals sums{ReduceFloats<SumReduction>(x, axes, nullptr, wanted), 1};
  if (x.dtype() == kWide && !AreFinite(sums.totals)) {
    constexpr double kScale = 0x1p64;  // More than any line's length.
    const Array lines = InaccurateLines({}, sums.totals);
    const Array again = ReduceFloats<SumReduction>(nd::AsType(x, kWide) / kScale, axes);
    sums.totals = nd::Where(lines, again, sums.totals);
    sums.scales = nd::Where(lines, AsArray(Scalar(kScale), kWide, x), 1.0);
  }
  return sums;
}

ScaledTotals SquaresOf(const Array& x, AxisSet axes) {
  constexpr IsInaccurateFn kTest{{}, kLeastAccurateTotal};
  ScaledTotals squares{ReduceFloats<SquaredDistanceSum>(x, axes), 2};
  if (x.dtype() == kWide && x.size() > 0 && IsAnyInaccurate(kTest, squares.totals)) {
    Rescale(squares, InaccurateLines(kTest, squares.totals), x, axes, 1);
  }
  return squares;
}

Array ProductsOf(const Array& x, AxisSet axes, std::optional<DType> wanted) {
  Array products = ReduceFloats<ProductReduction>(x, axes, nullptr, wanted);
  const IsInaccurateFn test{{}, std::numeric_limits<double>::min()};
  if (!kFloatTypes.Has(x.dtype()) || !IsAnyInaccurate(test, products)) return products;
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
Deviations::Deviations(const Array& x, AxisSet axes)
    : mean(MeansOf(x, axes)), squares{ReduceFloats<SquaredDistanceSum>(x, axes, &mean), 2} {
  if (x.size() == 0 || ItemSize(x.dtype()) < ItemSize(kWide)) return;
  // The mean's rounding shows once the deviations are 2^12 times smaller.
  const auto count = static_cast<double>(CountOver(x.shape(), axes));
  const IsInaccurateFn test{{}, kLeastAccurateTotal, count * 0x1p-24};
  if (!IsAnyInaccurate(test, squares.totals, &mean)) return;
  const Array lines = InaccurateLines(test, squares.totals, &mean);
  const Array halves = HalfDeviations(x, axes, mean);
  const Array half_error = MeansOf(halves, axes);
  mean_low = nd::Where(lines, half_error * 2.0, 0.0);
  Rescale(squares, lines, halves - half_error, axes, 4);
}

void Deviations::Normalize(const Array& x, Term scale, Term weight, Term bias,
                           const Array& result) const {
  const Array high = nd::AsType(mean, x.dtype());
  Array low = mean_low;
  if (x.dtype() != kWide && x.size() > 0) {
    // In float32 the mean's rounding shows once the deviations are 2^6 times smaller. A GPU is not
    // waited for: the other lines get a low part of 0, which changes nothing.
    const int64_t length = x.size() / mean.size();
    const IsInaccurateFn test{{}, 0, static_cast<double>(length) * 0x1p-12, 0x1p250};
    if (!x.device().is_cpu() || IsAnyInaccurate(test, squares.totals, &mean)) {
      low = nd::Where(InaccurateLines(test, squares.totals, &mean), mean - high, 0.0);
    }
  }
  Map(NormalizeFn{{}, !low.is_none()}, x.dtype(), result,
      {x, high, low.is_none() ? 0.0 : ArrayOrScalar(low), scale, weight, bias});
}

}  // namespace ndforge
