#include "launch/sort.h"

#include "backend/sort.h"
#include "base/long_call.h"
#include "core/views.h"
#include "launch/copy.h"
#include "launch/submit.h"

namespace ndforge {
namespace {

DType SortedType(DType dtype) {
  if (kFloatTypes.Has(dtype)) return ComputeType(dtype);
  return ItemSize(dtype) < 4 ? DType::kInt32 : dtype;
}

void Sort(const Array& x, const Ordering& ordering, bool gives_positions, const Array& out) {
  if (out.size() == 0) return;
  AnnounceWork(x.size());
  const int last = x.ndim() - 1;
  const Array input =
      Contiguous(SwapAxes(x, ordering.axis, last), SortedType(x.dtype()), x.device());
  const Array target = SwapAxes(out, ordering.axis, last);
  const DType dtype = gives_positions ? DType::kInt64 : input.dtype();
  const bool is_direct =
      target.is_contiguous() && target.dtype() == dtype && !target.MayOverlap(input);
  const Array output = is_direct ? target : Array(target.shape(), dtype, x.device());
  const SortTask task{
      .type = VisitDType(input.dtype(), []<class T>() { return SortedTypes::kIndexOf<T>; }),
      .is_descending = ordering.is_descending,
      .gives_positions = gives_positions,
      .lines = output.size() / ordering.count,
      .length = input.shape()[last],
      .count = ordering.count,
      .input = input.data(),
      .output = output.data()};
  Submit(&Backend::sort, task, output);
  if (!is_direct) Copy(target, output);
}

}  // namespace

void SortValues(const Array& x, const Ordering& ordering, const Array& out) {
  Sort(x, ordering, false, out);
}

void SortPositions(const Array& x, const Ordering& ordering, const Array& out) {
  Sort(x, ordering, true, out);
}

}  // namespace ndforge
