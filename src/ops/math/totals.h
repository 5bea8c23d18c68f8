// Sums, sums of squares and products along axes, in float64, that are right wherever the final
// result fits. The plain totals are checked, and the lines that fail are replaced by ones computed
// with more care. On a GPU the check waits for the device, but narrow sums need none.
#pragma once

#include <optional>

#include "launch/reduce.h"
#include "ops/math/reduction.h"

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
struct ScaledTotals {
  ScaledTotals(Array plain, int their_degree) : totals(std::move(plain)), degree(their_degree) {}

  bool is_scaled() const { return !scales.is_none(); }

  // These write total / divisor, and for sums of squares its root. They may overwrite the totals,
  // which may also be the result.
  void Divide(Term divisor, const Array& result) const;
  void RootOfQuotient(double divisor, const Array& result) const;

  // Writes 1 / sqrt(total / count + eps), for sums of squares.
  void InverseRoot(double count, double eps, const Array& result) const;

  const Array& Unscaled() const;

  Array totals;
  int degree;    // 1 for sums, and 2 for sums of squares.
  Array scales;  // None if all are 1.
};

// For a real x. A backend may give the totals in the `wanted` dtype.
ScaledTotals SumsOf(const Array& x, AxisSet axes, std::optional<DType> wanted = {});
ScaledTotals SquaresOf(const Array& x, AxisSet axes);
Array ProductsOf(const Array& x, AxisSet axes, std::optional<DType> wanted = {});

// Each line's mean, and the sum of its squared deviations from that.
struct Deviations {
  Deviations(const Array& x, AxisSet axes);

  // Writes (x - mean) * scale * weight + bias. x is float32 or float64, and so is `scale`.
  void Normalize(const Array& x, Term scale, Term weight, Term bias, const Array& result) const;

  Array mean;
  Array mean_low;  // What rounding to float64 takes from the mean, or none if that is too little.
  ScaledTotals squares;
};

// x in float64, with each line scaled by a power of two so that its greatest size is near 1.
Array NearOne(const Array& x, AxisSet axes);

// Whether the test holds for any line, and the mask of those for which it does. `centers` is
// float64 and laid out like the totals, and null stands for zeros.
bool IsAnyInaccurate(const scalar::IsInaccurateFn& test, const Array& totals,
                     const Array* centers = nullptr);
Array InaccurateLines(const scalar::IsInaccurateFn& test, const Array& totals,
                      const Array* centers = nullptr);

// Smaller totals may have lost digits in subnormal terms.
inline constexpr double kLeastAccurateTotal = 0x1p-900;

}  // namespace ndforge
