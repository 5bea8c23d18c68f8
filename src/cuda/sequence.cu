#include "backend/sequence.h"

#include <cmath>

#include "cuda/kernels.h"
#include "cuda/launch.h"
#include "kernels/convert.h"

namespace ndforge::cuda {
namespace {

template <class T>
struct WriteTerm {
  NDF_INLINE void operator()(int64_t i) const {
    T& element = *reinterpret_cast<T*>(task.data + i * task.stride);
    if (task.terms == SequenceTask::Terms::kIntegers) {
      element = Convert<T>(static_cast<int64_t>(task.IntegerAt(i)));
    } else {
      const double real = task.RealAt(static_cast<double>(i));
      element = Convert<T>(task.terms == SequenceTask::Terms::kReals ? real : std::floor(real));
    }
  }

  SequenceTask task;
};

}  // namespace

Status Sequence(Queue queue, const SequenceTask& task) noexcept {
  return VisitDType(task.dtype,
                    [&]<class T>() { return LaunchEach(queue, task.size, WriteTerm<T>{task}); });
}

}  // namespace ndforge::cuda
