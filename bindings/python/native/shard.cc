#include "shard.h"

#include "numbers.h"

namespace ndf::python {
namespace {

std::vector<int64_t> IntegersOf(PyObject* object, const char* context, const char* field) {
  const bool is_one = IsInteger(object) || PySequence_Check(object) == 0;
  const Object tuple(is_one ? PyTuple_Pack(1, object) : PySequence_Tuple(object));
  std::vector<int64_t> integers;
  for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(tuple.get()); ++i) {
    PyObject* item = PyTuple_GET_ITEM(tuple.get(), i);
    integers.push_back(PyLong_AsLongLong(item));
    if (PyErr_Occurred() != nullptr) {
      PyErr_Clear();
      Raise(PyIndex_Check(item) != 0 ? PyExc_ValueError : PyExc_TypeError,
            "%s: a shard's %s must hold 64-bit integers, but is %R", context, field, object);
    }
  }
  return integers;
}

}  // namespace

Shard ShardOf(PyObject* object, const char* context) {
  static PyObject* const kClass = Import("ndforge._shard", "Shard").release();
  if (CheckPython(PyObject_IsInstance(object, kClass)) == 0) {
    Raise(PyExc_TypeError, "%s: shard must be an ndforge.Shard, not %s", context, TypeName(object));
  }
  const auto field = [&](const char* name) {
    return IntegersOf(Object::Retain(object).Attribute(name).get(), context, name);
  };
  try {
    return {field("full_shape"), field("offset")};
  } catch (const Error& error) {
    Raise(PyExc_ValueError, "%s: %s", context, error.what());
  }
}

}  // namespace ndf::python
