// The extension module: SWIG's built-in types for the classes of ndforge.hpp. Ops are not listed here;
// function.cc makes them from the registry.
%module ndforge

%{
#include "buffer.h"
#include "capsule.h"
#include "dtypes.h"
#include "function.h"
#include "gil.h"
#include "lists.h"
#include "rules.h"

using namespace ndf;
using namespace ndf::python;
%}

%exception {
  try {
    $action
  } catch (const std::exception& error) {
    SetError(error);
    SWIG_fail;
  }
}

// ---- Types ----

%define %convert_in(Type, expression)
%typemap(in) Type {
  try {
    $1 = expression;
  } catch (const std::exception& error) {
    SetError(error);
    SWIG_fail;
  }
}
%enddef

%{
static uint64_t WordOf(PyObject* number, const char* what) {
  const uint64_t word = PyLong_AsUnsignedLongLong(Object(PyNumber_Index(number)).get());
  if (PyErr_Occurred() != nullptr) {
    Raise(PyExc_ValueError, "%s must be from 0 to 2**64 - 1, but is %R", what, number);
  }
  return word;
}
%}

%convert_in(uint64_t, WordOf($input, "$1_name"))
%convert_in(const char*, const_cast<char*>(TextOf($input, "$1_name")))
%convert_in(const char* optional_name, $input == Py_None ? nullptr : const_cast<char*>(TextOf($input, "$1_name")))
%typemap(freearg) const char*, const char* optional_name ""

// The only pointer that crosses is `self`, whose type Python has checked. SWIG's own conversion would
// crash on the empty object that a bare __new__ gives.
%typemap(in) SWIGTYPE* {
  $1 = static_cast<$1_ltype>(reinterpret_cast<SwigPyObject*>($input)->ptr);
  if ($1 == nullptr) SWIG_exception_fail(SWIG_ValueError, "the object was never initialized");
}

// ---- Classes ----

// Python sees the three classes, and whatever is declared below with the prefix py_.
%ignore "";
%rename("%s", regexmatch$name="^(ndf::)?(ndf|Array|Generator|InitRules|~.*)$", notmatch$nodeType="constructor") "";
%rename("%(strip:[py_])s", regexmatch$name="^py_") "";
%rename("%s") ndf::Generator::Generator(uint64_t, uint64_t);
%rename("%s") ndf::InitRules::InitRules(const char*, PyObject*);
%feature("kwargs");
%warnfilter(362) ndf::Array::operator=;  // Python has no assignment operator.

%feature("python:bf_getbuffer") ndf::Array "GetBuffer";
%feature("python:bf_releasebuffer") ndf::Array "ReleaseBuffer";
%feature("docstring") ndf::Array "A strided array. Make one with asarray, from_dlpack or an op.";
%feature("python:tp_doc") ndf::Generator "Generator(seed, draw=0)\\n--\\n\\nA source of random numbers. Each sampling call uses its current draw, and adds one.";

%include "ndforge.hpp"

%define %property(Class, name, expression)
%extend ndf::Class { PyObject* const py_##name; }
%{
static PyObject* ndf_##Class##_py_##name##_get(const Class* self) {
  return Guard([&] { return Object(expression); });
}
%}
%enddef

%property(Array, shape, TupleOf(self->shape()))
%property(Array, strides, TupleOf(self->strides()))
%property(Array, dtype, DTypeObject(self->dtype()))
%property(Array, device, DeviceName(self->device()))
%property(Array, ndim, PyLong_FromLong(self->ndim()))
%property(Array, size, PyLong_FromLongLong(self->size()))
%property(Array, itemsize, PyLong_FromLongLong(ItemSize(self->dtype())))
%property(Array, nbytes, PyLong_FromLongLong(self->size() * ItemSize(self->dtype())))
%property(Array, is_contiguous, PyBool_FromLong(self->is_contiguous()))
%property(Array, is_read_only, PyBool_FromLong(self->is_read_only()))

%extend ndf::Array {
  PyObject* py_tolist() const { return ToList(*$self).release(); }
  PyObject* py_tobytes() const { return ToBytes(*$self).release(); }
  void py__set_bytes(PyObject* data) const { CopyFromBytes(*$self, data); }
  PyObject* py__to_string(int indent) const {
    return PyUnicode_FromString($self->ToString(indent).c_str());
  }
  PyObject* py___dlpack__(PyObject* stream = Py_None, PyObject* max_version = Py_None,
                          PyObject* dl_device = Py_None, PyObject* copy = Py_None) const {
    return ExportCapsule(*$self, stream, max_version, dl_device, copy).release();
  }
  PyObject* py___dlpack_device__() const {
    const NDFDevice device = $self->device();
    return Py_BuildValue("(ii)", device.type, device.id);
  }
}

