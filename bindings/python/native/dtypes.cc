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
    Object dtype = Object::Retain(PyTuple_GetItem(all.get(), code));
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
    found = std::ranges::find(objects, Call(find_dtype, object).get());
  }
  return static_cast<NDFDType>(found - objects.begin());
}

std::optional<NDFDType> MatchingDType(PyObject* object) {
  const Object ours = Call(Import("ndforge._dtype", "match").get(), object);
  return ours.get() != Py_None ? std::optional(DTypeOf(ours.get())) : std::nullopt;
}

std::optional<NDFDType> DTypeOfNumPyScalar(PyObject* object) {
  static std::map<PyTypeObject*, std::optional<NDFDType>> by_type;  // NumPy's types never die.
  static ForeignClass scalar("numpy", "generic");
  if (!scalar.IsClassOf(object)) return std::nullopt;
  if (const auto known = by_type.find(Py_TYPE(object)); known != by_type.end())
    return known->second;
  if (!TypeName(object).starts_with("numpy.")) return std::nullopt;  // Another library's subclass.
  return by_type[Py_TYPE(object)] = MatchingDType(Object::Retain(object).Attribute("dtype").get());
}

Object DeviceName(NDFDevice device) {
  static PyObject* const kCpuName = Name("cpu");
  if (device.type == NDF_CPU) return Object::Retain(kCpuName);
  if (device.type == NDF_META) return Object(PyUnicode_FromString("meta"));
  return Object(PyUnicode_FromFormat("cuda:%d", device.id));
}

}  // namespace ndf::python
