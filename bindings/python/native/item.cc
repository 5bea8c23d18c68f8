#include "item.h"

#include "dtypes.h"
#include "lists.h"

namespace ndf::python {

Object ItemOf(const Array& array) {
  if (array.size() != 1) {
    Raise(PyExc_ValueError, "only an array of one element is a number, not one of shape %R",
          TupleOf(array.shape()).get());
  }
  Object item = ToList(array);
  while (PyList_CheckExact(item.get()) != 0) item = Object::Retain(PyList_GetItem(item.get(), 0));
  return item;
}

int AsBool(PyObject* self) {
  return GuardStatus([&] { return PyObject_IsTrue(ItemOf(SelfArray(self)).get()); });
}

PyObject* AsIndex(PyObject* self) {
  return Guard([&] {
    const Array& array = SelfArray(self);
    Object item = array.ndim() == 0 ? ToList(array) : Object::Retain(Py_None);
    if (PyLong_CheckExact(item.get()) == 0) {
      Raise(PyExc_TypeError,
            "only a 0-d array of integers is an index, not one of %S with shape %R",
            DTypeObject(array.dtype()).get(), TupleOf(array.shape()).get());
    }
    return item;
  });
}

}  // namespace ndf::python
