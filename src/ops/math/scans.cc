// Running sums and products. Floats and integers accumulate in 64 bits.

#include <algorithm>
#include <array>
#include <type_traits>

#include "core/views.h"
#include "launch/copy.h"
#include "ops/math/elementwise.h"
#include "ops/math/reduction.h"
#include "ops/math/totals.h"
#include "ops/native_ops.h"

namespace ndforge {
namespace {

using namespace scalar;

// Scans into floats. The sum of a later run may overflow where no running sum does, so a line of
// such large numbers is summed serially.
template <class R>
void ScanFloats(const Array& x, int axis, const Array& out) {
  const auto scan = [&](const Array& to, bool is_serial) {
    Scan(Scans::kIndexOf<R>, DType::kFloat64, x, axis, to, is_serial);
  };
  if (!std::is_same_v<R, SumReduction> || x.dtype() != DType::kFloat64) return scan(out, false);
  const auto sizes = [&](AxisSet axes) { return ReduceFloats<AbsSum>(x, axes); };
  // The margin keeps the first test from missing a line that the second would find.
  if (!IsAnyInaccurate({{}, 0, 0, 0x1p1020}, sizes(AllAxes(x.ndim())))) return scan(out, false);
  const Array serial(x.shape(), out.dtype(), x.device());
  const Array in_runs(x.shape(), out.dtype(), x.device());
  scan(serial, true);
  scan(in_runs, false);
  nd::Where(InaccurateLines({{}, 0, 0, 0x1p1022}, sizes(AxisSet().set(axis))), serial, in_runs,
            &out);
}

// For a float array.
template <class R>
Array Scanned(const Array& x, int axis, int64_t direction = 1) {
  Array result(x.shape(), x.dtype(), x.device());
  const Slice all{std::nullopt, std::nullopt, direction};
  ScanFloats<R>(SliceAxis(x, axis, all), axis, SliceAxis(result, axis, all));
  return result;
}

Array SumsFromEnd(const Array& x, int axis) {
  return LinearMap([axis](Value v) { return Scanned<SumReduction>(v, axis, -1); },
                   [axis](Value v) { return Scanned<SumReduction>(v, axis); }, x);
}

// Moves the elements along an axis, forward or back, and fills the places that they leave.
Array Shifted(const Array& x, int axis, int64_t distance, double filler) {
  const int64_t size = x.shape()[axis];
  const int64_t gap = std::min(std::abs(distance), size);
  Dims shape = x.shape();
  shape[axis] = gap;
  const Array filled = nd::Full(shape, Scalar(filler), x.dtype(), x.device());
  return distance > 0 ? nd::Concat(std::array{filled, SliceAxis(x, axis, {0, size - gap})}, axis)
                      : nd::Concat(std::array{SliceAxis(x, axis, {gap, size}), filled}, axis);
}

// Before a line's first zero it is a quotient, and after it 0. That zero is left out of its own.
Array CumprodGradient(Grad g, Value x, int axis) {
  const auto by_division = [&] {
    const Array is_zero = nd::AsType(nd::Equal(x, 0.0), x.dtype());
    const Array zeros_so_far = Scanned<SumReduction>(is_zero, axis);
    const Array is_first = nd::Where(nd::Equal(zeros_so_far, 1.0), is_zero, 0.0);
    const auto onward = [&](Value factors) {
      return SumsFromEnd(g * Scanned<ProductReduction>(factors, axis), axis);
    };
    return nd::Where(zeros_so_far, nd::Where(is_first, onward(x + is_first), 0.0), onward(x) / x);
  };
  // sums[i] = g[i] + x[i + 1] * sums[i + 1], solved in steps that double their reach.
  const auto as_polynomial = [&] {
    Array sums = g;
    Array factors = Shifted(x, axis, -1, 0);
    for (int64_t reach = 1; reach < x.shape()[axis]; reach *= 2) {
      sums = sums + factors * Shifted(sums, axis, -reach, 0);
      factors = factors * Shifted(factors, axis, -reach, 0);
    }
    return ProductsBefore(x, axis) * sums;
  };
  return Fused(by_division, as_polynomial);
}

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
    kFloatTypes.Has(result_dtype) ? ScanFloats<R>(input, along, direct)
                                  : Scan(Scans::kIndexOf<R>, DType::kInt64, input, along, direct);
    Copy(result, direct);
  }

  void Differentiate(Tape& tape) const override {
    const auto gradient = [along = axis.value_or(0), shape = x->shape()](Grad g, const auto&... v) {
      const int which = NormalizeAxis(along, g.ndim());
      if constexpr (sizeof...(v) == 0) {
        return nd::Reshape(SumsFromEnd(g, which), shape);
      } else {
        return nd::Reshape(
            CumprodGradient(g, nd::AsType(nd::Reshape(v..., g.shape()), DType::kFloat64), which),
            shape);
      }
    };
    std::is_same_v<R, SumReduction> ? tape.SetBackward(*x, InWideFloats(gradient))
                                    : tape.SetBackward(*x, InWideFloats(gradient), *x);
  }
};

template <class T>
void AlongAxis(OpBuilder<T>& op) {
  op.Required("x", &T::x, "The values.")
      .Optional("axis", &T::axis, "The axis to run along. By default the array is flattened.")
      .Optional("dtype", &T::dtype, kTotalDTypeDoc)
      .WithInPlaceForm();
}

template <class R>
Array Accumulate(const Array& x, std::optional<int64_t> axis, std::optional<DType> dtype) {
  Cumulative<R> call;
  call.x = &x;
  call.axis = axis;
  call.dtype = dtype;
  return Dispatch(call);
}

}  // namespace

Array ProductsBefore(const Array& x, int axis) { return nd::Cumprod(Shifted(x, axis, 1, 1), axis); }

Array nd::Cumsum(const Array& x, OptionalAxis axis, std::optional<DType> dtype) {
  return Accumulate<SumReduction>(x, axis, dtype);
}

Array nd::Cumprod(const Array& x, OptionalAxis axis, std::optional<DType> dtype) {
  return Accumulate<ProductReduction>(x, axis, dtype);
}

void RegisterScanOps(OpRegistry& ops) {
  ops.Add<Cumulative<SumReduction>>("math.cumsum", "The running sums along an axis.")
      .With(AlongAxis);
  ops.Add<Cumulative<ProductReduction>>("math.cumprod", "The running products along an axis.")
      .With(AlongAxis);
}

}  // namespace ndforge
