#pragma once

#include <string>
#include <vector>

#include "function.h"

namespace ndf::python {

// An op, with the parameters that one Python function gives it.
class Signature {
 public:
  // `parameters` is a tuple that names arguments of the op, or `out`, and may mark them:
  //   "*"       The rest are keywords only.
  //   "*shape"  A list of integers that may also come as separate arguments.
  //   "x=out"   The argument is `out` too.
  //   "?mask"   The op's first argument, which must hold bools while its second does not.
  Signature(const char* op_name, PyObject* parameters);

  const NDFOpInfo& info() const { return function_.info(); }

  // The arguments are those of Python's vectorcall protocol.
  Object Call(PyObject* const* given, Py_ssize_t count, PyObject* keywords) const;

 private:
  struct Parameter {
    PyObject* name;
    int slot;
  };

  int SlotOf(std::string_view name) const;
  std::string NamesFrom(Py_ssize_t first) const;
  [[noreturn]] void RefusePositional(Py_ssize_t count) const;
  const Parameter& Find(PyObject* keyword) const;
  Py_ssize_t CountSeparateIntegers(PyObject* const* given, Py_ssize_t count) const;

  Function function_;
  std::vector<Parameter> parameters_;
  Py_ssize_t num_positional_ = 0;
  Py_ssize_t gathering_position_ = PY_SSIZE_T_MAX;
  int written_slot_ = -1;
  bool checks_mask_ = false;
};

}  // namespace ndf::python
