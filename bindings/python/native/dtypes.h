// Dtypes and devices, as Python spells them.
#pragma once

#include <optional>

#include "object.h"

namespace ndf::python {

// Reads the objects that ndforge._dtype defines.
void LoadDTypes();

Object DTypeObject(NDFDType dtype);
int64_t ItemSize(NDFDType dtype);

// Takes ours, a name, NumPy's, PyTorch's or a Python number type.
NDFDType DTypeOf(PyObject* object);

// The same, but nothing for a dtype that we lack.
std::optional<NDFDType> MatchingDType(PyObject* object);

std::optional<NDFDType> DTypeOfNumPyScalar(PyObject* object);

Object DeviceName(NDFDevice device);

}  // namespace ndf::python
