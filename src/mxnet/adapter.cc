#include "mxnet/adapter.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "launch/copy.h"

namespace ndforge::mxnet {
namespace {

// MXNet does not tell () from (1,).
Array ShapedLike(const Array& result, const Array& given) {
  const bool are_single = result.ndim() + given.ndim() == 1 && result.size() == given.size();
  return are_single ? Reshaped(result, given.shape()) : result;
}

void CheckOutput(const Array& result, DType dtype, Array given) {
  Output(given).Prepare(ShapedLike(result, given).shape(), dtype, result.device());
  // The copy would refuse too, but perhaps only after an earlier output was written.
  if (modes.is_recording && RequiresGrad(result) && ViewsLeaf(given) && !given.IsSameView(result)) {
    Refuse("cannot record a write into a leaf, which a marked variable is; write to a copy");
  }
}

void CopyInto(const Array& given, const Array& result) {
  if (!given.IsSameView(result)) nd::Copy(ShapedLike(result, given), &given);
}

}  // namespace

Array Adapter::Fresh(Array result, DType dtype) const {
  bool is_shared = false;
  bool has_scalar_input = false;
  op->ForEachArray(*this, [&](const Array& input) {
    is_shared = is_shared || result.storage().SharesVersion(input.storage());
    has_scalar_input = has_scalar_input || input.ndim() == 0;
  });
  if (is_shared || !result.is_contiguous() || result.dtype() != dtype) {
    result = nd::Copy(result, nullptr, dtype);
  }
  if (result.ndim() == 0 && !modes.has_numpy_shapes() && !has_scalar_input)
    return Flattened(result);
  return result;
}

void Adapter::Deliver(Array result, DType dtype, Output& out) const {
  if (out.given() == nullptr) return out.Set(Fresh(std::move(result), dtype));
  CheckOutput(result, dtype, *out.given());
  CopyInto(*out.given(), result);
}

void Adapter::DeliverPositions(Array positions, const Array& data, Output& out) const {
  const int64_t length = data.size() / std::max<int64_t>(positions.size(), 1);
  RequireExactIndices(data.dtype(), length, "cast the input to float64");
  Deliver(std::move(positions), data.dtype(), out);
}

void Adapter::DeliverAll(std::span<const Array> results, Output& out) const {
  CheckOutputs(results, out);
  std::vector<Array> delivered(out.given_list().begin(), out.given_list().end());
  delivered.resize(results.size());
  std::vector<Array> sources(results.size());
  for (size_t i = 0; i < results.size(); ++i) {
    const Array& result = results[i];
    // One output could otherwise overwrite the input that a later result views.
    const bool is_in_place = !delivered[i].is_none() && delivered[i].IsSameView(result);
    sources[i] = is_in_place ? result : Fresh(result, result.dtype());
  }
  for (size_t i = 0; i < results.size(); ++i) {
    if (!delivered[i].is_none()) CopyInto(delivered[i], sources[i]);
    out.Append(delivered[i].is_none() ? sources[i] : delivered[i]);
  }
}

void RequireOutputCount(const Output& out, size_t count) {
  if (out.given_list().empty() || out.given_list().size() == count) return;
  Refuse("has {} outputs, but was given {}", count, out.given_list().size());
}

void CheckOutputs(std::span<const Array> results, const Output& out) {
  RequireOutputCount(out, results.size());
  for (size_t i = 0; const Array& given : out.given_list()) {
    const Array& result = results[i++];
    if (!given.is_none()) CheckOutput(result, result.dtype(), given);
  }
}

Scalar CastNumber(const Scalar& number, DType dtype) {
  if (dtype == DType::kBool) return Scalar(!number.Equals(0));
  if (!kIntegerTypes.Has(dtype)) return number;
  const std::optional<Int128> exact = number.ToWhole();
  const std::optional<Int128> whole =
      exact ? exact : Scalar(std::trunc(number.ToDouble())).ToWhole();
  if (!whole) Refuse("{} does not fit in {}", number, dtype);
  const int64_t unused_bits = 64 - 8 * ItemSize(dtype);
  const uint64_t high = static_cast<uint64_t>(*whole) << unused_bits;
  return kSignedTypes.Has(dtype) ? Scalar(static_cast<int64_t>(high) >> unused_bits)
                                 : Scalar(high >> unused_bits);
}

void RequireExactIndices(DType dtype, int64_t length, std::string_view fix) {
  const int64_t greatest = VisitDType(dtype, []<class T>() -> int64_t {
    if constexpr (kIsHalf<T>) return std::is_same_v<T, Float16> ? 2048 : 256;
    constexpr int kDigits = std::min(std::numeric_limits<T>::digits, 62);
    return (int64_t{1} << kDigits) - (std::is_floating_point_v<T> ? 0 : 1);
  });
  if (length - 1 > greatest) {
    Refuse("dtype {} cannot hold every index of {} elements: {}", dtype, length, fix);
  }
}

}  // namespace ndforge::mxnet
