// What Array's gradient members need beyond ndforge.hpp.
#pragma once

#include "object.h"

namespace ndf::python {

// Ours, or another library's. None gives an Array with no handle.
Array OptionalArray(PyObject* tensor);

// An array, or None.
Object GradOf(const Array& array);

void Backward(const Array& array, PyObject* head_grad, bool retain_graph);

// The first three are tuples, and `grad_outputs` may hold None. It gives a list.
Object GradientsOf(PyObject* outputs, PyObject* inputs, PyObject* grad_outputs, bool create_graph,
                   bool retain_graph);

// Refuses an array that is being recorded: what another library computed from it would drop out of
// the gradient without a word.
void RequireExportable(const Array& array);

}  // namespace ndf::python
