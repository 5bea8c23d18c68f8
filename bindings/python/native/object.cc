#include "object.h"

#include <chrono>
#include <cstring>
#include <new>
#include <thread>

namespace ndf::python {
namespace {

PyObject* ExceptionFor(NDFErrorKind kind) {
  switch (kind) {
    case NDF_INVALID_ARGUMENT: return PyExc_ValueError;
    case NDF_INVALID_TYPE: return PyExc_TypeError;
    case NDF_OUT_OF_RANGE: return PyExc_IndexError;
    case NDF_NOT_FOUND: return PyExc_LookupError;
    case NDF_UNSUPPORTED: return PyExc_NotImplementedError;
    case NDF_OUT_OF_MEMORY: return PyExc_MemoryError;
    default: return PyExc_RuntimeError;
  }
}

// OSError picks its own subclass by the code.
void SetFileError(const FileError& error) {
  PyObject* exception = PyObject_CallFunction(PyExc_OSError, "iNN", error.code(),
                                              PyUnicode_FromFormat("%s", error.what()),
                                              PyUnicode_DecodeFSDefault(error.path().c_str()));
  if (exception == nullptr) return;
  PyErr_SetObject(PyExceptionInstance_Class(exception), exception);
  Py_DECREF(exception);
}

}  // namespace

void SetError(const std::exception& error) noexcept {
  if (dynamic_cast<const PythonError*>(&error) != nullptr) return;
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) {
    PyErr_NoMemory();
    return;
  }
  if (const auto* of_file = dynamic_cast<const FileError*>(&error)) return SetFileError(*of_file);
  const auto* ours = dynamic_cast<const Error*>(&error);
  PyErr_Format(ExceptionFor(ours != nullptr ? ours->kind() : NDF_INTERNAL_ERROR), "%s",
               error.what());
}

void WaitForExit() noexcept {
  for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
}

void DropReferenceWithCare(PyObject* object) noexcept {
  if (Py_IsInitialized() != 0) WithoutUnwinding([&] { Py_DECREF(object); });
}

const char* TextOf(PyObject* text, const char* what) {
  if (PyUnicode_Check(text) == 0) {
    Raise(PyExc_TypeError, "%s must be a str, not %s", what, TypeName(text));
  }
  Py_ssize_t size = 0;
  const char* utf8 = PyUnicode_AsUTF8AndSize(text, &size);
  if (utf8 == nullptr) throw PythonError();
  if (std::cmp_not_equal(std::strlen(utf8), size)) {
    Raise(PyExc_ValueError, "%s must not contain a NUL character, but is %R", what, text);
  }
  return utf8;
}

std::vector<const char*> TextsOf(PyObject* tuple, const char* what) {
  std::vector<const char*> texts(tuple == Py_None ? 0 : CheckPython(PyTuple_Size(tuple)));
  for (Py_ssize_t i = 0; i < std::ssize(texts); ++i) {
    texts[i] = TextOf(PyTuple_GET_ITEM(tuple, i), what);
  }
  return texts;
}

std::string PathOf(PyObject* path) {
  if (PyUnicode_Check(path) == 0 && PyBytes_Check(path) == 0 &&
      PyObject_HasAttrString(path, "__fspath__") == 0) {
    Raise(PyExc_TypeError, "path, the first argument, must be a str or an os.PathLike, not %s",
          TypeName(path));
  }
  PyObject* bytes = nullptr;
  if (PyUnicode_FSConverter(path, static_cast<void*>(&bytes)) == 0) throw PythonError();
  return PyBytes_AS_STRING(Object(bytes).get());
}

Object TupleOf(std::span<const int64_t> values) {
  Object tuple(PyTuple_New(std::ssize(values)));
  for (Py_ssize_t i = 0; i < std::ssize(values); ++i) {
    PyTuple_SET_ITEM(tuple.get(), i, Object(PyLong_FromLongLong(values[i])).release());
  }
  return tuple;
}

Object WrapAll(std::vector<Array> arrays) {
  Object list(PyList_New(std::ssize(arrays)));
  for (Py_ssize_t i = 0; i < std::ssize(arrays); ++i) {
    PyList_SET_ITEM(list.get(), i, Wrap(std::move(arrays[i])).release());
  }
  return list;
}

}  // namespace ndf::python
