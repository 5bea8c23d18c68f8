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

std::string TypeName(PyObject* object) {
  auto* type = reinterpret_cast<PyObject*>(Py_TYPE(object));
  const auto attribute = [&](const char* name) -> std::string {
    return TextOf(Object(PyObject_Str(Object::Retain(type).Attribute(name).get())).get(), name);
  };
  const std::string module =
      PyObject_HasAttrString(type, "__module__") != 0 ? attribute("__module__") : "builtins";
  // Python names the module only of a class that is written in C, which is mostly immutable.
  const bool is_native = PyType_HasFeature(Py_TYPE(object), Py_TPFLAGS_IMMUTABLETYPE) != 0;
  const bool is_qualified = module == "ndforge" || (is_native && module != "builtins");
  return (is_qualified ? module + '.' : "") + attribute("__name__");
}

PyTypeObject* ForeignClass::LookUp() {
  if (module_name_ == nullptr) module_name_ = Name(module_);
  PyObject* module = PyDict_GetItem(PyImport_GetModuleDict(), module_name_);
  if (module == nullptr || PyObject_HasAttrString(module, name_) == 0) return nullptr;
  Object found = Object::Retain(module).Attribute(name_);
  if (PyType_Check(found.get()) != 0) type_ = reinterpret_cast<PyTypeObject*>(found.release());
  return type_;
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

std::string PathOf(PyObject* path) {
  if (PyUnicode_Check(path) == 0 && PyBytes_Check(path) == 0 &&
      PyObject_HasAttrString(path, "__fspath__") == 0) {
    Raise(PyExc_TypeError, "path, the first argument, must be a str or an os.PathLike, not %s",
          TypeName(path));
  }
  PyObject* bytes = nullptr;
  if (PyUnicode_FSConverter(path, static_cast<void*>(&bytes)) == 0) throw PythonError();
  return PyBytes_AsString(Object(bytes).get());
}

Object TupleOf(std::span<const int64_t> values) {
  return NewTuple(std::ssize(values),
                  [&](Py_ssize_t i) { return Object(PyLong_FromLongLong(values[i])); });
}

PyTypeObject* NewClass(const char* name, int instance_size, unsigned flags,
                       std::vector<PyType_Slot> slots) {
  slots.emplace_back();
  PyType_Spec spec = {name, instance_size, 0, flags, slots.data()};
  return reinterpret_cast<PyTypeObject*>(Object(PyType_FromSpec(&spec)).release());
}

}  // namespace ndf::python
