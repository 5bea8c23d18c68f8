#include "numpy_arrays.h"

#include <map>

namespace ndf::python {
namespace {

constinit ForeignClass ndarray("numpy", "ndarray");
constinit ForeignClass masked_array("numpy.ma.core", "MaskedArray");

bool StepsByWholeElements(const Object& array) {
  const Py_ssize_t item_size = PyLong_AsSsize_t(array.Attribute("itemsize").get());
  const Object strides = array.Attribute("strides");
  for (Py_ssize_t i = 0; item_size > 0 && i < PyTuple_Size(strides.get()); ++i) {
    if (PyLong_AsSsize_t(PyTuple_GetItem(strides.get(), i)) % item_size != 0) return false;
  }
  return true;
}

}  // namespace

bool IsNumPyArray(PyObject* object) { return ndarray.IsExactClassOf(object); }

bool HoldsBFloat16(PyObject* array) {
  static std::map<PyTypeObject*, bool> by_class;  // The classes of NumPy's dtypes never die.
  static PyObject* const kDType = Name("dtype");
  const Object dtype(PyObject_GetAttr(array, kDType));
  PyTypeObject* type = Py_TYPE(dtype.get());
  if (const auto known = by_class.find(type); known != by_class.end()) return known->second;
  return by_class[type] = TypeName(dtype.get()).find("bfloat16") != std::string::npos;
}

void RefuseIfMasked(PyObject* object) {
  if (!masked_array.IsClassOf(object)) return;
  Raise(PyExc_TypeError, "a masked array would lose its mask; pass its filled() or compressed()");
}

Object Repacked(PyObject* object) {
  if (!ndarray.IsClassOf(object)) return Object::Retain(Py_None);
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
