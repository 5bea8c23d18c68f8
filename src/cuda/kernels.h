#pragma once

#include "backend/backend.h"
#include "kernels/formulas.h"

namespace ndforge::cuda {

Status Copy(Queue queue, const Loop& loop) noexcept;
Status Map(Queue queue, const MapTask& task) noexcept;
Status Sample(Queue queue, const SampleTask& task) noexcept;
Status Reduce(Queue queue, const ReduceTask& task) noexcept;
Status ReducePairwise(Queue queue, const ReduceTask& task) noexcept;
bool SuitsSoftmax(const LineShape& shape) noexcept;
Status Softmax(Queue queue, const SoftmaxTask& task) noexcept;
Status Scan(Queue queue, const ScanTask& task) noexcept;
Status Sort(Queue queue, const SortTask& task) noexcept;
Status Sequence(Queue queue, const SequenceTask& task) noexcept;
Status Locate(Queue queue, const LocateTask& task) noexcept;
Status Nonzero(Queue queue, const NonzeroTask& task) noexcept;
Status Gather(Queue queue, const PickTask& task) noexcept;
Status Scatter(Queue queue, const PickTask& task) noexcept;
Status ScatterAdd(Queue queue, const PickTask& task) noexcept;
Status Matmul(Queue queue, const MatmulTask& task) noexcept;
Status Step(Queue queue, const StepTask& task) noexcept;
Status Norm(Queue queue, const NormTask& task) noexcept;

// A condition stays a bool, whatever the dtype of the values that it chooses between.
template <class F>
inline constexpr bool kStartsWithMask = std::is_same_v<F, scalar::WhereFn>;

// The same as Map, when every operand has the dtype that the kernel takes.
Status MapWithoutConversion(Queue queue, const MapTask& task) noexcept;

}  // namespace ndforge::cuda
