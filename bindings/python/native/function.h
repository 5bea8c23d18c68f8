// Calling an op with Python's arguments.
#pragma once

#include <array>
#include <vector>

#include "arguments.h"
#include "object.h"

namespace ndf::python {

// An op's arguments, then `out`. Null keeps a default.
using Slots = std::array<PyObject*, kMaxArgs + 1>;

class Function {
 public:
  explicit Function(const char* op_name) : op_(op_name), info_(op_.info()) {}

  const NDFOpInfo& info() const { return info_; }

  Object Run(const Slots& slots) const;

  // Runs the op on its first arguments.
  Object Run(std::initializer_list<PyObject*> first, PyObject* out = nullptr) const {
    Slots slots;
    for (size_t i = 0; std::cmp_less(i, info_.num_args); ++i) {
      slots[i] = i < first.size() ? first.begin()[i] : nullptr;
    }
    slots[info_.num_args] = out;
    return Run(slots);
  }

 private:
  Op op_;
  const NDFOpInfo& info_;
};

}  // namespace ndf::python
