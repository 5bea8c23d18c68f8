// Arrays to and from nested lists.
#pragma once

#include "object.h"

namespace ndf::python {

inline bool IsNested(PyObject* object) {
  return PyList_Check(object) != 0 || PyTuple_Check(object) != 0;
}

// A 0-d array gives a number.
Object ToList(const Array& array);

// The lists may hold arrays, through which gradients flow. `dtype` may be None, for the arrays'
// common dtype, or else the engine's default for the widest kind of number present.
Array FromList(PyObject* nested, PyObject* dtype);

// The array, or a copy of it if it is on another device.
Array OnDevice(Array array, NDFDevice device);

}  // namespace ndf::python
