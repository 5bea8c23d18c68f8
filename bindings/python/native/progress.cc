#include "progress.h"

#include "gil.h"

namespace ndf::python {

int ReportProgress(void* callback, int64_t done, int64_t total) {
  EndEngineCall();
  WithoutUnwinding([&] {
    if (PyErr_CheckSignals() != 0 || callback == Py_None) return;
    Py_XDECREF(PyObject_CallFunction(static_cast<PyObject*>(callback), "LL", done, total));
  });
  const bool has_raised = PyErr_Occurred() != nullptr;
  BeginEngineCall();
  return has_raised ? 1 : 0;
}

void FinishWriting(int status, BorrowedTensors& tensors) {
  if (status == 0 || NDFGetLastErrorKind() != NDF_CANCELLED) {
    Check(status);
    return tensors.ReportWrites();
  }
  const SavedError raised;
  tensors.ReportWrites();
  throw PythonError();
}

}  // namespace ndf::python
