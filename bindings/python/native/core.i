// The extension module: SWIG's built-in types for the classes of ndforge.hpp. Ops are not listed here;
// callables.cc makes them from the registry.
%module ndforge

%{
#include "buffer.h"
#include "callables.h"
#include "capsule.h"
#include "checkpoint.h"
#include "container.h"
#include "dtypes.h"
#include "gil.h"
#include "gradients.h"
#include "item.h"
#include "lists.h"
#include "numpy_arrays.h"
#include "operators.h"
#include "optimizer.h"
#include "plan.h"
#include "prepared.h"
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
static Object IntegerOf(PyObject* number, const char* what) {
  if (PyIndex_Check(number) == 0) {
    Raise(PyExc_TypeError, "%s must be an integer, not %s", what, TypeName(number));
  }
  return Object(PyNumber_Index(number));
}

static int IntOf(PyObject* number, const char* what) {
  int overflow = 0;
  const long value = PyLong_AsLongAndOverflow(IntegerOf(number, what).get(), &overflow);
  if (overflow != 0 || !std::in_range<int>(value)) {
    Raise(PyExc_ValueError, "%s must fit in 32 bits, but is %R", what, number);
  }
  return static_cast<int>(value);
}

static uint64_t WordOf(PyObject* number, const char* what) {
  const uint64_t word = PyLong_AsUnsignedLongLong(IntegerOf(number, what).get());
  if (PyErr_Occurred() != nullptr) {
    Raise(PyExc_ValueError, "%s must be from 0 to 2**64 - 1, but is %R", what, number);
  }
  return word;
}
%}

%convert_in(int, IntOf($input, "$1_name"))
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

// Python sees these classes, and whatever is declared below with the prefix py_.
%ignore "";
%rename("%s", regexmatch$name="^(ndf::)?(ndf|Array|Generator|InitRules|Optimizer|Plan|~.*)$", notmatch$nodeType="constructor") "";
%rename("%(strip:[py_])s", regexmatch$name="^py_") "";
%rename("%s") ndf::Generator::Generator(uint64_t, uint64_t);
%rename("%s") ndf::InitRules::InitRules(const char*, PyObject*);
%rename("%s") ndf::Optimizer::Optimizer();
%rename("%s") ndf::Plan::Plan(uint64_t);
%feature("kwargs");
%warnfilter(362) ndf::Array::operator=;  // Python has no assignment operator.

%feature("docstring") ndf::Array "A strided array. Make one with asarray, from_dlpack or an op.";
%feature("python:tp_doc") ndf::Generator "Generator(seed, draw=0)\\n--\\n\\nA source of random numbers. Each sampling call uses its current draw, and adds one.";

%{
// One allocation holds the Python object and its Array.
struct ArrayObject {
  SwigPyObject swig;
  Array array;
};

static void DeleteArrayObject(PyObject* self) {
  auto* swig = reinterpret_cast<SwigPyObject*>(self);
  if (swig->weakreflist != nullptr) PyObject_ClearWeakRefs(self);
  Py_XDECREF(swig->swigdict);
  if (swig->ptr != nullptr) std::destroy_at(static_cast<Array*>(swig->ptr));
  PyTypeObject* type = Py_TYPE(self);
  type->tp_free(self);
  Py_DECREF(type);
}
%}

%include "slots.i"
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
%property(Array, storage_offset, PyLong_FromLongLong(self->byte_offset() / ItemSize(self->dtype())))
%property(Array, is_contiguous, PyBool_FromLong(self->is_contiguous()))
%property(Array, is_read_only, PyBool_FromLong(self->is_read_only()))
%property(Array, is_leaf, PyBool_FromLong(self->is_leaf()))

%extend ndf::Array {
  bool py__get_requires_grad() const { return $self->requires_grad(); }
  void py__set_requires_grad(bool is_required) const { $self->set_requires_grad(is_required); }
  PyObject* py__get_grad() const { return GradOf(*$self).release(); }
  void py__set_grad(PyObject* grad) const { $self->set_grad(OptionalArray(grad)); }
  PyObject* py__detach() const { return Wrap($self->Detach()).release(); }
  void py__backward(PyObject* grad, bool retain_graph) const { Backward(*$self, grad, retain_graph); }
  void py__require_exportable() const { RequireExportable(*$self); }
}

