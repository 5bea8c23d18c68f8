#pragma once

#include <algorithm>
#include <span>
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

// For a method that is no op: puts each argument in the slot of its name, over the default there.
inline void ReadArguments(const char* method, std::span<const char* const> names,
                          std::span<PyObject*> slots, PyObject* const* given, Py_ssize_t count,
                          PyObject* keywords) {
  if (count > std::ssize(slots)) {
    Raise(PyExc_TypeError, "%s takes at most %zu arguments, but was given %zd", method,
          slots.size(), count);
  }
  for (Py_ssize_t i = 0; i < count; ++i) slots[i] = given[i];
  const Py_ssize_t num_keywords = keywords != nullptr ? PyTuple_Size(keywords) : 0;
  for (Py_ssize_t i = 0; i < num_keywords; ++i) {
    PyObject* keyword = PyTuple_GetItem(keywords, i);
    const auto name = std::find_if(names.begin() + count, names.end(), [&](const char* text) {
      return PyUnicode_CompareWithASCIIString(keyword, text) == 0;
    });
    if (name == names.end()) {
      Raise(PyExc_TypeError, "%s: the argument %R is unknown, or is given twice", method, keyword);
    }
    slots[name - names.begin()] = given[count + i];
  }
}

}  // namespace ndf::python
