// What the typemaps of parameters.i call to make Python's objects of out-parameters.
#pragma once

#include <vector>

#include "dtypes.h"
#include "object.h"

namespace ndf::python {

template <auto kFree, class Handle>
Object OwningCapsule(Handle handle, const char* kind) {
  PyObject* capsule = PyCapsule_New(handle, kind, [](PyObject* self) {
    kFree(static_cast<Handle>(PyCapsule_GetPointer(self, PyCapsule_GetName(self))));
  });
  if (capsule == nullptr) kFree(handle);
  return Object(capsule);
}

inline void* CapsulePointer(PyObject* capsule, const char* kind) {
  void* handle = PyCapsule_GetPointer(capsule, kind);
  if (handle == nullptr) throw PythonError();
  return handle;
}

inline Object SettingObject(const NDFValue& value) {
  if (value.kind == NDF_VALUE_DEFAULT) return Object::Retain(Py_None);
  return Object(value.kind == NDF_VALUE_BOOL ? PyBool_FromLong(value.as.integer)
                                             : PyFloat_FromDouble(value.as.real));
}

// Scratch lists are read before any container is made. That could start a collection, and so run
// code that overwrites them.
inline std::vector<Object> TextObjects(const char* const* texts, int count) {
  std::vector<Object> objects;
  for (const char* text : std::span(texts, count)) objects.emplace_back(PyUnicode_FromString(text));
  return objects;
}

// Takes over the handles.
inline std::vector<Object> ArrayObjects(const NDArrayHandle* handles, int count) {
  std::vector<Array> arrays(handles, handles + count);
  std::vector<Object> objects;
  objects.reserve(count);
  for (Array& array : arrays) objects.push_back(Wrap(std::move(array)));
  return objects;
}

inline Object ToTuple(std::vector<Object> items) {
  return NewTuple(std::ssize(items), [&](Py_ssize_t i) { return std::move(items[i]); });
}

inline Object ToDict(const std::vector<Object>& keys, const std::vector<Object>& values) {
  Object dict(PyDict_New());
  for (size_t i = 0; i < keys.size(); ++i) {
    CheckPython(PyDict_SetItem(dict.get(), keys[i].get(), values[i].get()));
  }
  return dict;
}

// For each entry (name, shape, dtype), where a dtype that we lack is the file's word for it.
inline Object EntryObjects(std::span<const NDFCheckpointEntry> entries) {
  return NewList(std::ssize(entries), [&](Py_ssize_t i) {
    const NDFCheckpointEntry& entry = entries[i];
    const Object shape = TupleOf(std::span(entry.shape, entry.ndim));
    const Object type = entry.dtype < 0 ? Object(PyUnicode_FromString(entry.type_name))
                                        : DTypeObject(static_cast<NDFDType>(entry.dtype));
    return Object(Py_BuildValue("(sOO)", entry.name, shape.get(), type.get()));
  });
}

}  // namespace ndf::python