%extend ndf::Array {
  PyObject* py_item() const { return ItemOf(*$self).release(); }
  bool py__shares_storage(PyObject* other) const { return $self->SharesStorage(SelfArray(other)); }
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
  void py_describe(const char* name, const char* optional_name, PyObject* settings, int groups) {
    DescribeParameter(*$self, name, optional_name, settings, groups);
  }
  void py_apply(PyObject* parameters, PyObject* generator, int partial, int module) const {
    ApplyRules(*$self, parameters, generator,
               (partial != 0 ? NDF_INIT_PARTIAL : 0) | (module != 0 ? NDF_INIT_MODULE : 0));
  }
}

%extend ndf::Optimizer {
  ~Optimizer() { delete $self; }
  void py_add_group(const char* rule, PyObject* settings, PyObject* names, PyObject* weights) const {
    AddGroup(*$self, rule, settings, names, weights);
  }
  PyObject* py_get_setting(int group, const char* name) const { return GetSetting(*$self, group, name).release(); }
  void py_set_setting(int group, const char* name, PyObject* value) const { SetSetting(*$self, group, name, value); }
  void py_step(PyObject* weights, PyObject* grads) const { Step(*$self, weights, grads); }
  void py_zero_grad() const { ZeroGrad(*$self); }
  PyObject* py_get_state() const { return GetState(*$self).release(); }
  void py_set_state(PyObject* names, PyObject* arrays) const { SetState(*$self, names, arrays); }
}

%extend ndf::Plan {
  Plan(uint64_t seed) { return new Plan(Get<NDFPlanHandle>(NDFPlanCreate, seed)); }
  ~Plan() { delete $self; }
  PyObject* py_seed() const {
    return PyLong_FromUnsignedLongLong(Get<uint64_t>(NDFPlanGetSeed, $self->handle()));
  }
  void py_set_partial() { Check(NDFPlanSetPartial($self->handle(), 1)); }
  void py_declare(const char* name, PyObject* shape, PyObject* dtype) { Declare(*$self, name, shape, dtype); }
  void py_set_filler(const char* name, const char* type, PyObject* settings) {
    Attach(NDFPlanSetFiller, *$self, name, type, settings);
  }
  void py_add_rule(const char* pattern, const char* type, PyObject* settings) {
    Attach(NDFPlanAddRule, *$self, pattern, type, settings);
  }
  PyObject* py_names() const { return ParameterNames(*$self).release(); }
  PyObject* py_parameter(const char* name) const { return ShapeAndDType(*$self, name).release(); }
  void py_materialize(PyObject* targets, PyObject* progress) const { Materialize(*$self, targets, progress); }
  void py_materialize_to_file(PyObject* path, PyObject* metadata, PyObject* progress) const {
    MaterializeToFile(*$self, path, metadata, progress);
  }
  const char* py_to_json() const { return Get<const char*>(NDFPlanToJson, $self->handle()); }
  void py_save(PyObject* path) const { Save(*$self, path); }
}

// ---- Functions ----

