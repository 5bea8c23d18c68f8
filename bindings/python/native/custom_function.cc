#include "custom_function.h"

#include "classes.h"
#include "gil.h"

namespace ndf::python {
namespace {

std::vector<NDArrayHandle> HandlesIn(PyObject* tuple) {
  std::vector<NDArrayHandle> handles(CheckPython(PyTuple_Size(tuple)));
  for (Py_ssize_t i = 0; i < std::ssize(handles); ++i) {
    handles[i] = RequireArray(PyTuple_GetItem(tuple, i)).handle();
  }
  return handles;
}

int CallBackward(PyObject* backward, const NDFBackwardCall& call) {
  std::vector<Array> grads(call.grad_outputs, call.grad_outputs + call.num_outputs);
  std::vector<Array> saved(call.saved, call.saved + call.num_saved);
  const Object needs_grad = NewTuple(
      call.num_inputs, [&](Py_ssize_t i) { return Object(PyBool_FromLong(call.needs_grad[i])); });
  const Object grad_list = WrapAll(std::move(grads));
  const Object saved_list = WrapAll(std::move(saved));
  PyObject* returned = nullptr;
  WithoutUnwinding([&] {
    returned = PyObject_CallFunctionObjArgs(backward, grad_list.get(), saved_list.get(),
                                            needs_grad.get(), nullptr);
  });
  const Object results(returned);
  for (int i = 0; i < call.num_inputs; ++i) {
    const Object result = Object::Retain(PyTuple_GetItem(results.get(), i));
    if (result.get() == Py_None) continue;
    call.grad_inputs[i] = RequireArray(result.get()).handle();
    NDFArrayRetain(call.grad_inputs[i]);
  }
  return 0;
}

// An exception stays set while the engine gives up the pass.
int Backward(void* context, const NDFBackwardCall* call) {
  EndEngineCall();
  const int status = GuardStatus([&] { return CallBackward(HeldObject::Get(context), *call); });
  BeginEngineCall();
  return status;
}

}  // namespace

Object RecordFunction(PyObject* name, PyObject* inputs, PyObject* outputs, PyObject* saved,
                      PyObject* backward) {
  const std::vector<NDArrayHandle> input_list = HandlesIn(inputs);
  const std::vector<NDArrayHandle> output_list = HandlesIn(outputs);
  const std::vector<NDArrayHandle> saved_list = HandlesIn(saved);
  std::vector<NDArrayHandle> results(output_list.size());
  const NDFFunctionCall call{.name = TextOf(name, "name"),
                             .num_inputs = static_cast<int>(input_list.size()),
                             .num_outputs = static_cast<int>(output_list.size()),
                             .num_saved = static_cast<int>(saved_list.size()),
                             .inputs = input_list.data(),
                             .outputs = output_list.data(),
                             .saved = saved_list.data(),
                             .backward = Backward,
                             .release = HeldObject::Release,
                             .context = HeldObject::Hold(backward)};
  Check(CallEngine([&] { return NDFRecordFunction(&call, results.data()); }));
  return WrapAll({results.begin(), results.end()});
}

}  // namespace ndf::python
