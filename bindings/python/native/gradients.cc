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

void RequireExportable(const Array& array) {
  if (array.requires_grad() && Get<int>(NDFGetGradEnabled) != 0) {
    Raise(PyExc_BufferError,
          "the array requires a gradient, which cannot flow through another library; call "
          "detach() on it first");
  }
}

}  // namespace ndf::python
