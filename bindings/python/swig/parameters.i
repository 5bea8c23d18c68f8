// How the parameters of c_api.h look in Python.
//
//   A status            An exception, if it is not 0.
//   Out-parameters      The result: None, one value or a tuple.
//   A count             Left out. The lists that it counts must be equally long, or None for NULL.
//   An array            An Array. In a list, another library's tensor too.
//   An op               Its name.
//   Any other handle    A capsule, which frees it.

// SWIG gives a wrapper one variable of this name, however many typemaps use it.
#define CALL _global_call

%define %guard(statements...)
  try {
    statements;
  } catch (const std::exception& error) {
    SetError(error);
    SWIG_fail;
  }
%enddef

%define %input(Pattern, expression...)
%typemap(in) Pattern { %guard($1 = ($1_ltype)(expression)) }
%typemap(freearg) Pattern ""
%enddef

// `expression` makes an Object of *$1.
%define %output(Pattern, expression...)
%typemap(in, numinputs=0) Pattern ($*1_ltype value = {}) "$1 = &value;"
%typemap(argout) Pattern { %guard(CALL.AddResult(expression)) }
%enddef

// ---- The status ----

%typemap(out) int (WrappedCall _global_call) ""
%exception { %guard(CALL.Run([&] { $action return result; })) }
%typemap(ret) int { %guard($result = CALL.TakeResults().release()) }

// ---- Numbers and text ----

%input(int, IntOf($input, "$1_name"))
%input(uint64_t, WordOf($input, "$1_name"))
%input(int dtype, $input == Py_None ? -1 : DTypeOf($input))
%input(const char*, TextOf($input, "$1_name"))
%input(const char* json, TextOf($input, "text"))
%input(const char* name, CALL.Subject($input, "$1_name"))
%input(const char* pattern, CALL.Subject($input, "$1_name"))
%input(const char* path, CALL.Keep<std::string>(PathOf($input)).c_str())
%input(const NDFValue* value, &CALL.Keep<Value>(SettingOf($input, CALL.subject())))

// As __dlpack_device__() gives it.
%typemap(in) NDFDevice {
  if (PyArg_Parse($input, "(ii)", &$1.type, &$1.id) == 0) SWIG_fail;
}

%output(int*, Object(PyLong_FromLong(*$1)))
%output(uint64_t*, Object(PyLong_FromUnsignedLongLong(*$1)))
%output(int* dtype, DTypeObject(static_cast<NDFDType>(*$1)))
%output(const char** out, Object(PyUnicode_FromString(*$1)))
%output(NDFValue* out, SettingObject(*$1))
%output(NDFMemoryStats*, Object(Py_BuildValue("{sLsLsL}", "live_arrays", $1->live_arrays,
                                              "cached_bytes", $1->cached_bytes,
                                              "held_bytes", $1->held_bytes)))

// ---- Handles ----

%input(NDArrayHandle, RequireArray($input).handle())
%input(NDArrayHandle grad, CALL.Gradient($input))
%input(NDArrayHandle head_grad, CALL.Gradient($input))
%output(NDArrayHandle* out, *$1 != nullptr ? Wrap(Array(*$1)) : Object::Retain(Py_None))

%input(NDFGeneratorHandle, $input == Py_None ? nullptr : RequireGenerator($input))
%output(NDFGeneratorHandle*, WrapGenerator(*$1))

%input(NDFOpHandle, Op(TextOf($input, "$1_name")).handle())
%output(NDFOpHandle*, Object(PyUnicode_FromString(Op(*$1).info().name)))

