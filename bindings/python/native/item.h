// An array of one element, as a Python number.
#pragma once

#include "classes.h"

namespace ndf::python {

Object ItemOf(const Array& array);

// Slots of Array.
int AsBool(PyObject* self);
PyObject* AsIndex(PyObject* self);

template <unaryfunc kConvert>
PyObject* ConvertItem(PyObject* self) {
  return Guard([&] { return Object(kConvert(ItemOf(SelfArray(self)).get())); });
}

}  // namespace ndf::python
