#pragma once

#include <optional>

#include "classes.h"

namespace ndf::python {

// Subclasses, such as NumPy's float64, are not.
inline bool IsPlainNumber(PyObject* object) {
  return PyFloat_CheckExact(object) != 0 || PyLong_CheckExact(object) != 0 ||
         PyBool_Check(object) != 0 || PyComplex_CheckExact(object) != 0;
}

// An int or a NumPy integer. Bools and arrays have __index__ too.
inline bool IsInteger(PyObject* object) {
  return PyLong_CheckExact(object) != 0 ||
         (PyIndex_Check(object) != 0 && PySequence_Check(object) == 0 && PyBool_Check(object) == 0);
}

// A bool, int, float or complex of Python's, exactly. An int beyond 64 bits becomes a float.
inline std::optional<Value> BuiltinNumber(PyObject* object) {
  if (PyFloat_CheckExact(object) != 0) return Value(PyFloat_AsDouble(object));
  if (PyBool_Check(object) != 0) return Value(object == Py_True);
  if (PyLong_CheckExact(object) != 0 || PyLong_Check(object) != 0) {
    int overflow = 0;
    const int64_t small = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (overflow == 0) return Value(small);
    const uint64_t large = PyLong_AsUnsignedLongLong(object);
    if (PyErr_Occurred() == nullptr) return Value(large);
    PyErr_Clear();
    const double huge = PyLong_AsDouble(object);
    if (PyErr_Occurred() != nullptr) throw PythonError();
    return Value(huge);
  }
  if (PyFloat_Check(object) != 0) return Value(PyFloat_AsDouble(object));
  if (PyComplex_Check(object) == 0) return std::nullopt;
  return Value(std::complex(PyComplex_RealAsDouble(object), PyComplex_ImagAsDouble(object)));
}

// The number in anything with no axes that has item(), such as a NumPy scalar. An array of ours
// stays an array, for the engine to read or refuse.
std::optional<Value> NumberInside(PyObject* object);

inline std::optional<Value> NumberOf(PyObject* object) {
  if (const std::optional<Value> number = BuiltinNumber(object)) return number;
  return NumberInside(object);
}

// Integers of 32 bits with a sign, and of 64 without. Errors call the number `what`.
int IntOf(PyObject* number, const char* what);
uint64_t WordOf(PyObject* number, const char* what);

}  // namespace ndf::python
