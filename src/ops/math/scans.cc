// Running sums and products. Floats and integers accumulate in 64 bits.

#include <type_traits>

#include "core/views.h"
#include "launch/copy.h"
#include "ops/math/elementwise.h"
#include "ops/math/reduction.h"
#include "ops/native_ops.h"

namespace ndforge {
namespace {

using namespace scalar;

// For a float array.
template <class R>
Array Scanned(const Array& x, int axis, int64_t direction = 1) {
  Array result(x.shape(), x.dtype(), x.device());
  const Slice all{std::nullopt, std::nullopt, direction};
  Scan(Scans::kIndexOf<R>, DType::kFloat64, SliceAxis(x, axis, all), axis,
       SliceAxis(result, axis, all));
  return result;
}

Array SumsFromEnd(const Array& x, int axis) {
  return LinearMap([axis](Value v) { return Scanned<SumReduction>(v, axis, -1); },
                   [axis](Value v) { return Scanned<SumReduction>(v, axis); }, x);
}

// Before a line's first zero it is a quotient, and after it 0. That zero is left out of its own.
Array CumprodGradient(Grad g, Value x, int axis) {
  const Array is_zero = AsDType(IsEqual(x, 0.0), x.dtype());
  RequireNoZeroToRecord(x, is_zero);
  const Array zeros_so_far = Scanned<SumReduction>(is_zero, axis);
  const Array is_first = Where(IsEqual(zeros_so_far, 1.0), is_zero, 0.0);
  const auto onward = [&](Value factors) {
    const auto gradient = [axis](Grad next, Value f) { return CumprodGradient(next, f, axis); };
    const Array products = Recorded([&](Tape& tape) { tape.Pull(factors, gradient, factors); },
                                    [&] { return Scanned<ProductReduction>(factors, axis); });
    return SumsFromEnd(g * products, axis);
  };
  return Where(zeros_so_far, Where(is_first, onward(x + is_first), 0.0), onward(x) / x);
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
    Scan(Scans::kIndexOf<R>, kFloatTypes.Has(result_dtype) ? DType::kFloat64 : DType::kInt64, input,
         along, direct);
    Copy(result, direct);
  }

  void Differentiate(Tape& tape) const override {
    const auto gradient = [along = axis.value_or(0), shape = x->shape()](Grad g, const auto&... v) {
      const int which = NormalizeAxis(along, g.ndim());
      if constexpr (sizeof...(v) == 0) {
        return Reshape(SumsFromEnd(g, which), shape);
      } else {
        return Reshape(
            CumprodGradient(g, AsDType(Reshape(v..., g.shape()), DType::kFloat64), which), shape);
      }
    };
    std::is_same_v<R, SumReduction> ? PullWide(tape, *x, gradient)
                                    : PullWide(tape, *x, gradient, *x);
  }
};

template <class T>
void AlongAxis(OpBuilder<T>& op) {
  op.Required("x", &T::x, "The values.")
      .Optional("axis", &T::axis, "The axis to run along. By default the array is flattened.")
      .Optional("dtype", &T::dtype, kTotalDTypeDoc)
      .WithInPlaceForm();
}

}  // namespace

void RegisterScanOps(OpRegistry& ops) {
  ops.Add<Cumulative<SumReduction>>("math.cumsum", "The running sums along an axis.")
      .With(AlongAxis);
  ops.Add<Cumulative<ProductReduction>>("math.cumprod", "The running products along an axis.")
      .With(AlongAxis);
}

}  // namespace ndforge
