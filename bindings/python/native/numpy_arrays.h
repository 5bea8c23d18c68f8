// NumPy's arrays, and those of them that DLPack cannot describe. This never imports NumPy.
#pragma once

#include "object.h"

namespace ndf::python {

// Its subclasses are not.
bool IsNumPyArray(PyObject* object);

// For a NumPy array: whether its dtype is the one that ml_dtypes adds.
bool HoldsBFloat16(PyObject* array);

// Fails for a masked array, which would give its values without its mask.
void RefuseIfMasked(PyObject* object);

// For a NumPy array that is big-endian, unaligned or a field of packed records, a copy that is none
// of those. For anything else, None.
Object Repacked(PyObject* object);

}  // namespace ndf::python
