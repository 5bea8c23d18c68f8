// The class PreparedOp.
#pragma once

#include "object.h"

namespace ndf::python {

PyTypeObject* PreparedOpClass();

// `op` is an op's name or function, and `params` a dict of its arguments.
Object Prepare(PyObject* op, PyObject* params);

}  // namespace ndf::python