%define %capsule(Kind)
%input(Kind##Handle, CapsulePointer($input, #Kind))
%output(Kind##Handle*, OwningCapsule<Kind##Free>(*$1, #Kind))
%enddef

%capsule(NDFCheckpoint)
%capsule(NDFInitRules)
%capsule(NDFOptimizer)
%capsule(NDFPlan)

// ---- Lists that go in ----

// The first list after its count.
%define %counted(count, List, expression...)
%typemap(in) (int count, List) { %guard(CALL.StartLists(&$1); $2 = ($2_ltype)(expression)) }
%enddef

%counted(count, const char* const* names, CALL.Names($input, "a name"))
%counted(count, const char* const* keys, CALL.Names($input, "a setting's name"))
%counted(num_metadata, const char* const* keys, CALL.Names($input, "a metadata key"))
%counted(count, const NDArrayHandle* weights, CALL.Tensors($input, "$symname", "$2_name"))
%counted(num_inputs, const NDArrayHandle* inputs, CALL.Tensors($input, "$symname", "$2_name"))
%counted(num_outputs, const NDArrayHandle* outputs, CALL.Tensors($input, "$symname", "$2_name"))

%input(const NDArrayHandle*, CALL.Tensors($input, "$symname", "$1_name"))
%input(const char* const* values, CALL.MetadataValues($input))
%input(const NDFValue* values, CALL.FillerSettings($input))
%input(const NDFValue* shards, CALL.Shards($input))
%input(const NDFValue* offsets, CALL.Offsets($input))

%typemap(in) (const int64_t* shape, int ndim) {
  %guard(auto& sizes = CALL.Keep<std::vector<int64_t>>(IntegersOf($input, CALL.subject(), "the shape"));
         $1 = sizes.data();
         $2 = static_cast<int>(sizes.size()))
}

// A dict, in the op's order.
%typemap(in) (const NDFValue* settings, int num_settings) {
  %guard(CALL.StartLists(&$2); $1 = CALL.OptimizerSettings($input))
}

// An op's name and a tuple of its arguments, or None.
%typemap(in) (NDFOpHandle initializer, const NDFValue* args, int num_args),
             (NDFOpHandle weight_initializer, const NDFValue* args, int num_args) {
  %guard(const auto bound = CALL.OpWithArguments($input);
         $1 = bound.first;
         $2 = const_cast<NDFValue*>(bound.second.data());
         $3 = static_cast<int>(bound.second.size()))
}

// A callable or None.
%typemap(in) (NDFProgressCallback progress, void* context) "$1 = ReportProgress; $2 = $input;"

// ---- Lists that come out ----

// The caller makes room for these. Only once the inputs are converted is their number known.
%typemap(in, numinputs=0) NDArrayHandle* grads ""
%typemap(check) NDArrayHandle* grads { %guard($1 = CALL.RoomForArrays()) }
%typemap(argout) NDArrayHandle* grads { %guard(CALL.AddResult(CALL.AdoptArrays($1))) }

// The tensors to write, or None for new arrays.
%input(NDArrayHandle* arrays,
       $input == Py_None ? CALL.RoomForArrays() : CALL.Tensors($input, "$symname", "$1_name"))
%typemap(argout) NDArrayHandle* arrays {
  if ($input == Py_None) { %guard(CALL.AddResult(CALL.AdoptArrays($1))) }
}

// SWIG would otherwise drop the `const` of a list that goes in, and apply those to it too.
%typemap(check) const NDArrayHandle* ""
%typemap(argout) const NDArrayHandle* ""

%define %output2(First, Second, expression...)
%typemap(in, numinputs=0) (First, Second) ($*1_ltype first = {}, $*2_ltype second = {})
  "$1 = &first; $2 = &second;"
%typemap(argout) (First, Second) { %guard(CALL.AddResult(expression)) }
%enddef

%output2(const int64_t** shape, int* ndim, TupleOf(std::span(*$1, *$2)))
%output2(int* count, const char* const** out, ToTuple(TextObjects(*$2, *$1)))
%output2(int* count, const NDFCheckpointEntry** out, EntryObjects(std::span(*$2, *$1)))

// Two lists as a dict. `items` makes a vector of Objects of *$3.
%define %output_dict(Keys, Items, items...)
%typemap(in, numinputs=0) (int* count, Keys, Items)
  (int size = 0, $*2_ltype first = {}, $*3_ltype second = {})
  "$1 = &size; $2 = &first; $3 = &second;"
%typemap(argout) (int* count, Keys, Items) {
  %guard(const std::vector<Object> objects = items;
         CALL.AddResult(ToDict(TextObjects(*$2, *$1), objects)))
}
%enddef

%output_dict(const char* const** keys, const char* const** values, TextObjects(*$3, *$1))
%output_dict(const char* const** names, const NDArrayHandle** arrays, ArrayObjects(*$3, *$1))
