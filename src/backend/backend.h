// What a device implements. The CUDA backend is another library, so no exception crosses this line.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "backend/loop.h"
#include "base/dtype.h"
#include "base/inline.h"
#include "c_api.h"
#include "kernels/stream.h"

namespace ndforge {

// Formulas are numbered by their place in a list, so a backend fits only the release that it was
// built with. The number covers this file's layout between releases.
inline constexpr const char* kBackendVersion = NDFORGE_VERSION "/9";

struct [[nodiscard]] Status {
  NDFErrorKind kind = NDF_NO_ERROR;
  const char* message = "";  // Never freed.

  bool ok() const { return kind == NDF_NO_ERROR; }
};

// Where work goes. The CPU ignores it.
struct Queue {
  int device;
  void* stream;
};

// A formula from src/kernels with its parameters, stripped of its type.
class Formula {
 public:
  template <class List, class F>
  static Formula Of(const F& formula) {
    static_assert(List::template kIndexOf<F> < List::kSize, "add the formula to its family's list");
    static_assert(sizeof(F) <= sizeof(bytes_) && std::is_trivially_copyable_v<F>);
    Formula erased;
    erased.index_ = List::template kIndexOf<F>;
    std::memcpy(erased.bytes_.data(), &formula, sizeof(F));
    return erased;
  }

  int index() const { return index_; }

  template <class F>
  F As() const {
    F formula;
    std::memcpy(&formula, bytes_.data(), sizeof(F));
    return formula;
  }

 private:
  int index_ = 0;
  std::array<std::byte, 80> bytes_;
};

// Numbers among the inputs of a formula on 16-bit floats. An immediate of that dtype would round
// them, so the formula gets these in its place.
struct WideNumbers {
  NDF_INLINE bool Has(size_t input) const { return ((inputs >> input) & 1) != 0; }

  uint32_t inputs = 0;  // A bit for each.
  std::array<float, kMaxOperands - 1> values;
};

// Applies one of ElementwiseFormulas. The operands are its output, then its inputs; the backend
// converts any whose dtype is not the formula's. The output may be the very same view as an input.
struct MapTask {
  Formula formula;
  DType input_dtype;
  DType output_dtype;
  WideNumbers numbers;
  Loop loop;

  DType KernelDType(int operand) const { return operand == 0 ? output_dtype : input_dtype; }
};

// Fills an array from one of Samplers.
struct SampleTask {
  // Operand kIndex has no memory: its offsets count elements of the stream from `first_index`.
  static constexpr int kIndex = 0;
  static constexpr int kOutput = 1;

  Formula sampler;
  DType dtype;  // One of the sampler's. The backend converts to the output's.
  Rejection rejection;
  Stream stream;
  int64_t first_index;
  Loop loop;
};

// Reduces one axis with one of Reductions. The loop runs over the other axes, so it visits lines.
// Each line is cut into `parts`, and gives a partial result for each. Those of `reduce_pairwise`
// are as pairwise.h says, and those of `reduce` as the backend sees fit.
struct ReduceTask {
  static constexpr int kInput = 0;
  static constexpr int kOutput = 1;  // Has the reduction's Total type, and so has kCenter.
  static constexpr int kCenter = 2;

  int reduction;
  DType dtype;  // That the input is converted to.
  int64_t length;
  int64_t stride;  // In bytes, along a line.
  int64_t parts;
  int64_t part_stride;  // In bytes, in the output.
  bool is_dense;        // Whether a line's elements lie closer together than the lines do.
  // For argmin and argmax, else null: where each result first occurs, laid out like the output. The
  // input's own positions, laid out like the input, stand in for counting along the line.
  int64_t* output_positions;
  const int64_t* input_positions;
  Loop loop;
};

// Turns each line along an axis into a line of the output. The loop runs over the other axes. The
// output may be the very same view as the input.
struct LinesTask {
  static constexpr int kInput = 0;
  static constexpr int kOutput = 1;

  int64_t length;
  std::array<int64_t, 2> strides;  // In bytes, along a line.
  bool is_dense;
  Loop loop;
};

// Runs one of Scans. A line is cut into runs, each of which is scanned from left to right. Their
// totals form a line that is scanned in the same way, and each element after the first run is then
// joined to the result for the run before its own.
struct ScanTask : LinesTask {
  static constexpr int kRun = 8;

  bool is_serial;  // If so, each line is one run.
  int scan;
  DType dtype;  // In which it accumulates: float64 for an output of floats, else int64.
};

// Both operands have the same real float dtype.
struct SoftmaxTask : LinesTask {
  bool takes_log;
};

// Moves bytes between a device and the host or another device, and waits for them.
struct TransferTask {
  void* to;
  const void* from;
  size_t bytes;
};

// Work that a backend may do in one step, and that otherwise takes several.
enum class Fusion : uint8_t {
  kConvertedTotals,  // A reduction writes any dtype, not only the Total type, if lines have one
                     // part.
  kShortCircuit,     // `reduce` stops reading a line of bools once its extreme is known.
  kSoftmax,          // The kernel of that name.
};

// The lines that a reduction, or the like, works along.
struct LineShape {
  int64_t lines;
  int64_t length;
  bool is_dense;  // Whether a line's elements lie closer together than the lines do.
};

template <class Task>
using Kernel = Status (*)(Queue queue, const Task& task) noexcept;

// In indexing.h, matmul.h, sequence.h, sort.h and step.h.
struct LocateTask;
struct MatmulTask;
struct NonzeroTask;
struct NormTask;
struct PickTask;
struct SequenceTask;
struct SortTask;
struct StepTask;

struct Backend {
  const char* version;  // First in every version.

  Status (*count_devices)(int* count) noexcept;

  Status (*allocate)(Queue queue, size_t bytes, void** data) noexcept;
  // The memory may still be in use on the default stream, but on no other.
  void (*release)(int device, void* data, size_t bytes) noexcept;
  // Gives the freed memory that is kept for reuse back to the system.
  Status (*empty_cache)(int device) noexcept;

  // Waits for all of a device's work.
  Status (*synchronize)(int device) noexcept;
  // Makes `consumer`, a stream, wait for what is in `queue`.
  Status (*order_after)(Queue queue, void* consumer) noexcept;

  // Whether it has that fusion, and it pays for such lines. A kernel that it lacks only fails.
  bool (*supports)(Fusion fusion, const LineShape& shape) noexcept;
  // How many parts `reduce` takes each line in: 1, or fewer than its length.
  int64_t (*count_parts)(int64_t lines, int64_t length, bool is_dense) noexcept;

  Kernel<TransferTask> transfer;
  Kernel<Loop> copy;  // Converts operand 1 into operand 0. They do not overlap.
  Kernel<MapTask> map;
  Kernel<SampleTask> sample;
  Kernel<ReduceTask> reduce;           // For extremes and integers, which no order changes.
  Kernel<ReduceTask> reduce_pairwise;  // For the others.
  Kernel<SoftmaxTask> softmax;
  Kernel<ScanTask> scan;
  Kernel<SortTask> sort;
  Kernel<SequenceTask> sequence;
  Kernel<LocateTask> locate;
  Kernel<NonzeroTask> nonzero;
  Kernel<PickTask> gather;
  Kernel<PickTask> scatter;
  Kernel<MatmulTask> matmul;
  Kernel<StepTask> step;
  Kernel<NormTask> norm;
};

// The one symbol that a backend library exports.
inline constexpr const char* kBackendEntryName = "NDFGetBackend";
using BackendEntry = const Backend* (*)();

}  // namespace ndforge
