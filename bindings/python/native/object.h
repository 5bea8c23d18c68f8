// Python objects and errors, for C++. From Python 3.12 on, only the limited API is available.
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <structmember.h>

#include <exception>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "ndforge.hpp"

namespace ndf::python {

// Thrown when Python's error indicator is already set.
struct PythonError : std::exception {};

inline const char* ForFormat(const std::string& text) { return text.c_str(); }
template <class Plain>
Plain ForFormat(Plain value) {
  return value;
}

// The format is PyUnicode_FromFormat's, but %s takes a std::string too.
template <class... Arguments>
[[noreturn]] void Raise(PyObject* type, const char* format, const Arguments&... arguments) {
  PyErr_Format(type, format, ForFormat(arguments)...);
  throw PythonError();
}

// Sets Python's usual exception for this one.
void SetError(const std::exception& error) noexcept;

[[noreturn]] void WaitForExit() noexcept;

// Runs a call that takes the GIL, or Python code, which may give it up and take it again. At exit,
// Python before 3.14 ends a daemon thread there by unwinding it, and that aborts the process on
// reaching a destructor or the engine. This waits for the end instead, as later versions do.
template <class Call>
void WithoutUnwinding(const Call& call) noexcept {
  try {
    call();
  } catch (...) {
    WaitForExit();
  }
}

// Set by an atexit handler. Until then, asking Python would only slow every small call.
inline bool may_be_ending = false;

// Once Python is ending, the caller may be such a thread, which has no GIL. Then this leaks.
[[gnu::noinline]] void DropReferenceWithCare(PyObject* object) noexcept;

// In the limited API, Py_INCREF() and Py_DECREF() are calls, which show in the time of a small op.
inline PyObject* AddReference(PyObject* object) {
  Py_SET_REFCNT(object, Py_REFCNT(object) + 1);
  return object;
}

[[gnu::always_inline]] inline void DropReference(PyObject* object) noexcept {
  if (object == nullptr) return;
  if (may_be_ending || Py_REFCNT(object) == 1) return DropReferenceWithCare(object);
  Py_SET_REFCNT(object, Py_REFCNT(object) - 1);
}

// Sets Python's error aside for as long as it lives, so that other Python code can run.
class SavedError {
 public:
  SavedError() { PyErr_Fetch(&type_, &value_, &traceback_); }
  ~SavedError() {
    if (type_ != nullptr && Py_IsInitialized() != 0) PyErr_Restore(type_, value_, traceback_);
  }
  SavedError(const SavedError&) = delete;
  SavedError& operator=(const SavedError&) = delete;

 private:
  PyObject* type_ = nullptr;
  PyObject* value_ = nullptr;
  PyObject* traceback_ = nullptr;
};

// Owns a reference.
class Object {
 public:
  Object() = default;
  // Takes over the result of a call that gives a new reference, or null on failure.
  explicit Object(PyObject* result) : object_(result) {
    if (result == nullptr) throw PythonError();
  }
  Object(Object&& other) noexcept : object_(other.release()) {}
  ~Object() { DropReference(object_); }

  Object& operator=(Object other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }

  static Object Retain(PyObject* borrowed) {
    return Object(borrowed != nullptr ? AddReference(borrowed) : nullptr);
  }

  PyObject* get() const { return object_; }
  PyObject* release() { return std::exchange(object_, nullptr); }

  Object Attribute(const char* name) const { return Object(PyObject_GetAttrString(object_, name)); }

 private:
  PyObject* object_ = nullptr;
};

// Runs the body of a function that Python calls. The body gives an Object.
template <class Body>
PyObject* Guard(const Body& body) {
  try {
    return body().release();
  } catch (const std::exception& error) {
    SetError(error);
    return nullptr;
  }
}

// The same for a function that gives a number, or -1 on failure.
template <class Body>
std::invoke_result_t<Body> GuardStatus(const Body& body) {
  try {
    return body();
  } catch (const std::exception& error) {
    SetError(error);
    return -1;
  }
}

// For calls that give a negative number on failure.
template <class Status>
Status CheckPython(Status status) {
  if (status < 0) throw PythonError();
  return status;
}

// An interned string that is never freed.
inline PyObject* Name(const char* text) {
  return Object(PyUnicode_InternFromString(text)).release();
}

inline Object Import(const char* module, const char* name) {
  return Object(PyImport_ImportModule(module)).Attribute(name);
}

inline Object Call(PyObject* callable, PyObject* argument) {
  return Object(PyObject_Vectorcall(callable, &argument, 1, nullptr));
}

// `name` is a str, and the method takes no arguments.
inline Object CallMethod(PyObject* self, PyObject* name) {
  return Object(PyObject_VectorcallMethod(name, &self, 1, nullptr));
}

// As in Python's own errors, such as "dict" or "numpy.ndarray". It is slow.
std::string TypeName(PyObject* object);

// A class of another library. That is never imported: until it is, the class has no instances.
class ForeignClass {
 public:
  constexpr ForeignClass(const char* module, const char* name) : module_(module), name_(name) {}

  bool IsExactClassOf(PyObject* object) { return Py_TYPE(object) == Find(); }
  bool IsClassOf(PyObject* object) {
    return Find() != nullptr && PyObject_TypeCheck(object, type_) != 0;
  }

 private:
  PyTypeObject* Find() { return type_ != nullptr ? type_ : LookUp(); }
  PyTypeObject* LookUp();

  const char* module_;
  const char* name_;
  PyObject* module_name_ = nullptr;
  PyTypeObject* type_ = nullptr;
};

// The text of a str, which must have no NUL, for as long as the str lives.
const char* TextOf(PyObject* text, const char* what);

// As the file system spells a str or an os.PathLike.
std::string PathOf(PyObject* path);

// `make` gives the Object for an index.
template <class Make>
Object NewTuple(Py_ssize_t size, const Make& make) {
  Object tuple(PyTuple_New(size));
  for (Py_ssize_t i = 0; i < size; ++i) PyTuple_SetItem(tuple.get(), i, make(i).release());
  return tuple;
}

template <class Make>
Object NewList(Py_ssize_t size, const Make& make) {
  Object list(PyList_New(size));
  for (Py_ssize_t i = 0; i < size; ++i) PyList_SetItem(list.get(), i, make(i).release());
  return list;
}

Object TupleOf(std::span<const int64_t> values);

template <class Pointer>
PyType_Slot Slot(int id, Pointer pointer) {
  if constexpr (std::is_function_v<std::remove_pointer_t<Pointer>>) {
    return {id, reinterpret_cast<void*>(pointer)};
  } else {
    return {id, const_cast<void*>(static_cast<const void*>(pointer))};
  }
}

// For a PyMethodDef, whose flags say what the function really takes.
template <class Function>
PyCFunction AsPyCFunction(Function* function) {
  return reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(function));
}

// The class is never freed.
PyTypeObject* NewClass(const char* name, int instance_size, unsigned flags,
                       std::vector<PyType_Slot> slots);

// The last step in deleting an instance of such a class.
inline void FreeObject(PyObject* self) {
  auto* type = reinterpret_cast<PyObject*>(Py_TYPE(self));
  PyObject_Free(self);
  Py_SET_REFCNT(type, Py_REFCNT(type) - 1);
}

}  // namespace ndf::python
