#pragma once

#include "object.h"

namespace ndf::python {

// A built-in function that runs the op, with the registry's argument names and a keyword `out`.
// `doc` starts with its signature, in the form that inspect.signature() reads.
Object MakeFunction(const char* op_name, PyObject* module_name, const char* doc);

}  // namespace ndf::python
