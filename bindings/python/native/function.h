// Calling an op with Python's arguments.
#pragma once

#include <algorithm>
#include <array>

#include "arguments.h"
#include "object.h"

namespace ndf::python {

// An op's arguments, then `out`. Null keeps a default.
using Slots = std::array<PyObject*, kMaxArgs + 1>;

// What an op that gives several arrays returns: the list, or a tuple if they have names.
Object ResultsOf(const NDFOpInfo& op, Object list);

class Function {
 public:
  explicit Function(const char* op_name) : op_(op_name), info_(op_.info()) {}

  const NDFOpInfo& info() const { return info_; }

  // Clearing all the slots is slow enough to show in a small call, and few ops need it.
  void Clear(Slots& slots) const {
    constexpr int kUsual = 8;
    std::fill_n(slots.begin(), kUsual, nullptr);
    if (info_.num_args >= kUsual) slots.fill(nullptr);
  }

  Object Run(const Slots& slots) const;

  // Runs the op on its first arguments.
  Object Run(std::initializer_list<PyObject*> first, PyObject* out = nullptr) const {
    Slots slots;
    Clear(slots);
    for (size_t i = 0; i < first.size(); ++i) slots[i] = first.begin()[i];
    slots[info_.num_args] = out;
    return Run(slots);
  }

 private:
  Op op_;
  const NDFOpInfo& info_;
};

}  // namespace ndf::python
