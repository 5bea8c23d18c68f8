// A thread scans one run of one line. If lines have several, an earlier launch finds their totals,
// which are scanned in the same way.

#include "cuda/kernels.h"
#include "cuda/lines.h"
#include "kernels/formulas.h"

namespace ndforge::cuda {
namespace {

constexpr int kRun = ScanTask::kRun;

template <class R, class A>
struct ScanRun {
  NDF_INLINE void operator()(int64_t index) const {
    constexpr int kIn = LinesTask::kInput;
    // Neighbouring threads read neighbouring elements.
    const int64_t outer = inner.Quotient(index);
    const int64_t rest = index - outer * inner.value();
    const int64_t run = is_dense ? rest : outer;
    const auto offsets = layout.OffsetsOf(is_dense ? outer : rest);
    const LineAs<A, kRun> line{data[kIn] + offsets[kIn], strides[kIn], dtypes[kIn]};
    const A before = finds_totals || run == 0 ? scalar::kScanStart<R, A>
                                              : of_runs[index - (is_dense ? 1 : inner.value())];
    const int64_t end = std::min(length, (run + 1) * run_length);
    A total = scalar::kScanStart<R, A>;
    NDF_NO_UNROLL
    for (int64_t position = run * run_length; position < end; position += kRun) {
      const auto count = static_cast<int>(std::min<int64_t>(end - position, +kRun));
      Packet<A, kRun> values = line.RunAt(position, count);
      for (int i = 0; i < kRun; ++i) {
        if (i < count) total = R::Combine(total, values.elements[i]);
        values.elements[i] = R::Combine(before, total);
      }
      if (!finds_totals) Store(values, offsets[LinesTask::kOutput], position, count);
    }
    if (finds_totals) of_runs[index] = total;
  }

  NDF_INLINE void Store(const Packet<A, kRun>& values, int64_t offset, int64_t position,
                        int count) const {
    constexpr int kOut = LinesTask::kOutput;
    WithType(RealElementTypes(), dtypes[kOut], [&]<class T>(T /*model*/) {
      // Floats accumulate in float64, and integers in int64.
      if constexpr (std::is_integral_v<T> == std::is_integral_v<A>) {
        Packet<T, kRun> results;
        for (int i = 0; i < kRun; ++i) results.elements[i] = Convert<T>(values.elements[i]);
        StoreRun(results, data[kOut] + offset + position * strides[kOut], strides[kOut], count);
      }
    });
  }

  bool finds_totals;
  bool is_dense;
  Divisor inner;  // The number of runs in a line if that is dense, and else of lines.
  int64_t length;
  int64_t run_length;
  std::array<std::byte*, 2> data;
  std::array<DType, 2> dtypes;
  std::array<int64_t, 2> strides;
  A* of_runs;  // One for each thread.
  Layout<2> layout;
};

// The scan, in place, of the totals that `task` has found.
ScanTask OfTotals(const ScanTask& task, std::byte* totals, int64_t runs) {
  const int64_t size = ItemSize(task.dtype);
  const int64_t lines = task.loop.size;
  ScanTask next = task;
  next.length = runs;
  next.strides.fill(task.is_dense ? size : lines * size);
  next.loop.ndim = 1;
  next.loop.shape[0] = lines;
  for (const int k : {LinesTask::kInput, LinesTask::kOutput}) {
    next.loop.operands[k] = {totals, task.dtype, false, {task.is_dense ? runs * size : size}};
  }
  return next;
}

template <class R, class A>
Status RunScan(Queue queue, const ScanTask& task) {
  const auto& operands = task.loop.operands;
  const int64_t run_length = task.is_serial ? task.length : kRun;
  const int64_t runs = DivideUp(task.length, run_length);
  const int64_t threads = runs * task.loop.size;
  Temporary of_runs;
  if (runs > 1) NDF_CUDA_TRY(of_runs.Allocate(queue, threads * sizeof(A)));
  ScanRun<R, A> kernel{.finds_totals = true,
                       .is_dense = task.is_dense,
                       .inner = Divisor(task.is_dense ? runs : task.loop.size),
                       .length = task.length,
                       .run_length = run_length,
                       .data = {operands[0].data, operands[1].data},
                       .dtypes = {operands[0].dtype, operands[1].dtype},
                       .strides = task.strides,
                       .of_runs = reinterpret_cast<A*>(of_runs.data()),
                       .layout = {task.loop, task.loop.ndim}};
  if (runs > 1) {
    NDF_CUDA_TRY(LaunchEach(queue, threads, kernel));
    NDF_CUDA_TRY((RunScan<R, A>(queue, OfTotals(task, of_runs.data(), runs))));
  }
  kernel.finds_totals = false;
  return LaunchEach(queue, threads, kernel);
}

}  // namespace

Status Scan(Queue queue, const ScanTask& task) noexcept {
  return scalar::Scans::Visit(task.scan, [&]<class R>() {
    return task.dtype == DType::kFloat64 ? RunScan<R, double>(queue, task)
                                         : RunScan<R, int64_t>(queue, task);
  });
}

}  // namespace ndforge::cuda
