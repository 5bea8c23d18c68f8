#include "launch/sequence.h"

#include "backend/sequence.h"
#include "base/long_call.h"
#include "launch/submit.h"

namespace ndforge {
namespace {

void Run(SequenceTask task, const Array& to) {
  if (to.size() == 0) return;
  task.data = to.data();
  task.dtype = to.dtype();
  task.size = to.size();
  task.stride = to.strides()[0] * ItemSize(to.dtype());
  AnnounceWork(to.size());
  Submit(&Backend::sequence, task, to);
}

}  // namespace

void FillIntegerSequence(const Array& to, int64_t start, int64_t step) {
  Run({.integer_start = static_cast<uint64_t>(start), .integer_step = static_cast<uint64_t>(step)},
      to);
}

void FillRealSequence(const Array& to, double start, double step, bool floors) {
  using enum SequenceTask::Terms;
  Run({.terms = floors ? kFlooredReals : kReals, .start = start, .step = step}, to);
}

}  // namespace ndforge
