#include "plan.h"

#include <forward_list>
#include <string>
#include <vector>

#include "borrowed.h"
#include "checkpoint.h"
#include "dtypes.h"
#include "gil.h"
#include "numbers.h"
#include "progress.h"
#include "rules.h"
#include "shard.h"

namespace ndf::python {

void Declare(const Plan& plan, const char* name, PyObject* shape, PyObject* dtype) {
  const std::vector<int64_t> sizes = IntegersOf(shape, name, "the shape");
  Check(NDFPlanDeclare(plan.handle(), name, sizes.data(), static_cast<int>(sizes.size()),
                       dtype == Py_None ? -1 : DTypeOf(dtype)));
}

void Attach(AttachFiller attach, const Plan& plan, const char* owner, const char* type,
            PyObject* settings) {
  const Object items(PyDict_Items(settings));
  std::vector<const char*> keys;
  std::vector<NDFValue> values;
  std::forward_list<std::vector<int64_t>> lists;
  for (Py_ssize_t i = 0; i < PyList_GET_SIZE(items.get()); ++i) {
    PyObject* item = PyList_GET_ITEM(items.get(), i);
    const char* key = keys.emplace_back(TextOf(PyTuple_GET_ITEM(item, 0), "a setting's name"));
    PyObject* object = PyTuple_GET_ITEM(item, 1);
    if (object == Py_None) {
      values.push_back(Value());
    } else if (PyUnicode_Check(object) != 0) {
      values.push_back(Value(TextOf(object, key)));
    } else if (const std::optional<Value> number = NumberOf(object)) {
      values.push_back(*number);
    } else if (PySequence_Check(object) != 0) {
      values.push_back(Value(lists.emplace_front(IntegersOf(object, owner, key))));
    } else {
      Raise(PyExc_TypeError, "\"%s\": %s must be a number, a str or a list of integers, not %s",
            owner, key, TypeName(object));
    }
  }
  Check(attach(plan.handle(), owner, type, static_cast<int>(keys.size()), keys.data(),
               values.data()));
}

Object ParameterNames(const Plan& plan) {
  int count = 0;
  const char* const* scratch = nullptr;
  Check(NDFPlanListParameters(plan.handle(), &count, &scratch));
  const std::vector<const char*> names(scratch, scratch + count);
  Object tuple(PyTuple_New(count));
  for (int i = 0; i < count; ++i) {
    PyTuple_SET_ITEM(tuple.get(), i, Object(PyUnicode_FromString(names[i])).release());
  }
  return tuple;
}

Object ShapeAndDType(const Plan& plan, const char* name) {
  const int64_t* shape = nullptr;
  int ndim = 0;
  int dtype = 0;
  Check(NDFPlanGetParameter(plan.handle(), name, &shape, &ndim, &dtype));
  return Object(PyTuple_Pack(2, TupleOf({shape, static_cast<size_t>(ndim)}).get(),
                             DTypeObject(static_cast<NDFDType>(dtype)).get()));
}

void Materialize(const Plan& plan, PyObject* targets, PyObject* progress) {
  BorrowedTensors tensors;
  std::vector<const char*> names;
  std::vector<NDArrayHandle> arrays;
  std::vector<NDFValue> offsets;
  std::forward_list<std::vector<int64_t>> lists;
  for (Py_ssize_t i = 0; i < CheckPython(PyTuple_Size(targets)); ++i) {
    PyObject* name = nullptr;
    PyObject* tensor = nullptr;
    PyObject* offset = nullptr;
    if (PyArg_ParseTuple(PyTuple_GET_ITEM(targets, i), "OOO", &name, &tensor, &offset) == 0) {
      throw PythonError();
    }
    const char* text = names.emplace_back(TextOf(name, "a parameter's name"));
    arrays.push_back(NamedTensor(tensors, name, tensor, Use::kWrite).handle());
    offsets.push_back(offset == Py_None
                          ? Value()
                          : Value(lists.emplace_front(IntegersOf(offset, text, "the offset"))));
  }
  const int status = CallEngine([&] {
    return NDFPlanMaterialize(plan.handle(), static_cast<int>(names.size()), names.data(),
                              arrays.data(), offsets.data(), ReportProgress, progress);
  });
  FinishWriting(status, tensors);
}

void MaterializeToFile(const Plan& plan, PyObject* path, PyObject* metadata, PyObject* progress) {
  const std::string file = PathOf(path);
  const Metadata pairs(metadata);
  const int status = CallEngine([&] {
    return NDFPlanMaterializeToFile(plan.handle(), file.c_str(), pairs.count(), pairs.keys.data(),
                                    pairs.values.data(), ReportProgress, progress);
  });
  if (status != 0 && NDFGetLastErrorKind() == NDF_CANCELLED) throw PythonError();
  Check(status);
}

void Save(const Plan& plan, PyObject* path) {
  const std::string file = PathOf(path);
  Check(CallEngine([&] { return NDFPlanSave(plan.handle(), file.c_str()); }));
}

Plan* Load(PyObject* path) {
  const std::string file = PathOf(path);
  return new Plan(CallEngine([&] { return Get<NDFPlanHandle>(NDFPlanLoad, file.c_str()); }));
}

}  // namespace ndf::python
