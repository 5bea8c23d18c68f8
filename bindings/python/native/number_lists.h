// Nested lists of nothing but Python's numbers.
#pragma once

#include <optional>

#include "object.h"

namespace ndf::python {

[[noreturn]] void RefuseRagged();
[[noreturn]] void RefuseDepth();

// Nothing if the lists hold anything else. A default `dtype` is the engine's for the widest kind of
// number present. Fails if a number does not fit.
std::optional<Array> FromNumbers(PyObject* nested, Value dtype);

// The same in bool, int64, uint64, float64 or complex128, as NumPy would choose.
std::optional<Array> FromNumbersExactly(PyObject* nested);

}  // namespace ndf::python