%extend ndf::Generator {
  ~Generator() { delete $self; }
  PyObject* py__get_state() const {
    const auto [seed, draw] = $self->state();
    return Py_BuildValue("(KK)", seed, draw);
  }
  void py__set_state(uint64_t seed, uint64_t draw) const { $self->set_state({seed, draw}); }
  %newobject py_named;
  ndf::Generator* py_named(const char* name) const { return new Generator($self->Named(name)); }
}

%extend ndf::InitRules {
  InitRules(const char* optional_name, PyObject* settings) { return NewRules(optional_name, settings); }
  ~InitRules() { delete $self; }
  void py_add(const char* pattern, const char* initializer, PyObject* settings) {
    AddRule(*$self, pattern, initializer, settings);
  }
  const char* py_choose(const char* name, int ndim) const {
    return $self->Choose(name, ndim).info().name;
  }
  void py_apply(PyObject* parameters, PyObject* generator) const {
    ApplyRules(*$self, parameters, generator);
  }
}

// ---- Functions ----

%newobject py_default_generator;
%inline %{
ndf::Generator* py_default_generator() { return new Generator(Generator::Default()); }

PyObject* py_function(const char* op_name, PyObject* module_name, const char* doc) {
  return MakeFunction(op_name, module_name, doc).release();
}

PyObject* py_from_dlpack(PyObject* source) { return Wrap(ImportDLPack(source)).release(); }
PyObject* py_from_list(PyObject* nested, PyObject* dtype) { return Wrap(FromList(nested, dtype)).release(); }

// SWIG's metatype refuses setattr(). This also fills the slot of a special method. None deletes.
void py_set_member(PyObject* type, PyObject* name, PyObject* member) {
  if (PyType_Check(type) == 0) Raise(PyExc_TypeError, "expected a class, not %s", TypeName(type));
  CheckPython(PyType_Type.tp_setattro(type, name, member == Py_None ? nullptr : member));
}

const char* py_version() { return Get<const char*>(NDFGetVersion); }
int py_get_num_threads() { return Get<int>(NDFGetNumThreads); }
void py_set_num_threads(int count) { Check(NDFSetNumThreads(count)); }
const char* py_get_simd_level() { return Get<const char*>(NDFGetSimdLevel); }
void py_set_simd_level(const char* cap) { Check(NDFSetSimdLevel(cap)); }
int py_gpu_count() { return Get<int>(MXGetGPUCount); }
void py_synchronize() { Check(CallEngine(MXNDArrayWaitAll)); }
void py_empty_cache() { Check(NDFEmptyCache()); }

PyObject* py_memory_stats() {
  const auto stats = Get<NDFMemoryStats>(NDFGetMemoryStats);
  return Py_BuildValue("{sLsL}", "live_arrays", stats.live_arrays, "cached_bytes", stats.cached_bytes);
}
%}

// ---- For the code outside this file ----

%{
namespace ndf::python {

template <class T>
static const T* Unwrap(PyObject* object, swig_type_info* type) {
  if (Py_TYPE(object) != static_cast<SwigPyClientData*>(type->clientdata)->pytype) return nullptr;
  return static_cast<const T*>(reinterpret_cast<SwigPyObject*>(object)->ptr);
}

const Array* UnwrapArray(PyObject* object) { return Unwrap<Array>(object, SWIGTYPE_p_ndf__Array); }

const Generator* UnwrapGenerator(PyObject* object) {
  return Unwrap<Generator>(object, SWIGTYPE_p_ndf__Generator);
}

Object Wrap(Array array) {
  auto owned = std::make_unique<Array>(std::move(array));
  Object wrapped(SWIG_Python_NewPointerObj(nullptr, owned.get(), SWIGTYPE_p_ndf__Array, SWIG_POINTER_OWN));
  static_cast<void>(owned.release());
  return wrapped;
}

}  // namespace ndf::python
%}

%init %{
  try {
    CheckPython(PyObject_DelAttrString(m, "__all__"));  // The package chooses what is public.
    LoadDTypes();
    InstallLongCallHook();
  } catch (const std::exception& error) {
    SetError(error);
    return -1;
  }
%}
