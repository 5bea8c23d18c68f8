#include "shard.h"

#include "numbers.h"
#include "numpy_arrays.h"

namespace ndf::python {

std::vector<int64_t> IntegersOf(PyObject* object, const char* context, const char* what) {
  RefuseIfMasked(object);
  const bool is_one = IsInteger(object) || PySequence_Check(object) == 0;
  const Object tuple(is_one ? PyTuple_Pack(1, object) : PySequence_Tuple(object));
  std::vector<int64_t> integers;
  for (Py_ssize_t i = 0; i < PyTuple_Size(tuple.get()); ++i) {
    PyObject* item = PyTuple_GetItem(tuple.get(), i);
    const bool is_bool = PyBool_Check(item) != 0;
    integers.push_back(PyLong_AsLongLong(item));
    if (is_bool || PyErr_Occurred() != nullptr) {
      const bool is_too_large = PyErr_ExceptionMatches(PyExc_OverflowError) != 0;
      PyErr_Clear();
      Raise(is_too_large ? PyExc_ValueError : PyExc_TypeError,
            "%s: %s must hold integers of up to 64 bits, but is %R", context, what, object);
    }
  }
  return integers;
}

Shard ShardOf(PyObject* object, const char* context) {
  // Not in the initializer: an import may give up the GIL, to a thread that then waits for that.
  static PyObject* shard_class = nullptr;
  if (shard_class == nullptr) shard_class = Import("ndforge._shard", "Shard").release();
  if (CheckPython(PyObject_IsInstance(object, shard_class)) == 0) {
    Raise(PyExc_TypeError, "%s: shard must be an ndforge.Shard, not %s", context, TypeName(object));
  }
  const Object shard = Object::Retain(object);
  try {
    return {IntegersOf(shard.Attribute("full_shape").get(), context, "a shard's full_shape"),
            IntegersOf(shard.Attribute("offset").get(), context, "a shard's offset")};
  } catch (const Error& error) {
    Raise(PyExc_ValueError, "%s: %s", context, error.what());
  }
}

}  // namespace ndf::python
