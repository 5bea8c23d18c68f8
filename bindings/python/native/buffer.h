// Python's buffer protocol.
#pragma once

#include "classes.h"

namespace ndf::python {

int GetBuffer(PyObject* self, Py_buffer* view, int flags);
void ReleaseBuffer(PyObject* self, Py_buffer* view);

// The elements in row-major order, from any device.
Object ToBytes(const Array& array);

// Fills the array from the bytes of its elements, in row-major order.
void CopyFromBytes(const Array& array, PyObject* bytes);

}  // namespace ndf::python
