// The slots that make an Array a container.
#pragma once

#include "object.h"

namespace ndf::python {

Py_ssize_t Length(PyObject* self);
PyObject* GetItem(PyObject* self, PyObject* key);
int SetItem(PyObject* self, PyObject* key, PyObject* value);

// An iterator calls GetRow() until that raises IndexError.
PyObject* Iterate(PyObject* self);
PyObject* GetRow(PyObject* self, Py_ssize_t index);

}  // namespace ndf::python
