#include "gradients.h"

#include "capsule.h"
#include "gil.h"

namespace ndf::python {

Array OptionalArray(PyObject* tensor) {
  if (tensor == Py_None) return {};
  if (!HasDLPack(tensor)) {
    Raise(PyExc_TypeError, "grad must be an array or None, not %s", TypeName(tensor));
  }
  return ImportToRead(tensor);
}

Object GradOf(const Array& array) {
  Array grad = array.grad();
  return grad.handle() != nullptr ? Wrap(std::move(grad)) : Object::Retain(Py_None);
}

void Backward(const Array& array, PyObject* head_grad, bool retain_graph) {
  const Array head = OptionalArray(head_grad);
  CallEngine([&] { array.Backward(head, retain_graph); });
}

Object GradientsOf(PyObject* outputs, PyObject* inputs, PyObject* grad_outputs, bool create_graph,
                   bool retain_graph) {
  const auto arrays_in = [](PyObject* tuple) {
    std::vector<Array> arrays(CheckPython(PyTuple_Size(tuple)));
    for (Py_ssize_t i = 0; Array& array : arrays)
      array = OptionalArray(PyTuple_GetItem(tuple, i++));
    return arrays;
  };
  const std::vector<Array> heads = arrays_in(outputs);
  const std::vector<Array> variables = arrays_in(inputs);
  const std::vector<Array> weights = arrays_in(grad_outputs);
  return WrapAll(
      CallEngine([&] { return Grad(heads, variables, weights, create_graph, retain_graph); }));
}

void RequireExportable(const Array& array) {
  if (array.requires_grad() && Get<int>(NDFGetGradEnabled) != 0) {
    Raise(PyExc_BufferError,
          "the array requires a gradient, which cannot flow through another library; call "
          "detach() on it first");
  }
}

}  // namespace ndf::python
