#include "module.h"

#include <array>

#include "callables.h"
#include "capsule.h"
#include "classes.h"
#include "custom_function.h"
#include "dtypes.h"
#include "gil.h"
#include "lists.h"
#include "numpy_arrays.h"
#include "prepared.h"

namespace ndf::python {
namespace {

using Given = PyObject* const*;

// A function of exactly `kCount` positional arguments.
template <Py_ssize_t kCount, Object (*kBody)(Given)>
PyMethodDef Define(const char* name) {
  const auto call = [](PyObject* /*module*/, Given given, Py_ssize_t count) {
    return Guard([&] {
      if (count != kCount) Raise(PyExc_TypeError, "expected %zd arguments, not %zd", kCount, count);
      return kBody(given);
    });
  };
  return {name, AsPyCFunction(+call), METH_FASTCALL, nullptr};
}

Object NewFunction(Given given) {
  return MakeFunction(TextOf(given[0], "op_name"), given[1], given[2], TextOf(given[3], "doc"));
}

Object NewMethod(Given given) {
  return MakeMethod(TextOf(given[0], "op_name"), given[1], TextOf(given[2], "doc"));
}

Object NewPreparedOp(Given given) { return Prepare(given[0], given[1]); }
Object ArrayFromDLPack(Given given) { return Wrap(ImportDLPack(given[0], given[1])); }
Object ArrayFromList(Given given) { return Wrap(FromList(given[0], given[1])); }
Object Repack(Given given) { return Repacked(given[0]); }
Object Record(Given given) {
  return RecordFunction(given[0], given[1], given[2], given[3], given[4]);
}
Object DefaultGenerator(Given /*given*/) { return WrapGenerator(nullptr); }

Object ExpectExit(Given /*given*/) {
  may_be_ending = true;
  return Object::Retain(Py_None);
}

}  // namespace

int AddNativeMembers(PyObject* module) {
  static std::array functions = {
      Define<4, NewFunction>("function"),    Define<3, NewMethod>("method"),
      Define<2, NewPreparedOp>("prepare"),   Define<2, ArrayFromDLPack>("from_dlpack"),
      Define<2, ArrayFromList>("from_list"), Define<1, Repack>("repacked"),
      Define<5, Record>("record_function"),  Define<0, DefaultGenerator>("default_generator"),
      Define<0, ExpectExit>("expect_exit"),  PyMethodDef{}};
  return GuardStatus([&] {
    LoadDTypes();
    InstallLongCallHook();
    for (PyTypeObject* type : {ArrayClass(), GeneratorClass(), PreparedOpClass()}) {
      CheckPython(PyModule_AddType(module, type));
    }
    return PyModule_AddFunctions(module, functions.data());
  });
}

}  // namespace ndf::python
