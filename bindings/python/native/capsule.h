// Python's DLPack protocol.
#pragma once

#include "object.h"

namespace ndf::python {

// Array.__dlpack__. The arguments may be None.
Object ExportCapsule(const Array& array, PyObject* stream, PyObject* max_version,
                     PyObject* dl_device, PyObject* copy);

// Shares the memory of a capsule, or of an object that has __dlpack__.
Array ImportDLPack(PyObject* source);

bool HasDLPack(PyObject* object);

}  // namespace ndf::python
