#include "mxnet/variable.h"

#include "autograd/grad_mode.h"
#include "autograd/gradients.h"
#include "base/error.h"
#include "ops/ops.h"

namespace ndforge::mxnet {

Array Variable::Mark(const Array& x, uint32_t request, const Array& grad) {
  enum Request : uint8_t { kNothing = 0, kOverwrite = 1, kAdd = 3 };
  if (request == kNothing) return x.Detached();
  if (request != kOverwrite && request != kAdd)
    Refuse("a request must be 0, 1 or 3, but is {}", request);
  Array leaf = AsLeaf(x);  // It may hold integers.
  SetGrad(leaf, grad);
  NodeOf(leaf)->accumulator = std::make_shared<Variable>(request == kAdd);
  return leaf;
}

Variable* Variable::Of(const Array& x) {
  return IsLeaf(x) ? dynamic_cast<Variable*>(NodeOf(x)->accumulator.get()) : nullptr;
}

void Variable::Accumulate(const Array& total, const Array& grad) {
  is_fresh = true;
  const GradModeScope unrecorded(GradMode::kBypass);
  adds_ ? nd::Add(total, grad, &total) : nd::Copy(grad, &total);
}

}  // namespace ndforge::mxnet
