#include "dtypes.h"

#include <algorithm>
#include <map>
#include <vector>

namespace ndf::python {
namespace {

// Both by code. They live as long as the process.
std::vector<PyObject*> objects;
std::vector<int64_t> item_sizes;
PyObject* find_dtype = nullptr;

}  // namespace

void LoadDTypes() {
  const Object all = Import("ndforge._dtype", "BY_CODE");
  for (Py_ssize_t code = 0; code < PyTuple_Size(all.get()); ++code) {
    Object dtype = Object::Retain(PyTuple_GET_ITEM(all.get(), code));
    item_sizes.push_back(PyLong_AsLong(dtype.Attribute("itemsize").get()));
    objects.push_back(dtype.release());
  }
  find_dtype = Import("ndforge._dtype", "find").release();
}

Object DTypeObject(NDFDType dtype) { return Object::Retain(objects[dtype]); }

int64_t ItemSize(NDFDType dtype) { return item_sizes[dtype]; }

NDFDType DTypeOf(PyObject* object) {
  auto found = std::ranges::find(objects, object);
  if (found == objects.end()) {
    found = std::ranges::find(objects, Object(PyObject_CallOneArg(find_dtype, object)).get());
  }
  return static_cast<NDFDType>(found - objects.begin());
}

std::optional<NDFDType> MatchingDType(PyObject* object) {
  const Object ours(PyObject_CallOneArg(Import("ndforge._dtype", "match").get(), object));
  return ours.get() != Py_None ? std::optional(DTypeOf(ours.get())) : std::nullopt;
}

std::optional<NDFDType> DTypeOfNumPyScalar(PyObject* object) {
  static std::map<PyTypeObject*, std::optional<NDFDType>> by_type;  // NumPy's types never die.
  if (!std::string_view(TypeName(object)).starts_with("numpy.")) return std::nullopt;
  if (const auto known = by_type.find(Py_TYPE(object)); known != by_type.end())
    return known->second;
  std::optional<NDFDType> dtype;
  if (CheckPython(PyObject_IsInstance(object, Import("numpy", "generic").get())) != 0) {
    dtype = MatchingDType(Object::Retain(object).Attribute("dtype").get());
  }
  return by_type[Py_TYPE(object)] = dtype;
}

Object DeviceName(NDFDevice device) {
  static PyObject* const kCpuName = Name("cpu");
  if (device.type == NDF_CPU) return Object::Retain(kCpuName);
  return Object(PyUnicode_FromFormat("cuda:%d", device.id));
}

}  // namespace ndf::python
