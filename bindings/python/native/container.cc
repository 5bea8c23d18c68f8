#include "container.h"

#include "dtypes.h"
#include "lists.h"
#include "operators.h"

namespace ndf::python {

Py_ssize_t Length(PyObject* self) {
  return GuardStatus([&] {
    const std::span<const int64_t> shape = SelfArray(self).shape();
    if (shape.empty()) Raise(PyExc_TypeError, "a 0-d array has no length");
    return shape[0];
  });
}

PyObject* GetItem(PyObject* self, PyObject* key) {
  return Guard([&] { return FunctionOf<"array.index">().Run({self, key}); });
}

int SetItem(PyObject* self, PyObject* key, PyObject* value) {
  return GuardStatus([&] {
    if (value == nullptr) Raise(PyExc_TypeError, "cannot delete elements of an array");
    Object converted;
    if (IsNested(value)) {
      const Array& array = SelfArray(self);
      converted = Wrap(OnDevice(FromList(value, DTypeObject(array.dtype()).get()), array.device()));
      value = converted.get();
    }
    FunctionOf<"array.assign">().Run({self, key, value});
    return 0;
  });
}

PyObject* Iterate(PyObject* self) {
  return Guard([&] {
    if (SelfArray(self).ndim() == 0) Raise(PyExc_TypeError, "cannot iterate over a 0-d array");
    return Object(PySeqIter_New(self));
  });
}

PyObject* GetRow(PyObject* self, Py_ssize_t index) {
  const Py_ssize_t length = Length(self);
  if (length < 0) return nullptr;
  // Every loop ends here, and the engine's error would cost a C++ exception.
  if (index < 0 || index >= length) {
    return PyErr_Format(PyExc_IndexError, "the index is outside the array's %zd rows", length);
  }
  return Guard([&] { return Object(GetItem(self, Object(PyLong_FromSsize_t(index)).get())); });
}

}  // namespace ndf::python
