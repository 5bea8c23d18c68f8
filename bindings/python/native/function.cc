#include "function.h"

#include <algorithm>
#include <cstring>
#include <string>

#include "arguments.h"
#include "gil.h"

namespace ndf::python {
namespace {

using Slots = std::array<PyObject*, kMaxArgs + 1>;  // The op's arguments, then `out`.

// Lives as long as the process, like the op itself.
struct Function {
  NDFOpHandle op;
  const NDFOpInfo* info;
  std::vector<PyObject*> names;
  std::string doc;
  PyMethodDef definition;

  size_t IndexOf(PyObject* name) const {
    auto found = std::ranges::find(names, name);  // Keywords in source code are interned.
    if (found == names.end()) {
      found = std::ranges::find_if(
          names, [&](PyObject* own) { return PyUnicode_Compare(own, name) == 0; });
    }
    if (found == names.end()) Raise(PyExc_TypeError, "%s: unknown argument %R", info->name, name);
    return found - names.begin();
  }

  void Match(PyObject* const* given, Py_ssize_t count, PyObject* keywords, Slots& slots) const {
    if (count > info->num_args) {
      Raise(PyExc_TypeError, "%s: takes at most %d positional arguments, but was given %zd",
            info->name, info->num_args, count);
    }
    for (Py_ssize_t i = 0; i <= info->num_args; ++i) slots[i] = i < count ? given[i] : nullptr;
    for (Py_ssize_t i = 0; keywords != nullptr && i < PyTuple_GET_SIZE(keywords); ++i) {
      PyObject* name = PyTuple_GET_ITEM(keywords, i);
      if (std::exchange(slots[IndexOf(name)], given[count + i]) != nullptr) {
        Raise(PyExc_TypeError, "%s: %U is given twice", info->name, name);
      }
    }
  }

  Object Run(const Slots& slots) const {
    Arguments arguments(*info, slots.data());
    if (info->result == NDF_RESULT_LIST) {
      std::vector<Array> arrays = CallEngine([&] { return Op(op).InvokeList(arguments.values()); });
      Object list(PyList_New(std::ssize(arrays)));
      for (Py_ssize_t i = 0; i < std::ssize(arrays); ++i) {
        PyList_SET_ITEM(list.get(), i, Wrap(std::move(arrays[i])).release());
      }
      return list;
    }
    PyObject* out = slots[info->num_args] == Py_None ? nullptr : slots[info->num_args];
    NDArrayHandle result = out != nullptr ? arguments.ArrayOf(out, "out", true).handle() : nullptr;
    Check(CallEngine(
        [&] { return NDFOpInvoke(op, arguments.values().data(), info->num_args, &result); }));
    Object returned = out == nullptr && result != nullptr
                          ? Wrap(Array(result))
                          : Object::Retain(out != nullptr ? out : Py_None);
    arguments.ReportWrites();
    return returned;
  }
};

// Each function's `self` is a module of its own that holds the Function. With any other `self`,
// help() would call it a method, and it could not be pickled.
PyModuleDef holder_definition = {PyModuleDef_HEAD_INIT,
                                 "ndforge._core",
                                 nullptr,
                                 sizeof(Function*),
                                 nullptr,
                                 nullptr,
                                 nullptr,
                                 nullptr,
                                 nullptr};

Function*& FunctionIn(PyObject* holder) {
  return *static_cast<Function**>(PyModule_GetState(holder));
}

PyObject* Call(PyObject* holder, PyObject* const* given, Py_ssize_t count, PyObject* keywords) {
  return Guard([&] {
    const Function& function = *FunctionIn(holder);
    Slots slots;
    function.Match(given, count, keywords, slots);
    return function.Run(slots);
  });
}

}  // namespace

Object MakeFunction(const char* op_name, PyObject* module_name, const char* doc) {
  const Op op(op_name);
  const NDFOpInfo& info = op.info();
  auto* function =
      new Function{.op = op.handle(), .info = &info, .names = {}, .doc = doc, .definition = {}};
  for (int i = 0; i < info.num_args; ++i) function->names.push_back(Name(info.args[i]->name));
  if (info.result == NDF_RESULT_ARRAY || info.result == NDF_RESULT_FILLED) {
    function->names.push_back(Name("out"));
  }
  function->definition = {
      .ml_name = std::strchr(info.name, '.') + 1,
      .ml_meth = reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(Call)),
      .ml_flags = METH_FASTCALL | METH_KEYWORDS,
      .ml_doc = function->doc.c_str()};
  const Object holder(PyModule_Create(&holder_definition));
  FunctionIn(holder.get()) = function;
  return Object(PyCFunction_NewEx(&function->definition, holder.get(), module_name));
}

}  // namespace ndf::python
