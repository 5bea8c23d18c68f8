#include "callables.h"

#include <cstring>
#include <string>

#include "signature.h"

namespace ndf::python {
namespace {

// Lives as long as the process, like the op itself.
struct Definition {
  Signature signature;
  std::string name;
  std::string doc;
  PyMethodDef for_python;
};

// Each function's `self` is a module of its own that holds the Definition. With any other `self`,
// help() would call it a method, and it could not be pickled.
PyModuleDef holder_definition = {PyModuleDef_HEAD_INIT,
                                 "ndforge._core",
                                 nullptr,
                                 sizeof(Definition*),
                                 nullptr,
                                 nullptr,
                                 nullptr,
                                 nullptr,
                                 nullptr};

Definition*& DefinitionIn(PyObject* holder) {
  return *static_cast<Definition**>(PyModule_GetState(holder));
}

PyObject* CallFunction(PyObject* holder, PyObject* const* given, Py_ssize_t count,
                       PyObject* keywords) {
  return Guard([&] { return DefinitionIn(holder)->signature.Call(given, count, keywords); });
}

// Python's own method descriptors need a C function each, so they cannot come from a registry.
struct Method {
  PyObject base;
  vectorcallfunc call;
  const Signature* signature;
  PyObject* function;  // Describes the method. It is never freed.
};

PyObject* bound_method_class = nullptr;  // The limited API has no PyMethod_New().

Method& MethodOf(PyObject* self) { return *reinterpret_cast<Method*>(self); }

PyObject* RunMethod(PyObject* self, PyObject* const* given, size_t count, PyObject* keywords) {
  const auto num_given = static_cast<Py_ssize_t>(count & ~PY_VECTORCALL_ARGUMENTS_OFFSET);
  return Guard([&] { return MethodOf(self).signature->Call(given, num_given, keywords); });
}

PyObject* Bind(PyObject* self, PyObject* instance, PyObject* /*type*/) {
  if (instance == nullptr) return Py_NewRef(self);
  return PyObject_CallFunctionObjArgs(bound_method_class, self, instance, nullptr);
}

PyGetSetDef AskFunction(const char* attribute) {
  const getter get = [](PyObject* self, void* name) {
    return PyObject_GetAttrString(MethodOf(self).function, static_cast<const char*>(name));
  };
  return {attribute, get, nullptr, nullptr, const_cast<char*>(attribute)};
}

PyTypeObject* MakeMethodType() {
  static std::array attributes = {AskFunction("__name__"), AskFunction("__qualname__"),
                                  AskFunction("__doc__"), AskFunction("__text_signature__"),
                                  PyGetSetDef{}};
  static std::array members = {
      PyMemberDef{"__vectorcalloffset__", T_PYSSIZET, offsetof(Method, call), READONLY, nullptr},
      PyMemberDef{}};
  // With these flags, x.exp() makes no bound method.
  return NewClass("ndforge.method", sizeof(Method),
                  Py_TPFLAGS_METHOD_DESCRIPTOR | Py_TPFLAGS_HAVE_VECTORCALL |
                      Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION,
                  {Slot(Py_tp_call, PyVectorcall_Call), Slot(Py_tp_descr_get, Bind),
                   Slot(Py_tp_getset, attributes.data()), Slot(Py_tp_members, members.data())});
}

}  // namespace

Object MakeFunction(const char* op_name, PyObject* parameters, PyObject* module_name,
                    const char* doc) {
  const Object holder(PyModule_Create(&holder_definition));
  Definition* definition = DefinitionIn(holder.get()) =
      new Definition{.signature = Signature(op_name, parameters),
                     .name = std::string(doc, std::strcspn(doc, "(")),
                     .doc = doc,
                     .for_python = {}};
  definition->for_python = {.ml_name = definition->name.c_str(),
                            .ml_meth = AsPyCFunction(CallFunction),
                            .ml_flags = METH_FASTCALL | METH_KEYWORDS,
                            .ml_doc = definition->doc.c_str()};
  return Object(PyCFunction_NewEx(&definition->for_python, holder.get(), module_name));
}

const char* OpNameOf(PyObject* function) {
  PyObject* holder = PyCFunction_Check(function) != 0 ? PyCFunction_GetSelf(function) : nullptr;
  const bool is_ours = holder != nullptr && PyModule_Check(holder) != 0 &&
                       PyModule_GetDef(holder) == &holder_definition;
  return is_ours ? DefinitionIn(holder)->signature.info().name : nullptr;
}

Object MakeMethod(const char* op_name, PyObject* parameters, const char* doc) {
  static PyTypeObject* const kType = MakeMethodType();
  if (bound_method_class == nullptr) bound_method_class = Import("types", "MethodType").release();
  Object self(PyType_GenericAlloc(kType, 0));
  Method& method = MethodOf(self.get());
  method.call = RunMethod;
  method.function = MakeFunction(op_name, parameters, nullptr, doc).release();
  method.signature = &DefinitionIn(PyCFunction_GetSelf(method.function))->signature;
  return self;
}

}  // namespace ndf::python
