#include "arguments.h"

#include <cstring>
#include <new>

#include "dtypes.h"
#include "lists.h"
#include "numbers.h"
#include "numpy_arrays.h"
#include "shard.h"

namespace ndf::python {
namespace {

bool DefaultsToNone(const NDFArgInfo& arg) {
  return arg.default_value != nullptr && std::strcmp(arg.default_value, "None") == 0;
}

bool TakesArray(const NDFArgInfo& arg) {
  return arg.type == NDF_ARG_ARRAY || arg.type == NDF_ARG_OPERAND;
}

}  // namespace

Arguments::Arguments(const NDFOpInfo& op, PyObject* const* objects, bool are_kept)
    : op_(op), objects_(objects), are_kept_(are_kept) {
  for (int i = 0; i < op.num_args; ++i) {
    const NDFArgInfo& arg = *op.args[i];
    PyObject* object = objects[i];
    if (object == nullptr && arg.default_value == nullptr && !are_kept) {
      Raise(PyExc_TypeError, "%s: the argument %s is required", op.name, arg.name);
    }
    // Values are made in place, here and below, since copying a fresh one stalls the processor.
    NDFValue& value = values_[i];
    if (object == nullptr || (object == Py_None && DefaultsToNone(arg))) {
      value.kind = NDF_VALUE_DEFAULT;
    } else if (const Array* array = TakesArray(arg) ? UnwrapArray(object) : nullptr) {
      value.kind = NDF_VALUE_ARRAY;
      value.as.array = array->handle();
    } else {
      new (&value) Value(Convert(object, arg));
    }
  }
}

void Arguments::RefuseType(PyObject* object, const char* name, const char* wanted) const {
  Raise(PyExc_TypeError, "%s: %s must be %s, not %s", op_.name, name, wanted, TypeName(object));
}

NDFValue* Arguments::NewItems(size_t count) {
  if (count > items_.size() - num_items_) return more_items_.emplace_front(count).data();
  return items_.data() + std::exchange(num_items_, num_items_ + count);
}

Value Arguments::Keep(Array array) {
  return *UnwrapArray(temporaries_.emplace_back(Wrap(std::move(array))).get());
}

NDFDevice Arguments::DeviceOfCall() const {
  for (int i = 0; i < op_.num_args; ++i) {
    const Array* array = objects_[i] != nullptr ? UnwrapArray(objects_[i]) : nullptr;
    if (array != nullptr) return array->device();
  }
  return kCpu;
}

const Array* Arguments::FindArray(PyObject* object, bool is_written) {
  if (const Array* ours = UnwrapArray(object)) return ours;
  const bool is_computed = op_.result == NDF_RESULT_ARRAY || op_.result == NDF_RESULT_NONE;
  const Use if_read = is_computed ? Use::kRead : Use::kView;
  const Use for_one_call = is_written ? Use::kWrite : if_read;
  return tensors_.Borrow(object, are_kept_ ? Use::kView : for_one_call);
}

const Array& Arguments::ArrayOf(PyObject* object, const char* name, bool is_written) {
  const Array* array = FindArray(object, is_written);
  if (array == nullptr) RefuseType(object, name, "an array or a DLPack tensor");
  return *array;
}

Value Arguments::OperandOf(PyObject* object, const NDFArgInfo& arg) {
  if (PyFloat_CheckExact(object) != 0) return PyFloat_AsDouble(object);
  const bool is_plain = IsPlainNumber(object);
  const std::optional<NDFDType> dtype = is_plain ? std::nullopt : DTypeOfNumPyScalar(object);
  if (!dtype && !is_plain) {
    if (const Array* array = FindArray(object, false)) return *array;
  }
  const std::optional<Value> number = NumberOf(object);
  if (!number) RefuseType(object, arg.name, "an array or a number");
  if (!dtype) return *number;
  // A NumPy scalar promotes as a 0-d array does.
  static const Op kFull("array.full");
  const std::array<NDFValue, 4> values = {Value(std::span<const int64_t>()), *number, Value(*dtype),
                                          Value(DeviceOfCall())};
  return Keep(kFull.Invoke(values));
}

Value Arguments::ArraysOf(PyObject* object, const NDFArgInfo& arg) {
  if (!IsNested(object)) RefuseType(object, arg.name, "a list or tuple of arrays");
  // A tuple, so that another thread cannot take an array away while the GIL is released.
  return ListOf(temporaries_.emplace_back(PySequence_Tuple(object)).get(), [&](PyObject* item) {
    const Array* array = FindArray(item, arg.is_written != 0);
    if (array == nullptr) {
      Raise(PyExc_TypeError, "%s: %s must hold only arrays, not %s", op_.name, arg.name,
            TypeName(item));
    }
    return Value(*array);
  });
}

template <class ConvertItem>
Value Arguments::ListOf(PyObject* tuple, const ConvertItem& convert) {
  const Py_ssize_t count = PyTuple_Size(tuple);
  NDFValue* items = NewItems(count);
  for (Py_ssize_t i = 0; i < count; ++i) new (items + i) Value(convert(PyTuple_GetItem(tuple, i)));
  return Value::List({items, static_cast<size_t>(count)});
}

Value Arguments::IndexArrayOf(PyObject* nested) {
  Array indices = FromList(nested, Py_None);
  if (indices.size() == 0) indices = Array::Empty(indices.shape(), NDF_INT64);
  return Keep(OnDevice(std::move(indices), DeviceOfCall()));
}

Value Arguments::SliceOf(PyObject* object) {
  Py_ssize_t start = 0;
  Py_ssize_t stop = 0;
  Py_ssize_t step = 0;
  // Huge bounds saturate, as they do for a list, and None becomes the farthest one.
  CheckPython(PySlice_Unpack(object, &start, &stop, &step));
  NDFValue* const bounds = NewItems(3);
  // The engine is quicker with its defaults.
  new (bounds) Value(step > 0 && start == 0 ? Value() : Value(start));
  new (bounds + 1) Value(step > 0 && stop == PY_SSIZE_T_MAX ? Value() : Value(stop));
  new (bounds + 2) Value(step == 1 ? Value() : Value(step));
  return Value::Slice(std::span<const NDFValue, 3>(bounds, 3));
}

Value Arguments::IndexOf(PyObject* object) {
  if (PySlice_Check(object) != 0) return SliceOf(object);
  // A PyTorch tensor claims to be an integer, whatever its shape and dtype. So does a bool of
  // NumPy's before 2.3.
  if (PyLong_CheckExact(object) == 0 &&
      (!IsInteger(object) || IsTorchTensor(object) || DTypeOfNumPyScalar(object) == NDF_BOOL)) {
    if (object == Py_None) return Value::NewAxis();
    if (object == Py_Ellipsis) return Value::Ellipsis();
    if (const Array* array = FindArray(object, false)) return *array;
    const std::optional<Value> number = NumberOf(object);
    if (number ? number->kind == NDF_VALUE_BOOL : IsNested(object) || PyRange_Check(object) != 0) {
      return IndexArrayOf(object);
    }
    Raise(PyExc_IndexError,
          "%s: an index is an integer, a slice, None, ... or an array of integers or bools, not %s",
          op_.name, TypeName(object));
  }
  const Py_ssize_t index = PyNumber_AsSsize_t(object, PyExc_IndexError);
  if (index == -1 && PyErr_Occurred() != nullptr) throw PythonError();
  return index;
}

int64_t Arguments::IntegerOf(PyObject* object, const NDFArgInfo& arg, const char* wanted) const {
  if (PyLong_CheckExact(object) == 0) {
    if (PyIndex_Check(object) == 0) RefuseType(object, arg.name, wanted);
    RefuseIfMasked(object);
  }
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
  if (PyLong_CheckExact(object) != 0) return IntegerOf(object, arg, kWanted);
  const bool is_sequence = IsNested(object) || (PySequence_Check(object) != 0 &&
                                                PyUnicode_Check(object) == 0 && !NumberOf(object));
  if (!is_sequence) return IntegerOf(object, arg, kWanted);
  const bool is_tuple = PyTuple_CheckExact(object) != 0;
  Py_ssize_t count = is_tuple ? PyTuple_Size(object) : CheckPython(PySequence_Size(object));
  if (count > NDF_MAX_NDIM) {
    Raise(PyExc_ValueError, "%s: %s has %zd entries, but an array has at most %d dimensions",
          op_.name, arg.name, count, NDF_MAX_NDIM);
  }
  Object copy;  // An item's __index__ could change a list.
  if (!is_tuple) {
    copy = Object(PySequence_Tuple(object));
    object = copy.get();
    count = PyTuple_Size(object);
  }
  const size_t first = num_integers_;
  for (Py_ssize_t i = 0; i < count; ++i) {
    integers_.at(num_integers_++) = IntegerOf(PyTuple_GetItem(object, i), arg, kWanted);
  }
  return std::span<const int64_t>(integers_.data() + first, num_integers_ - first);
}

Value Arguments::DeviceOf(PyObject* object, const NDFArgInfo& arg) {
  if (PyUnicode_Check(object) != 0) return TextOf(object, arg.name);
  static ForeignClass torch_device("torch", "device");
  if (!torch_device.IsClassOf(object)) {
    RefuseType(object, arg.name, R"(a string such as "cpu" or "cuda:0")");
  }
  return TextOf(temporaries_.emplace_back(PyObject_Str(object)).get(), arg.name);
}

// The engine checks values, and kinds of number. This checks only what it cannot see.
Value Arguments::Convert(PyObject* object, const NDFArgInfo& arg) {
  switch (arg.type) {
    case NDF_ARG_ARRAY:
      if (IsNested(object) && std::strcmp(arg.name, "indices") == 0) return IndexArrayOf(object);
      return ArrayOf(object, arg.name, arg.is_written != 0);
    case NDF_ARG_OPERAND: return OperandOf(object, arg);
    case NDF_ARG_ARRAYS: return ArraysOf(object, arg);
    case NDF_ARG_INDEX:
      if (PyTuple_Check(object) == 0) return IndexOf(object);
      return ListOf(object, [&](PyObject* item) { return IndexOf(item); });
    case NDF_ARG_GENERATOR:
      if (const std::optional<NDFGeneratorHandle> handle = UnwrapGenerator(object)) {
        return NDFValue{NDF_VALUE_GENERATOR, 0, {.generator = *handle}};
      }
      RefuseType(object, arg.name, "an ndforge.Generator");
    case NDF_ARG_CHOICE:
      if (PyUnicode_Check(object) == 0) RefuseType(object, arg.name, "a str");
      return TextOf(object, arg.name);
    case NDF_ARG_INT: return IntegerOf(object, arg, "an integer");
    case NDF_ARG_INTS: return IntegersOf(object, arg);
    case NDF_ARG_SHARD: return shard_.emplace(ShardOf(object, op_.name));
    case NDF_ARG_DTYPE: return DTypeOf(object);
    case NDF_ARG_DEVICE: return DeviceOf(object, arg);
    default:
      if (arg.num_choices > 0 && PyUnicode_Check(object) != 0) return TextOf(object, arg.name);
      if (const std::optional<Value> number = NumberOf(object)) return *number;
      RefuseType(object, arg.name, arg.type == NDF_ARG_BOOL ? "a bool" : "a number");
  }
}

}  // namespace ndf::python
