#include "autograd/higher_order.h"

namespace ndforge {

Array RunAndRecord(const std::function<void(Tape&)>& differentiate,
                   const std::function<Array()>& run) {
  const GraphMode as_one_step(false);
  Array result;
  Output out(result);
  Tape tape(nullptr);
  differentiate(tape);
  tape.BeforeRun(kGradientName, out, true);
  out.Set(run());
  tape.AfterRun(kGradientName, out, true);
  return result;
}

}  // namespace ndforge
