#include "arguments.h"

#include <cstring>

#include "dtypes.h"
#include "numbers.h"

namespace ndf::python {

Arguments::Arguments(const NDFOpInfo& op, PyObject* const* objects) : op_(op) {
  for (int i = 0; i < op.num_args; ++i) {
    const NDFArgInfo& arg = *op.args[i];
    PyObject* object = objects[i];
    if (object == nullptr && arg.default_value == nullptr) {
      Raise(PyExc_TypeError, "%s: the argument %s is required", op.name, arg.name);
    }
    const bool is_default =
        object == nullptr || (object == Py_None && arg.default_value != nullptr &&
                              std::strcmp(arg.default_value, "None") == 0);
    values_[i] = is_default ? Value() : Convert(object, arg);
  }
}

void Arguments::RefuseType(PyObject* object, const char* name, const char* wanted) const {
  Raise(PyExc_TypeError, "%s: %s must be %s, not %s", op_.name, name, wanted, TypeName(object));
}

NDArrayHandle Arguments::ArrayOf(PyObject* object, const char* name, bool is_written) {
  if (const Array* ours = UnwrapArray(object)) return ours->handle();
  const bool is_computed = op_.result == NDF_RESULT_ARRAY || op_.result == NDF_RESULT_NONE;
  const Use if_read = is_computed ? Use::kRead : Use::kView;
  const Array* borrowed = tensors_.Borrow(object, is_written ? Use::kWrite : if_read);
  if (borrowed == nullptr) RefuseType(object, name, "an array or a DLPack tensor");
  return borrowed->handle();
}

int64_t Arguments::IntegerOf(PyObject* object, const NDFArgInfo& arg, const char* wanted) const {
  if (PyIndex_Check(object) == 0) RefuseType(object, arg.name, wanted);
  int overflow = 0;
  const int64_t value = PyLong_AsLongLongAndOverflow(object, &overflow);
  if (overflow != 0) {
    Raise(PyExc_ValueError, "%s: %s must fit in 64 bits, but is %R", op_.name, arg.name, object);
  }
  if (value == -1 && PyErr_Occurred() != nullptr) throw PythonError();
  return value;
}

Value Arguments::IntegersOf(PyObject* object, const NDFArgInfo& arg) {
  constexpr const char* kWanted = "an integer or a sequence of integers";
  const bool is_sequence =
      PyTuple_Check(object) != 0 || (PySequence_Check(object) != 0 && PyUnicode_Check(object) == 0);
  if (!is_sequence) return IntegerOf(object, arg, kWanted);
  if (const Py_ssize_t count = CheckPython(PySequence_Size(object)); count > NDF_MAX_NDIM) {
    Raise(PyExc_ValueError, "%s: %s has %zd entries, but an array has at most %d dimensions",
          op_.name, arg.name, count, NDF_MAX_NDIM);
  }
  const Object tuple(PySequence_Tuple(object));
  const size_t first = num_integers_;
  for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(tuple.get()); ++i) {
    integers_.at(num_integers_++) = IntegerOf(PyTuple_GET_ITEM(tuple.get(), i), arg, kWanted);
  }
  return std::span<const int64_t>(integers_.data() + first, num_integers_ - first);
}

Value Arguments::DeviceOf(PyObject* object, const NDFArgInfo& arg) {
  if (PyUnicode_Check(object) != 0) return TextOf(object, arg.name);
  if (std::strcmp(TypeName(object), "torch.device") != 0) {
    RefuseType(object, arg.name, R"(a string such as "cpu" or "cuda:0")");
  }
  return TextOf(temporaries_.emplace_back(PyObject_Str(object)).get(), arg.name);
}

// The engine checks values, and kinds of number. This checks only what it cannot see.
Value Arguments::Convert(PyObject* object, const NDFArgInfo& arg) {
  switch (arg.type) {
    case NDF_ARG_ARRAY:
      return NDFValue{
          NDF_VALUE_ARRAY, 0, {.array = ArrayOf(object, arg.name, arg.is_written != 0)}};
    case NDF_ARG_GENERATOR:
      if (const Generator* generator = UnwrapGenerator(object)) return *generator;
      RefuseType(object, arg.name, "an ndforge.Generator");
    case NDF_ARG_CHOICE:
      if (PyUnicode_Check(object) == 0) RefuseType(object, arg.name, "a str");
      return TextOf(object, arg.name);
    case NDF_ARG_INT: return IntegerOf(object, arg, "an integer");
    case NDF_ARG_INTS: return IntegersOf(object, arg);
    case NDF_ARG_DTYPE: return DTypeOf(object);
    case NDF_ARG_DEVICE: return DeviceOf(object, arg);
    default:
      if (const std::optional<Value> number = NumberOf(object)) return *number;
      RefuseType(object, arg.name, arg.type == NDF_ARG_BOOL ? "a bool" : "a number");
  }
}

}  // namespace ndf::python
