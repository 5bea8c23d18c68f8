#pragma once

#include "object.h"

namespace ndf::python {

// As NDFRecordFunction(), for three tuples of arrays. It gives a list of the results.
// backward(grads, saved, needs_grad) gives a tuple with an array or None for each input.
Object RecordFunction(PyObject* name, PyObject* inputs, PyObject* outputs, PyObject* saved,
                      PyObject* backward);

}  // namespace ndf::python
