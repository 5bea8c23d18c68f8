#include "launch/reduce.h"

#include <bit>
#include <cstdlib>

#include "backend/pairwise.h"
#include "base/long_call.h"
#include "launch/copy.h"
#include "launch/loop_builder.h"
#include "launch/submit.h"

namespace ndforge {
namespace {

bool IsDensest(const Array& x, int axis) {
  for (int other = 0; other < x.ndim(); ++other) {
    const int64_t step = std::abs(x.strides()[other]);
    if (x.shape()[other] > 1 && step != 0 && step < std::abs(x.strides()[axis])) return false;
  }
  return true;
}

// Changes `shape`, which is x's, so that the longest evenly spaced run of `axes` is one axis, which
// it returns. The run's other axes get size one.
int MergeLongestRun(const Array& x, AxisSet axes, Dims& shape) {
  const Dims& strides = x.strides();
  for (bool merged = axes.count() > 1; std::exchange(merged, false);) {
    for (int inner = 0; inner < shape.size(); ++inner) {
      for (int outer = 0; outer < shape.size() && axes[inner] && shape[inner] > 1; ++outer) {
        if (outer == inner || !axes[outer] || shape[outer] == 1) continue;
        if (strides[outer] != strides[inner] * shape[inner]) continue;
        shape[inner] *= std::exchange(shape[outer], 1);
        merged = true;
      }
    }
  }
  int longest = -1;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (axes[axis] && (longest < 0 || shape[axis] > shape[longest])) longest = axis;
  }
  return longest;
}

// The same for the last axes that backend/pairwise.h makes one line of. It gives nothing if their
// elements are not evenly spaced in row-major order.
std::optional<int> MergeLastRun(const Array& x, AxisSet axes, Dims& shape) {
  int inner = shape.size() - 1;
  while (inner >= 0 && (!axes[inner] || shape[inner] == 1)) --inner;
  for (int outer = inner - 1; outer >= 0 && axes[outer] && shape[inner] < pairwise::kLongAxis;
       --outer) {
    if (shape[outer] > 1 && x.strides()[outer] != x.strides()[inner] * shape[inner]) return {};
    shape[inner] *= std::exchange(shape[outer], 1);
  }
  return inner;
}

// One launch. It shrinks `axis` to its number of parts, or only converts if `axis` is negative.
// `positions`, unless null, holds where x's elements came from, and gets where the results do.
Array ReduceAxis(const Reduction& reduction, const Array& x, int axis, const Array* center,
                 Array* positions) {
  const Backend& backend = BackendFor(x.device());
  Dims shape = x.shape();
  ReduceTask task;
  task.reduction = reduction.index;
  task.dtype = reduction.dtype;
  task.length = axis < 0 ? 1 : std::exchange(shape[axis], 1);
  task.stride = axis < 0 ? 0 : x.strides()[axis] * ItemSize(x.dtype());
  task.is_dense = axis >= 0 && IsDensest(x, axis);
  const Dims starts = shape;
  const int64_t lines = CountElements(starts);
  const LineShape line_shape{lines, task.length, task.is_dense};
  const bool is_of_mask = x.dtype() == DType::kBool && reduction.dtype == DType::kUInt8;
  const bool short_circuits = is_of_mask && backend.supports(Fusion::kShortCircuit, line_shape);
  task.parts =
      lines == 0 || short_circuits ? 1 : backend.count_parts(lines, task.length, task.is_dense);
  if (reduction.is_ordered)
    task.parts = std::max<int64_t>(DivideUp(task.length, pairwise::kPartLength), 1);
  if (axis >= 0) shape[axis] = task.parts;

  const Dims strides =
      x.is_contiguous() ? RowMajorStrides(shape) : DenseStridesLike(shape, x.strides());
  const bool converts = reduction.wanted_dtype && task.parts == 1 &&
                        backend.supports(Fusion::kConvertedTotals, line_shape);
  const DType dtype =
      converts ? reduction.wanted_dtype.value_or(reduction.total_dtype) : reduction.total_dtype;
  Array totals(shape, strides, dtype, x.device());
  task.part_stride = axis < 0 ? 0 : strides[axis] * ItemSize(dtype);
  task.input_positions = task.output_positions = nullptr;
  Array earlier_positions;
  if (positions != nullptr) {
    earlier_positions = std::exchange(*positions, Array(shape, strides, DType::kInt64, x.device()));
    task.input_positions = reinterpret_cast<const int64_t*>(earlier_positions.data());
    task.output_positions = reinterpret_cast<int64_t*>(positions->data());
  }
  if (lines == 0) return totals;

  const Element zero{.dtype = reduction.total_dtype, .bytes = {}};
  LoopBuilder builder(task.loop, starts, lines);
  // Empty lines start nowhere, and their data may be null.
  task.length > 0 ? builder.Add(x) : builder.Add(x.data(), x.dtype(), Dims::Filled(x.ndim(), 0));
  // An extreme's truth is the same without a conversion, though its position may not be.
  if (is_of_mask && !short_circuits && positions == nullptr) {
    task.loop.operands[ReduceTask::kInput].dtype = DType::kUInt8;
  }
  builder.Add(totals);
  center != nullptr ? builder.Add(*center) : builder.Add(zero);
  builder.Finish();
  AnnounceWork(x.size());
  Submit(reduction.is_ordered ? &Backend::reduce_pairwise : &Backend::reduce, task, totals);
  return totals;
}

bool HasMoreToReduce(const Dims& shape, AxisSet axes) {
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (axes[axis] && shape[axis] > 1) return true;
  }
  return false;
}

