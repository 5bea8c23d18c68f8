#include "core/dlpack.h"

#include <dlpack/dlpack.h>

#include <memory>

#include "autograd/saved_value.h"
#include "c_api/guard.h"
#include "launch/copy.h"
#include "registry/handles.h"

using namespace ndforge;

namespace {

template <class Managed>
int Import(Managed* tensor, NDArrayHandle* out) {
  return Guard([&] {
    if (out != nullptr) *out = nullptr;
    // Before any other check, so that failure runs the deleter.
    Array array = ImportDLPack(tensor);
    NDArrayHandle& result = ClearOutput(out);
    result = ToHandle(std::move(array));
  });
}

// A consumer may ignore the read-only flag, as PyTorch does, so such memory is not lent.
DLManagedTensorVersioned* ExportOrCopy(const Array& array) {
  if (!array.is_read_only()) return ExportDLPack(array);
  DLManagedTensorVersioned* tensor = ExportDLPack(CopyOf(array));
  tensor->flags = DLPACK_FLAG_BITMASK_READ_ONLY | DLPACK_FLAG_BITMASK_IS_COPIED;
  return tensor;
}

template <class Managed>
int Export(NDArrayHandle array, Managed** out, Managed* (*make)(const Array&)) {
  return Guard([&] {
    Managed*& result = ClearOutput(out);
    const Array& x = ArrayOf(array, "array");
    const auto run_deleter = [](Managed* tensor) { tensor->deleter(tensor); };
    std::unique_ptr<Managed, decltype(run_deleter)> tensor(make(x), run_deleter);
    SavedValue::CopyAllIn(x);
    result = tensor.release();
  });
}

}  // namespace

int NDFArrayFromDLPack(DLManagedTensorVersioned* tensor, NDArrayHandle* out) {
  return Import(tensor, out);
}

int MXNDArrayFromDLPack(DLManagedTensor* tensor, NDArrayHandle* out) { return Import(tensor, out); }

int NDFArrayToDLPack(NDArrayHandle array, DLManagedTensorVersioned** out) {
  return Export(array, out, ExportOrCopy);
}

int MXNDArrayToDLPack(NDArrayHandle array, DLManagedTensor** out) {
  return Export(array, out, ExportUnversionedDLPack);
}

int MXNDArrayCallDLPackDeleter(DLManagedTensor* tensor) {
  return Guard([&] {
    if (tensor != nullptr) DeleteDLPack(tensor);
  });
}

int NDFArrayBeginAccess(NDArrayHandle array) {
  return Guard([&] { BeginExport(ArrayOf(array, "array")); });
}

int NDFArrayEndAccess(NDArrayHandle array) {
  return Catch([&] {
    Storage& storage = ArrayOf(array, "array").storage();
    if (!storage.is_exported()) Refuse("no access to the array has begun");
    storage.EndExport();
  });
}
