#include "function.h"

#include "gil.h"

namespace ndf::python {

Object ResultsOf(const NDFOpInfo& op, Object list) {
  if (op.num_results == 0) return list;
  static PyObject* const kMakers = Import("ndforge._results", "MAKERS").release();
  return Call(Object(PyMapping_GetItemString(kMakers, op.name)).get(), list.get());
}

Object Function::Run(const Slots& slots) const {
  Arguments arguments(info_, slots.data());
  if (info_.result == NDF_RESULT_LIST) {
    return ResultsOf(info_,
                     WrapAll(CallEngine([&] { return op_.InvokeList(arguments.values()); })));
  }
  PyObject* out = slots[info_.num_args] == Py_None ? nullptr : slots[info_.num_args];
  NDArrayHandle result = out != nullptr ? arguments.ArrayOf(out, "out", true).handle() : nullptr;
  Check(CallEngine([&] {
    return NDFOpInvoke(op_.handle(), arguments.values().data(), info_.num_args, &result);
  }));
  Object returned = out == nullptr && result != nullptr
                        ? Wrap(Array(result))
                        : Object::Retain(out != nullptr ? out : Py_None);
  arguments.ReportWrites();
  return returned;
}

}  // namespace ndf::python
