// A thread scans one run of one line. If lines are cut into several runs, it first finds each run's
// total, and then what comes before each run.

#include "base/arithmetic.h"
#include "cuda/any_dtype.h"
#include "cuda/kernels.h"
#include "cuda/launch.h"
#include "cuda/layout.h"
#include "kernels/formulas.h"

namespace ndforge::cuda {
namespace {

enum class Stage : uint8_t { kTotals, kCarries, kResults };

template <class R, class A>
struct ScanKernel {
  NDF_INLINE void operator()(int64_t block, int thread) const {
    const int64_t task = block * kThreadsPerBlock + thread;
    if (task >= Threads()) return;
    A total = scalar::kScanStart<R, A>;
    if (stage == Stage::kCarries) {
      for (int64_t at = task; at < lines * runs; at += lines) {
        const A of_run = carries[at];
        carries[at] = total;
        total = R::Combine(total, of_run);
      }
      return;
    }
    if (stage == Stage::kResults && runs > 1) total = carries[task];
    const int64_t run = Layout<2>::Divide(task, lines);
    const auto offsets = layout.OffsetsOf(task - run * lines);
    for (int64_t i = run * run_length; i < std::min((run + 1) * run_length, length); ++i) {
      const auto at = [&](int k) { return data[k] + offsets[k] + i * strides[k]; };
      WithType(RealElementTypes(), dtypes[ScanTask::kInput], [&]<class T>(T /*model*/) {
        total = R::Combine(total, Convert<A>(*reinterpret_cast<const T*>(at(ScanTask::kInput))));
      });
      if (stage == Stage::kTotals) continue;
      WithType(RealElementTypes(), dtypes[ScanTask::kOutput], [&]<class T>(T /*model*/) {
        *reinterpret_cast<T*>(at(ScanTask::kOutput)) = Convert<T>(total);
      });
    }
    if (stage == Stage::kTotals) carries[task] = total;
  }

  NDF_INLINE int64_t Threads() const { return stage == Stage::kCarries ? lines : lines * runs; }

  Stage stage;
  int64_t lines;
  int64_t length;
  int64_t runs;
  int64_t run_length;
  std::array<std::byte*, 2> data;
  std::array<DType, 2> dtypes;
  std::array<int64_t, 2> strides;
  A* carries;
  Layout<2> layout;
};

template <class R, class A>
Status RunScan(Queue queue, const ScanTask& task) {
  const auto& operands = task.loop.operands;
  // One thread goes through a line's runs, so there are no more of them than a run has elements.
  const auto balanced = static_cast<int64_t>(std::sqrt(static_cast<double>(task.length)));
  const int64_t runs = std::clamp<int64_t>(DivideUp(int64_t{1} << 17, task.loop.size), 1, balanced);
  Temporary carries;
  if (runs > 1) NDF_CUDA_TRY(carries.Allocate(queue, task.loop.size * runs * sizeof(A)));
  ScanKernel<R, A> kernel{.stage = Stage::kResults,
                          .lines = task.loop.size,
                          .length = task.length,
                          .runs = runs,
                          .run_length = DivideUp(task.length, runs),
                          .data = {operands[0].data, operands[1].data},
                          .dtypes = {operands[0].dtype, operands[1].dtype},
                          .strides = task.strides,
                          .carries = reinterpret_cast<A*>(carries.data()),
                          .layout = {task.loop, task.loop.ndim}};
  for (const Stage stage : {Stage::kTotals, Stage::kCarries, Stage::kResults}) {
    if (runs == 1 && stage != Stage::kResults) continue;
    kernel.stage = stage;
    NDF_CUDA_TRY(Launch(queue, DivideUp(kernel.Threads(), kThreadsPerBlock), kernel));
  }
  return {};
}

}  // namespace

Status Scan(Queue queue, const ScanTask& task) noexcept {
  return scalar::Scans::Visit(task.scan, [&]<class R>() {
    return task.dtype == DType::kFloat64 ? RunScan<R, double>(queue, task)
                                         : RunScan<R, int64_t>(queue, task);
  });
}

}  // namespace ndforge::cuda
