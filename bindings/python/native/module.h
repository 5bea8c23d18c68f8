// The part of the extension module that is written by hand, since it must be fast.
#pragma once

#include "object.h"

namespace ndf::python {

// Adds its classes and functions to the module that SWIG has made. Gives -1 on failure.
int AddNativeMembers(PyObject* module);

}  // namespace ndf::python
