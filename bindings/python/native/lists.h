// Arrays to and from nested lists.
#pragma once

#include "classes.h"

namespace ndf::python {

inline bool IsNested(PyObject* object) {
  return PyList_CheckExact(object) != 0 || PyTuple_CheckExact(object) != 0 ||
         PyType_HasFeature(Py_TYPE(object), Py_TPFLAGS_LIST_SUBCLASS | Py_TPFLAGS_TUPLE_SUBCLASS) !=
             0;
}

// Reads a list or a tuple without running Python code, even if it is of a subclass.
class Nested {
 public:
  explicit Nested(PyObject* object)
      : object_(object),
        is_list_(PyList_CheckExact(object) != 0 ||
                 (PyTuple_CheckExact(object) == 0 && PyList_Check(object) != 0)) {}

  Py_ssize_t size() const { return is_list_ ? PyList_Size(object_) : PyTuple_Size(object_); }

  // Borrowed. Past the end it is null, and Python's error is set.
  PyObject* operator[](Py_ssize_t i) const {
    return is_list_ ? PyList_GetItem(object_, i) : PyTuple_GetItem(object_, i);
  }

 private:
  PyObject* object_;
  bool is_list_;
};

// A 0-d array gives a number.
Object ToList(const Array& array);

// The lists may hold arrays, through which gradients flow. `dtype` may be None, for the arrays'
// common dtype, or else the engine's default for the widest kind of number present.
Array FromList(PyObject* nested, PyObject* dtype);

// The array, or a copy of it if it is on another device.
Array OnDevice(Array array, NDFDevice device);

}  // namespace ndf::python
