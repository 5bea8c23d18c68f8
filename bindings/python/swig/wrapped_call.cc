#include "wrapped_call.h"

#include <algorithm>
#include <string>

#include "arguments.h"
#include "capsule.h"
#include "numbers.h"
#include "shard.h"

namespace ndf::python {
namespace {

// What the header's types do not say about a list of arrays.
struct TensorList {
  std::string_view function;
  std::string_view parameter;
  const char* item = "item";
  Use use = Use::kRead;
  bool may_hold_none = false;
};

constexpr auto kTensorLists = std::to_array<TensorList>({
    {"NDFOptimizerStep", "weights", "parameter", Use::kWrite, true},
    {"NDFOptimizerStep", "grads", "gradient", Use::kRead, true},
    {"NDFOptimizerAddGroup", "weights", "parameter"},
    {"NDFGrad", "grad_outputs", "gradient", Use::kView, true},
    {"NDFInitRulesApply", "arrays", "parameter", Use::kWrite},
    {"NDFInitRulesApplyWith", "arrays", "parameter", Use::kWrite},
    {"NDFPlanMaterialize", "arrays", "parameter", Use::kWrite},
    {"NDFCheckpointRead", "arrays", "item", Use::kWrite},
});

TensorList FindList(std::string_view function, std::string_view parameter) {
  for (const TensorList& list : kTensorLists) {
    if (list.function == function && list.parameter == parameter) return list;
  }
  return {};
}

}  // namespace

NDArrayHandle WrappedCall::Gradient(PyObject* tensor) {
  if (tensor == Py_None) return nullptr;
  if (const Array* ours = UnwrapArray(tensor)) return ours->handle();
  if (!HasDLPack(tensor)) {
    Raise(PyExc_TypeError, "grad must be an array or None, not %s", TypeName(tensor));
  }
  return Keep<Array>(ImportToRead(tensor)).handle();
}

std::pair<NDFOpHandle, Values> WrappedCall::OpWithArguments(PyObject* pair) {
  if (pair == Py_None) return {};
  const char* name = nullptr;
  PyObject* given = nullptr;
  if (PyArg_ParseTuple(pair, "sO!", &name, &PyTuple_Type, &given) == 0) throw PythonError();
  const Op op(name);
  auto& objects = Keep<std::array<PyObject*, kMaxArgs>>();
  const Py_ssize_t count = std::min<Py_ssize_t>(PyTuple_Size(given), kMaxArgs);
  for (Py_ssize_t i = 0; i < count; ++i) objects[i] = PyTuple_GetItem(given, i);
  return {op.handle(), Keep<Arguments>(op.info(), objects.data()).values()};
}

void WrappedCall::StartLists(int* count) {
  count_ = count;
  *count = 0;
  is_counted_ = false;
  names_ = nullptr;
}

template <class Item, class Convert>
Item* WrappedCall::List(PyObject* items, const Convert& convert) {
  if (items == Py_None) return nullptr;
  // A tuple, so that another thread cannot take an item away while the GIL is released.
  auto& [tuple, list] = Keep<std::pair<Object, std::vector<Item>>>();
  tuple = Object(PySequence_Tuple(items));
  const Py_ssize_t size = PyTuple_Size(tuple.get());
  if (!std::in_range<int>(size)) Raise(PyExc_ValueError, "a list of %zd items is too long", size);
  if (std::exchange(is_counted_, true) && size != *count_) {
    Raise(PyExc_ValueError, "the lists must be equally long, but have %d and %zd items", *count_,
          size);
  }
  *count_ = static_cast<int>(size);
  list.resize(size);
  for (int i = 0; i < size; ++i) list[i] = convert(PyTuple_GetItem(tuple.get(), i), i);
  return list.data();
}

const char** WrappedCall::Names(PyObject* texts, const char* what) {
  return names_ = List<const char*>(texts, [&](PyObject* text, int) { return TextOf(text, what); });
}

NDArrayHandle* WrappedCall::Tensors(PyObject* tensors, std::string_view function,
                                    std::string_view parameter) {
  if (tensors == Py_None) return nullptr;
  const TensorList list = FindList(function, parameter);
  return List<NDArrayHandle>(tensors, [&](PyObject* tensor, int i) -> NDArrayHandle {
    if (const Array* ours = UnwrapArray(tensor)) return ours->handle();
    if (tensor == Py_None && list.may_hold_none) return nullptr;
    if (const Array* borrowed = tensors_.Borrow(tensor, list.use)) return borrowed->handle();
    const Object label(names_ != nullptr
                           ? PyObject_Repr(Object(PyUnicode_FromString(names_[i])).get())
                           : PyUnicode_FromFormat("%s %d", list.item, i));
    Raise(PyExc_TypeError, "%U must be an array or a DLPack tensor, not %s", label.get(),
          TypeName(tensor));
  });
}

const char** WrappedCall::MetadataValues(PyObject* texts) {
  return List<const char*>(texts, [&](PyObject* text, int i) {
    return TextOf(text, ("the metadata's \"" + std::string(names_[i]) + '"').c_str());
  });
}

NDFValue* WrappedCall::FillerSettings(PyObject* values) {
  return List<NDFValue>(values, [&](PyObject* value, int i) -> Value {
    if (value == Py_None) return {};
    if (PyUnicode_Check(value) != 0) return TextOf(value, names_[i]);
    if (const std::optional<Value> number = NumberOf(value)) return *number;
    if (PySequence_Check(value) == 0) {
      Raise(PyExc_TypeError, "\"%s\": %s must be a number, a str or a list of integers, not %s",
            subject_, names_[i], TypeName(value));
    }
    return Keep<std::vector<int64_t>>(IntegersOf(value, subject_, names_[i]));
  });
}

NDFValue* WrappedCall::OptimizerSettings(PyObject* dict) {
  Names(dict, "a setting's name");
  return List<NDFValue>(Object(PyDict_Values(dict)).get(),
                        [&](PyObject* value, int i) { return SettingOf(value, names_[i]); });
}

NDFValue* WrappedCall::Shards(PyObject* shards) {
  return List<NDFValue>(shards, [&](PyObject* shard, int i) {
    return shard == Py_None ? Value() : Value(Keep<Shard>(ShardOf(shard, names_[i])));
  });
}

NDFValue* WrappedCall::Offsets(PyObject* offsets) {
  return List<NDFValue>(offsets, [&](PyObject* offset, int i) -> Value {
    if (offset == Py_None) return {};
    return Keep<std::vector<int64_t>>(IntegersOf(offset, names_[i], "the offset"));
  });
}

NDArrayHandle* WrappedCall::RoomForArrays() {
  return Keep<std::vector<NDArrayHandle>>(*count_).data();
}

Object WrappedCall::AdoptArrays(const NDArrayHandle* handles) const {
  return WrapAll({handles, handles + *count_});
}

Object WrappedCall::TakeResults() {
  if (num_results_ == 0) return Object::Retain(Py_None);
  if (num_results_ == 1) return std::move(results_[0]);
  return NewTuple(num_results_, [&](Py_ssize_t i) { return std::move(results_[i]); });
}

void WrappedCall::Fail() {
  if (PyErr_Occurred() == nullptr) ThrowLastError();
  // A callback has raised, and some tensors may have been written by then.
  const SavedError raised;
  tensors_.ReportWrites();
  throw PythonError();
}

Value SettingOf(PyObject* object, const char* name) {
  if (object == Py_None) return {};
  if (const std::optional<Value> number = NumberOf(object)) return *number;
  Raise(PyExc_TypeError, "%s must be a number or a bool, not %s", name, TypeName(object));
}

int ReportProgress(void* callback, int64_t done, int64_t total) {
  EndEngineCall();
  WithoutUnwinding([&] {
    if (PyErr_CheckSignals() != 0 || callback == Py_None) return;
    Py_XDECREF(PyObject_CallFunction(static_cast<PyObject*>(callback), "LL", done, total));
  });
  const bool has_raised = PyErr_Occurred() != nullptr;
  BeginEngineCall();
  return has_raised ? 1 : 0;
}

}  // namespace ndf::python