Reduction MergerOf(const Reduction& reduction) {
  const bool is_sum = reduction.merger == scalar::Reductions::kIndexOf<scalar::SumReduction>;
  if (is_sum) return Reduction::Of<scalar::SumReduction>(reduction.total_dtype);
  return {reduction.merger, reduction.merger, reduction.total_dtype, reduction.total_dtype,
          reduction.is_ordered};
}

Array ReduceFully(Reduction reduction, const Array& x, AxisSet axes, const Array* center,
                  Array* positions) {
  Dims shape = x.shape();
  const std::optional<int> merged =
      reduction.is_ordered ? MergeLastRun(x, axes, shape) : MergeLongestRun(x, axes, shape);
  if (!merged) return ReduceFully(reduction, CopyOf(x), axes, center, positions);
  const int axis = *merged;
  const std::optional<DType> wanted = reduction.wanted_dtype;
  if (axis < 0 || HasMoreToReduce(shape, AxisSet(axes).reset(axis))) reduction.wanted_dtype.reset();
  Array totals = shape == x.shape()
                     ? ReduceAxis(reduction, x, axis, center, positions)
                     : ReduceAxis(reduction, x.View(shape, x.strides()), axis, center, positions);
  if (HasMoreToReduce(totals.shape(), axes)) {
    Reduction merger = MergerOf(reduction);
    merger.wanted_dtype = wanted;
    totals = ReduceFully(merger, totals, axes, nullptr, positions);
  }
  return totals;
}

void DescribeLines(LinesTask& task, const Array& x, int axis, const Array& out) {
  Dims starts = out.shape();
  task.length = std::exchange(starts[axis], 1);
  task.strides = {x.strides()[axis] * ItemSize(x.dtype()),
                  out.strides()[axis] * ItemSize(out.dtype())};
  task.is_dense = IsDensest(x, axis);

  LoopBuilder builder(task.loop, starts, out.size() / task.length);
  builder.Add(x);
  builder.Add(out);
  builder.Finish();
  AnnounceWork(out.size());
}

}  // namespace

Array Reduce(const Reduction& reduction, const Array& x, AxisSet axes, const Array* center) {
  if (x.size() > 0) return ReduceFully(reduction, x, axes, center, nullptr);
  // One empty axis stands for all that are reduced.
  Dims shape = x.shape();
  int empty_axis = -1;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (!axes[axis]) continue;
    if (std::exchange(shape[axis], 1) == 0) empty_axis = axis;
  }
  if (empty_axis >= 0) shape[empty_axis] = 0;
  const Array nothing(shape, x.dtype(), x.device());
  return ReduceAxis(reduction, nothing, empty_axis, center, nullptr);
}

bool IsAnyTrue(const Array& mask) {
  if (mask.device().is_meta()) return false;
  const auto greatest = Reduction::Of<scalar::MaxReduction>(DType::kUInt8);
  const Array any = Reduce(greatest, mask, AllAxes(mask.ndim()));
  return *Contiguous(any, any.dtype(), Device()).data() != std::byte{0};
}

Array Locate(const Reduction& extreme, const Array& x, int axis) {
  Array positions;
  ReduceFully(extreme, x, AxisSet().set(axis), nullptr, &positions);
  return positions;
}

bool SoftmaxInOneStep(const Array& x, AxisSet axes, bool takes_log, const Array& out) {
  if (axes.count() != 1 || x.size() == 0) return false;
  const int axis = std::countr_zero(axes.to_ullong());
  const LineShape lines{x.size() / x.shape()[axis], x.shape()[axis], IsDensest(x, axis)};
  if (!Supports(x.device(), Fusion::kSoftmax, lines)) return false;
  if (out.dtype() != x.dtype() || !kFloatTypes.Has(x.dtype()) || IsOverwrittenEarly(x, out))
    return false;
  SoftmaxTask task;
  task.takes_log = takes_log;
  DescribeLines(task, x, axis, out);
  Submit(&Backend::softmax, task, out);
  return true;
}

void Scan(int scan, DType dtype, const Array& x, int axis, const Array& out, bool is_serial) {
  if (out.size() == 0) return;
  const Array input = IsOverwrittenEarly(x, out) ? CopyOf(x) : x;
  ScanTask task;
  task.scan = scan;
  task.is_serial = is_serial || (scan == scalar::Scans::kIndexOf<scalar::ProductReduction> &&
                                 dtype == DType::kFloat64);
  task.dtype = dtype;
  DescribeLines(task, input, axis, out);
  Submit(&Backend::scan, task, out);
}

}  // namespace ndforge
