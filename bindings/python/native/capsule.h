// Python's DLPack protocol.
#pragma once

#include "object.h"

namespace ndf::python {

// Array.__dlpack__. The arguments may be None.
Object ExportCapsule(const Array& array, PyObject* stream, PyObject* max_version,
                     PyObject* dl_device, PyObject* copy);

// Shares the memory of a capsule, or of an object that has __dlpack__. If the object gives a copy,
// that is read-only, or else `error_if_copied` is raised unless it is None.
Array ImportDLPack(PyObject* source, PyObject* error_if_copied = Py_None);

// The same, but a NumPy array that cannot be shared gives a read-only copy.
Array ImportToRead(PyObject* source);

// Shares a PyTorch tensor's memory, even if it requires a gradient.
Array ImportDetached(PyObject* torch_tensor, PyObject* error_if_copied = Py_None);

bool HasDLPack(PyObject* object);

// Refuses an array that is being recorded: what another library computed from it would drop out of
// the gradient without a word.
void RequireExportable(const Array& array);

}  // namespace ndf::python
