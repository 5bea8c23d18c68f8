// Arrays to and from nested lists of Python numbers.
#pragma once

#include "object.h"

namespace ndf::python {

inline bool IsNested(PyObject* object) {
  return PyList_Check(object) != 0 || PyTuple_Check(object) != 0;
}

// A 0-d array gives a number.
Object ToList(const Array& array);

// `dtype` may be None, for the engine's default for the widest kind of number present.
Array FromList(PyObject* nested, PyObject* dtype);

// An array of the host's, or a copy of it if `device` is a GPU.
Array OnDevice(Array on_host, NDFDevice device);

}  // namespace ndf::python
