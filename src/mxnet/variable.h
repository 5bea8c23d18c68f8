// MXNet's rules for a leaf, which it calls a marked variable.
#pragma once

#include <atomic>
#include <cstdint>

#include "autograd/graph.h"

namespace ndforge::mxnet {

class Variable final : public Accumulator {
 public:
  // x as a leaf whose gradient goes to `grad`. MXNet's `request` is 1 to overwrite that, 3 to add
  // to it, or 0 for a constant instead.
  static Array Mark(const Array& x, uint32_t request, const Array& grad);

  // Null unless x has been marked. It lasts as long as x does.
  static Variable* Of(const Array& x);

  explicit Variable(bool adds) : adds_(adds) {}

  void Accumulate(const Array& total, const Array& grad) override;

  std::atomic<bool> is_fresh = false;  // Set by each backward pass that reaches it.

 private:
  bool adds_;
};

}  // namespace ndforge::mxnet
