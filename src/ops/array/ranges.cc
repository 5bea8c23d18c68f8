// Evenly spaced values.
#include <cmath>
#include <cstring>
#include <limits>
#include <span>

#include "core/views.h"
#include "launch/copy.h"
#include "launch/map.h"
#include "launch/sequence.h"
#include "ops/array/new_array.h"
#include "ops/native_ops.h"
#include "ops/ops.h"

namespace ndforge {
namespace {

bool IsInteger(const Scalar& value) { return !kInexactTypes.Has(value.DefaultDType()); }

template <class T>
T ValueOf(const Scalar& value) {
  T converted;
  std::memcpy(&converted, value.As(kDTypeOf<T>).bytes.data(), sizeof(T));
  return converted;
}

bool IsWhole(const Scalar& value) { return value.ToWhole().has_value(); }

// For a whole number.
Int128 WideOf(const Scalar& value) { return value.ToWhole().value_or(0); }

Scalar ScalarOf(Int128 value) {
  constexpr Int128 kLeast = std::numeric_limits<int64_t>::min();
  constexpr Int128 kGreatest = std::numeric_limits<uint64_t>::max();
  if (value < kLeast || value > kGreatest) Refuse("the value {} does not fit in 64 bits", value);
  return value < 0 ? Scalar(static_cast<int64_t>(value)) : Scalar(static_cast<uint64_t>(value));
}

// For a positive divisor.
Int128 FloorDivide(Int128 value, int64_t divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

struct ArangeOp : NewArray {
  Scalar start;
  std::optional<Scalar> stop;
  Scalar step{int64_t{1}};

  void Run(Output& out) const override {
    const Scalar first = stop ? start : Scalar(int64_t{0});
    const Scalar& limit = stop ? *stop : start;
    const bool are_integers = IsInteger(first) && IsInteger(limit) && IsInteger(step);
    const DType result_dtype = ResultDType(out, are_integers ? DType::kInt64 : DType::kFloat32);
    RequireDType(result_dtype, kNumberTypes, "the result");
    const auto real_first = ValueOf<double>(first);
    const auto real_step = ValueOf<double>(step);
    if (real_step == 0) Refuse("step cannot be 0");
    // Whole floats count exactly too, where float64 might not.
    const bool is_large = std::max(std::abs(real_first), std::abs(limit.ToDouble())) >= 0x1p52;
    const bool is_exact =
        are_integers || (is_large && IsWhole(first) && IsWhole(limit) && IsWhole(step));

    const std::optional<int64_t> size = is_exact ? CountExactly(first, limit) : Count(first, limit);
    if (!size) Refuse("cannot count from {} to {} in steps of {}", first, limit, step);
    const bool is_integer = kIntegerTypes.Has(result_dtype);
    if (is_integer && *size > 0) {  // Both ends must fit.
      first.As(result_dtype);
      (is_exact ? ScalarOf(WideOf(first) + (*size - 1) * WideOf(step))
                : Scalar(real_first + static_cast<double>(*size - 1) * real_step))
          .As(result_dtype);
    }
    const Array& result = out.Prepare({*size}, result_dtype, ResultDevice(out));
    if (!is_exact || !is_integer) return FillRealSequence(result, real_first, real_step);
    FillIntegerSequence(result, static_cast<int64_t>(WideOf(first)),
                        static_cast<int64_t>(WideOf(step)));
  }

 private:
  std::optional<int64_t> CountExactly(const Scalar& first, const Scalar& limit) const {
    const Int128 stride = WideOf(step);
    const Int128 size = (WideOf(limit) - WideOf(first) + stride - (stride > 0 ? 1 : -1)) / stride;
    if (size > std::numeric_limits<int64_t>::max()) return std::nullopt;
    return size > 0 ? static_cast<int64_t>(size) : 0;
  }

  std::optional<int64_t> Count(const Scalar& first, const Scalar& limit) const {
    const double span = ValueOf<double>(limit) - ValueOf<double>(first);
    const double steps = span / ValueOf<double>(step);
    if (!std::isfinite(span) || !std::isfinite(ValueOf<double>(step)) || steps >= 0x1p63)
      return std::nullopt;
    // A ratio that underflows still leaves room for the start.
    if (steps == 0) return span != 0 && !std::signbit(steps) ? 1 : 0;
    return steps > 0 ? static_cast<int64_t>(std::ceil(steps)) : 0;
  }
};

struct LinspaceOp : NewArray {
  Scalar start;
  Scalar stop;
  int64_t num = 50;
  bool endpoint = true;

  void Run(Output& out) const override {
    if (num < 0) Refuse("num must be at least 0, but is {}", num);
    const bool is_complex =
        kComplexTypes.Has(start.DefaultDType()) || kComplexTypes.Has(stop.DefaultDType());
    const DType result_dtype = ResultDType(out, is_complex ? DType::kComplex64 : DType::kFloat32);
    RequireDType(result_dtype, is_complex ? kComplexTypes : kNumberTypes, "the result");
    const bool floors = kIntegerTypes.Has(result_dtype);
    const auto element_of = [&](const Scalar& end) {
      return (floors && !IsInteger(end) ? Scalar(std::floor(ValueOf<double>(end))) : end)
          .As(result_dtype);
    };
    const Element first = element_of(start);
    const bool has_last = endpoint && num > 1;
    // An end that is left out may lie just past what the dtype holds.
    const Element last = has_last ? element_of(stop) : first;
    const bool is_exact = floors && IsWhole(start) && IsWhole(stop);
    if (is_exact && num > 1 && !endpoint) {  // The value before it must fit.
      ScalarOf(WideOf(stop) + FloorDivide(WideOf(start) - WideOf(stop), num)).As(result_dtype);
    }

    const Array& result = out.Prepare({num}, result_dtype, ResultDevice(out));
    if (num == 0 || result.device().is_meta()) return;
    if (is_exact) return FillExactly(result);
    const auto from = ValueOf<Complex<double>>(start);
    const auto to = ValueOf<Complex<double>>(stop);
    if (is_complex) {
      FillBetween(result.Part(0), from.real, to.real, floors);
      FillBetween(result.Part(1), from.imag, to.imag, floors);
    } else {
      FillBetween(result, from.real, to.real, floors);
    }
    if (floors) Fill(SelectAt(result, 0, 0), first);
    if (has_last) Fill(SelectAt(result, 0, -1), last);
  }

 private:
  int64_t Steps() const { return std::max<int64_t>(endpoint ? num - 1 : num, 1); }

  void FillBetween(const Array& result, double from, double to, bool floors) const {
    const auto steps = static_cast<double>(Steps());
    if (num == 1 || !std::isinf(to - from)) {
      return FillRealSequence(result, from, num > 1 ? (to - from) / steps : 0, floors);
    }
    // Only the distance between the ends overflows, and half of it does not.
    const Array halves({num}, DType::kFloat64, result.device());
    FillRealSequence(halves, from / 2, (to / 2 - from / 2) / steps);
    Map(scalar::AddFn(), DType::kFloat64, result, {halves, halves});
  }

  // In integers, carrying the remainder of each step as Bresenham's lines do.
  void FillExactly(const Array& result) const {
    const Int128 distance = WideOf(stop) - WideOf(start);
    const Int128 quotient = FloorDivide(distance, Steps());
    const Int128 remainder = distance - quotient * Steps();
    const auto step = static_cast<uint64_t>(quotient);
    auto value = static_cast<uint64_t>(WideOf(start));
    if (remainder == 0) {
      return FillIntegerSequence(result, static_cast<int64_t>(value), static_cast<int64_t>(step));
    }
    const Array host({num}, DType::kUInt64, Device());
    Int128 carried = 0;
    for (uint64_t& element : std::span(reinterpret_cast<uint64_t*>(host.data()), num)) {
      element = value;
      carried += remainder;
      const bool carries = carried >= Steps();
      carried -= carries ? Steps() : 0;
      value += step + (carries ? 1 : 0);
    }
    Copy(result, host);
  }
};

}  // namespace

Array nd::Arange(const Scalar& start, const std::optional<Scalar>& stop, const Scalar& step,
                 DType dtype, Device device) {
  ArangeOp call;
  call.start = start;
  call.stop = stop;
  call.step = step;
  call.dtype = dtype;
  call.device = device;
  return Dispatch(call);
}

Array nd::Linspace(const Scalar& start, const Scalar& stop, int64_t num, bool endpoint, DType dtype,
                   Device device) {
  LinspaceOp call;
  call.start = start;
  call.stop = stop;
  call.num = num;
  call.endpoint = endpoint;
  call.dtype = dtype;
  call.device = device;
  return Dispatch(call);
}

void RegisterRangeOps(OpRegistry& ops) {
  ops.Add<ArangeOp>("array.arange",
                    "Values from `start` up to `stop`, `step` apart.\n\n"
                    "Integers are exact. Other values are computed in float64 and converted once.")
      .Required("start", &ArangeOp::start,
                "The first value. With no `stop` it is the stop, from 0.")
      .Optional("stop", &ArangeOp::stop, "The value to stop before.")
      .Optional("step", &ArangeOp::step, "The distance between values. It may be negative.")
      .Optional(
          "dtype", &ArangeOp::dtype,
          "By default that of `out`, or else int64 for integer arguments and float32 for others.")
      .Optional("device", &ArangeOp::device, "By default with `out`, or on the CPU.")
      .With(MayRequireGrad);

  ops.Add<LinspaceOp>("array.linspace",
                      "A number of evenly spaced values from `start` to `stop`.\n\n"
                      "They are computed in float64. An integer dtype rounds them down, and is "
                      "exact between whole numbers.")
      .Required("start", &LinspaceOp::start, "The first value.")
      .Required("stop", &LinspaceOp::stop, "The end of the interval.")
      .Optional("num", &LinspaceOp::num, "The number of values.")
      .Optional("endpoint", &LinspaceOp::endpoint,
                "Whether `stop` is the last value, or one step past it.")
      .With(DTypeAndDevice)
      .With(MayRequireGrad);
}

}  // namespace ndforge
