#include "numpy_arrays.h"

#include <cstring>

namespace ndf::python {
namespace {

bool DerivesFrom(PyObject* object, const char* type_name) {
  PyObject* types = Py_TYPE(object)->tp_mro;
  for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(types); ++i) {
    const auto* type = reinterpret_cast<PyTypeObject*>(PyTuple_GET_ITEM(types, i));
    if (std::strcmp(type->tp_name, type_name) == 0) return true;
  }
  return false;
}

bool StepsByWholeElements(const Object& array) {
  const Py_ssize_t item_size = PyLong_AsSsize_t(array.Attribute("itemsize").get());
  const Object strides = array.Attribute("strides");
  for (Py_ssize_t i = 0; item_size > 0 && i < PyTuple_Size(strides.get()); ++i) {
    if (PyLong_AsSsize_t(PyTuple_GET_ITEM(strides.get(), i)) % item_size != 0) return false;
  }
  return true;
}

}  // namespace

void RefuseIfMasked(PyObject* object) {
  if (!DerivesFrom(object, "MaskedArray")) return;
  Raise(PyExc_TypeError, "a masked array would lose its mask; pass its filled() or compressed()");
}

Object Repacked(PyObject* object) {
  if (!DerivesFrom(object, "numpy.ndarray")) return Object::Retain(Py_None);
  const Object array = Object::Retain(object);
  const Object dtype = array.Attribute("dtype");
  if (dtype.Attribute("isnative").get() == Py_True &&
      array.Attribute("flags").Attribute("aligned").get() == Py_True &&
      StepsByWholeElements(array)) {
    return Object::Retain(Py_None);
  }
  const Object native(PyObject_CallMethod(dtype.get(), "newbyteorder", "s", "="));
  return Object(PyObject_CallMethod(object, "astype", "O", native.get()));
}

}  // namespace ndf::python