%newobject py_plan_from_json;
%newobject py_load_plan;
%newobject py_default_generator;
%inline %{
ndf::Generator* py_default_generator() { return new Generator(Generator::Default()); }

bool py_match_name(const char* name, const char* pattern) {
  return Get<int>(NDFMatchName, name, pattern) != 0;
}

ndf::Plan* py_plan_from_json(const char* text) { return new Plan(Get<NDFPlanHandle>(NDFPlanFromJson, text)); }
ndf::Plan* py_load_plan(PyObject* path) { return Load(path); }

void py_save_checkpoint(PyObject* path, PyObject* names, PyObject* tensors, PyObject* metadata) {
  SaveCheckpoint(path, names, tensors, metadata);
}
PyObject* py_open_checkpoint(PyObject* path) { return OpenCheckpoint(path).release(); }
PyObject* py_list_checkpoint(PyObject* checkpoint) { return ListCheckpoint(checkpoint).release(); }
PyObject* py_checkpoint_metadata(PyObject* checkpoint) { return MetadataOfCheckpoint(checkpoint).release(); }
PyObject* py_read_checkpoint(PyObject* checkpoint, PyObject* names, PyObject* model) {
  return ReadCheckpoint(checkpoint, names, model).release();
}
void py_read_checkpoint_into(PyObject* checkpoint, PyObject* names, PyObject* tensors) {
  ReadCheckpointInto(checkpoint, names, tensors);
}

PyObject* py_function(const char* op_name, PyObject* parameters, PyObject* module_name, const char* doc) {
  return MakeFunction(op_name, parameters, module_name, doc).release();
}

PyObject* py_method(const char* op_name, PyObject* parameters, const char* doc) {
  return MakeMethod(op_name, parameters, doc).release();
}

PyObject* py_prepared_op_type() { return Py_NewRef(PreparedOpType()); }
PyObject* py_prepare(PyObject* op, PyObject* params) { return Prepare(op, params).release(); }

PyObject* py_grad(PyObject* outputs, PyObject* inputs, PyObject* grad_outputs, bool create_graph, bool retain_graph) {
  return GradientsOf(outputs, inputs, grad_outputs, create_graph, retain_graph).release();
}
bool py_is_grad_enabled() { return Get<int>(NDFGetGradEnabled) != 0; }
bool py_set_grad_enabled(bool is_enabled) { return Get<int>(NDFSetGradEnabled, is_enabled) != 0; }

PyObject* py_from_dlpack(PyObject* source, PyObject* error_if_copied) {
  return Wrap(ImportDLPack(source, error_if_copied)).release();
}
PyObject* py_repacked(PyObject* source) { return Repacked(source).release(); }
PyObject* py_from_list(PyObject* nested, PyObject* dtype) { return Wrap(FromList(nested, dtype)).release(); }

// SWIG's metatype refuses setattr(). This also fills the slot of a special method. None deletes.
void py_set_member(PyObject* type, PyObject* name, PyObject* member) {
  if (PyType_Check(type) == 0) Raise(PyExc_TypeError, "expected a class, not %s", TypeName(type));
  CheckPython(PyType_Type.tp_setattro(type, name, member == Py_None ? nullptr : member));
}

void py_expect_exit() { may_be_ending = true; }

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
  return Py_BuildValue("{sLsLsL}", "live_arrays", stats.live_arrays, "cached_bytes", stats.cached_bytes,
                       "held_bytes", stats.held_bytes);
}
%}

// ---- For the code outside this file ----

%{
namespace ndf::python {

static PyTypeObject* ClassOf(swig_type_info* type) {
  return static_cast<SwigPyClientData*>(type->clientdata)->pytype;
}

template <class T>
static const T* Unwrap(PyObject* object, swig_type_info* type) {
  if (Py_TYPE(object) != ClassOf(type)) return nullptr;
  return static_cast<const T*>(reinterpret_cast<SwigPyObject*>(object)->ptr);
}

const Array* UnwrapArray(PyObject* object) { return Unwrap<Array>(object, SWIGTYPE_p_ndf__Array); }

const Generator* UnwrapGenerator(PyObject* object) {
  return Unwrap<Generator>(object, SWIGTYPE_p_ndf__Generator);
}

Object Wrap(Array array) {
  void* memory = PyObject_Malloc(sizeof(ArrayObject));
  if (memory == nullptr) throw std::bad_alloc();
  auto* object = new (memory) ArrayObject{.swig = {}, .array = std::move(array)};
  object->swig.ptr = &object->array;
  object->swig.ty = SWIGTYPE_p_ndf__Array;
  return Object(PyObject_Init(&object->swig.ob_base, ClassOf(SWIGTYPE_p_ndf__Array)));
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
