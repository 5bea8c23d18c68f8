#include "numbers.h"

#include "borrowed.h"
#include "numpy_arrays.h"

namespace ndf::python {
namespace {

void RequireInteger(PyObject* number, const char* what) {
  if (PyIndex_Check(number) == 0) {
    Raise(PyExc_TypeError, "%s must be an integer, not %s", what, TypeName(number));
  }
}

}  // namespace

std::optional<Value> NumberInside(PyObject* object) {
  if (const Array* ours = UnwrapArray(object)) {
    return ours->ndim() == 0 ? std::optional(Value(*ours)) : std::nullopt;
  }
  static PyObject* const kItem = Name("item");
  static PyObject* const kNdim = Name("ndim");
  if (PyObject_HasAttr(object, kItem) == 0 || PyObject_HasAttr(object, kNdim) == 0 ||
      CheckPython(PyObject_IsTrue(Object(PyObject_GetAttr(object, kNdim)).get())) != 0) {
    return std::nullopt;
  }
  RefuseIfMasked(object);
  RefuseIfTorchRecords(object);
  return BuiltinNumber(CallMethod(object, kItem).get());
}

int IntOf(PyObject* number, const char* what) {
  RequireInteger(number, what);
  int overflow = 0;
  const int64_t value = PyLong_AsLongLongAndOverflow(number, &overflow);
  if (overflow != 0 || !std::in_range<int>(value)) {
    Raise(PyExc_ValueError, "%s must fit in 32 bits, but is %R", what, number);
  }
  if (value == -1 && PyErr_Occurred() != nullptr) throw PythonError();
  return static_cast<int>(value);
}

uint64_t WordOf(PyObject* number, const char* what) {
  RequireInteger(number, what);
  const uint64_t word = PyLong_AsUnsignedLongLong(Object(PyNumber_Index(number)).get());
  if (PyErr_Occurred() != nullptr) {
    Raise(PyExc_ValueError, "%s must be from 0 to 2**64 - 1, but is %R", what, number);
  }
  return word;
}

}  // namespace ndf::python
