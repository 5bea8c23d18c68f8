// Sums, sums of squares and products along axes, in float64, that are right wherever the final
// result fits. The plain totals are checked, and the lines that fail are replaced by ones computed
// with more care. On a GPU the check waits for the device, but narrow sums need none there.
#pragma once

#include <optional>

#include "ops/algebra.h"
#include "runtime/reduce.h"

namespace ndforge {

// Runs a reduction that reads x as floats. The reduced axes stay, with size one, as they do below.
template <class R>
Array ReduceFloats(const Array& x, AxisSet axes, const Array* center = nullptr,
                   std::optional<DType> wanted = {}) {
  const DType own = R::kTypes.Has(x.dtype()) ? x.dtype() : ComputeType(x.dtype());
  Reduction reduction = Reduction::Of<R>(kFloatTypes.Has(own) ? own : DType::kFloat64);
  reduction.wanted_dtype = wanted;
  return Reduce(reduction, x, axes, center);
}

// The totals of x / scales, where those of x itself might be out of range.
class ScaledTotals {
 public:
  // `degree` is 1 for sums, and 2 for sums of squares. No scales means all 1.
  ScaledTotals(Array totals, int degree, Array scales = {})
      : totals_(std::move(totals)), scales_(std::move(scales)), degree_(degree) {}

  const Array& totals() const { return totals_; }
  const Array& scales() const { return scales_; }
  bool is_scaled() const { return !scales_.is_none(); }

  // These write total / divisor, and for sums of squares its root. They may overwrite totals(),
  // which may also be the result.
  void Divide(const Term& divisor, const Array& result) const;
  void RootOfQuotient(double divisor, const Array& result) const;

  const Array& Unscaled() const;

 private:
  Array totals_;
  Array scales_;
  int degree_;
};

// For a real x. A backend may give the totals in the `wanted` dtype.
ScaledTotals SumsOf(const Array& x, AxisSet axes, std::optional<DType> wanted = {});
ScaledTotals SquaresOf(const Array& x, AxisSet axes);
Array ProductsOf(const Array& x, AxisSet axes, std::optional<DType> wanted = {});

// Each line's mean, and the sum of its squared deviations from that.
struct Deviations {
  static Deviations Of(const Array& x, AxisSet axes);

  // Writes (x - mean) * scale * weight + bias. x is float32 or float64, and so is `scale`.
  void Normalize(const Array& x, const Term& scale, const Term& weight, const Term& bias,
                 const Array& result) const;

  Array mean;
  Array mean_error;  // What rounding took from the mean, or none if that does not matter.
  ScaledTotals squares;
};

// The mask of the lines for which the test holds, or nothing if it holds for none. `centers` is
// float64 and laid out like the totals, and null stands for zeros.
std::optional<Array> InaccurateLines(const scalar::IsInaccurateFn& test, const Array& totals,
                                     const Array* centers = nullptr);

// Smaller totals may have lost digits in subnormal terms.
inline constexpr double kLeastAccurateTotal = 0x1p-900;

}  // namespace ndforge
