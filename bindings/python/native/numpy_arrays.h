// The NumPy arrays that DLPack cannot describe. This never imports NumPy.
#pragma once

#include "object.h"

namespace ndf::python {

// Fails for a masked array, which would give its values without its mask.
void RefuseIfMasked(PyObject* object);

// For a NumPy array that is big-endian, unaligned or a field of packed records, a copy that is none
// of those. For anything else, None.
Object Repacked(PyObject* object);

}  // namespace ndf::python
