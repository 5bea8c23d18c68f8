// The classes Array and Generator. ndforge/_methods.py adds the members that need not be fast.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "object.h"

namespace ndf::python {

// Each is made once, and lives as long as the process.
PyTypeObject* ArrayClass();
PyTypeObject* GeneratorClass();

// An object of one of those classes.
template <class T>
struct Instance {
  PyObject base;
  PyObject* attributes;
  PyObject* weak_references;
  T value;
};

inline PyTypeObject* array_class = nullptr;  // Set by ArrayClass().

// For an object that is known to be an Array.
inline const Array& SelfArray(PyObject* self) {
  return reinterpret_cast<Instance<Array>*>(self)->value;
}

// Unwrap gives nothing for any other object, where Require raises TypeError.
inline const Array* UnwrapArray(PyObject* object) {
  return Py_TYPE(object) == array_class ? &SelfArray(object) : nullptr;
}
const Array& RequireArray(PyObject* object);
std::optional<NDFGeneratorHandle> UnwrapGenerator(PyObject* object);
NDFGeneratorHandle RequireGenerator(PyObject* object);

Object Wrap(Array array);
Object WrapAll(std::vector<Array> arrays);         // In a list.
Object WrapGenerator(NDFGeneratorHandle adopted);  // Null stands for the default generator.

// The slot that gives an Instance its attributes and weak references.
inline PyType_Slot InstanceMembers() {
  using Any = Instance<void*>;
  static std::array members = {
      PyMemberDef{"__dictoffset__", T_PYSSIZET, offsetof(Any, attributes), READONLY, nullptr},
      PyMemberDef{"__weaklistoffset__", T_PYSSIZET, offsetof(Any, weak_references), READONLY,
                  nullptr},
      PyMemberDef{}};
  return {Py_tp_members, members.data()};
}

inline constexpr PyGetSetDef kDictProperty = {"__dict__", PyObject_GenericGetDict, nullptr, nullptr,
                                              nullptr};

template <class T>
Object NewInstance(PyTypeObject* type, T value) {
  void* memory = PyObject_Malloc(sizeof(Instance<T>));
  if (memory == nullptr) throw std::bad_alloc();
  auto* instance = new (memory) Instance<T>{
      .base = {}, .attributes = nullptr, .weak_references = nullptr, .value = std::move(value)};
  return Object(PyObject_Init(&instance->base, type));
}

template <class T>
void DeleteInstance(PyObject* self) {
  auto* instance = reinterpret_cast<Instance<T>*>(self);
  if (instance->weak_references != nullptr) PyObject_ClearWeakRefs(self);
  Py_XDECREF(instance->attributes);
  std::destroy_at(&instance->value);
  FreeObject(self);
}

}  // namespace ndf::python
