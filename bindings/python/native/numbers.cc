#include "numbers.h"

#include "borrowed.h"
#include "numpy_arrays.h"

namespace ndf::python {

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
  return BuiltinNumber(Object(PyObject_CallMethodNoArgs(object, kItem)).get());
}

}  // namespace ndf::python
