#include "borrowed.h"

#include <dlpack/dlpack.h>

#include "capsule.h"
#include "dtypes.h"

namespace ndf::python {
namespace {

struct Torch {
  PyTypeObject* tensor_type;
  PyObject* increment_version;
  const DLPackExchangeAPI* exchange;  // Null before PyTorch 2.10.
};

const DLPackExchangeAPI* FindExchangeApi(const Object& type) {
  if (PyObject_HasAttrString(type.get(), "__dlpack_c_exchange_api__") == 0) return nullptr;
  const auto* api = static_cast<const DLPackExchangeAPI*>(PyCapsule_GetPointer(
      type.Attribute("__dlpack_c_exchange_api__").get(), "dlpack_exchange_api"));
  if (api == nullptr) throw PythonError();
  const bool is_usable = api->header.version.major == DLPACK_MAJOR_VERSION &&
                         api->dltensor_from_py_object_no_sync != nullptr;
  return is_usable ? api : nullptr;
}

// Null until the program has imported it.
const Torch* FindTorch() {
  static Torch torch{};
  static PyObject* const kName = Name("torch");
  if (torch.tensor_type != nullptr) return &torch;
  PyObject* module = PyDict_GetItem(PyImport_GetModuleDict(), kName);
  if (module == nullptr || PyObject_HasAttrString(module, "autograd") == 0) return nullptr;
  Object type = Import("torch", "Tensor");
  torch.increment_version = Import("torch.autograd.graph", "increment_version").release();
  torch.exchange = FindExchangeApi(type);
  torch.tensor_type = reinterpret_cast<PyTypeObject*>(type.release());
  return &torch;
}

}  // namespace

bool IsTorchTensor(PyObject* object) {
  const Torch* torch = FindTorch();
  return torch != nullptr && PyObject_TypeCheck(object, torch->tensor_type) != 0;
}

bool RequiresGrad(PyObject* torch_tensor) {
  static PyObject* const kRequiresGrad = Name("requires_grad");
  return Object(PyObject_GetAttr(torch_tensor, kRequiresGrad)).get() == Py_True;
}

void RefuseIfTorchRecords(PyObject* object) {
  if (!IsTorchTensor(object) || !RequiresGrad(object) || Get<int>(NDFGetGradEnabled) == 0) return;
  if (Object(PyObject_CallNoArgs(Import("torch", "is_grad_enabled").get())).get() != Py_True)
    return;
  Raise(PyExc_TypeError,
        "a PyTorch tensor that is given as a number, or in a list, would get no gradient; detach "
        "it first");
}

void RequirePlainValues(PyObject* torch_tensor, const Array& described) {
  // Once storage is freed, as FSDP does, a view's address is its offset from null.
  const NDFArrayInfo info = described.info();
  const auto address = reinterpret_cast<intptr_t>(info.data);
  if (constexpr intptr_t kLargestOffset = intptr_t{1} << 42;
      address < kLargestOffset && info.size > 0) {
    const Object offset(PyObject_CallMethod(torch_tensor, "storage_offset", nullptr));
    if (address == PyLong_AsSsize_t(offset.get()) * ItemSize(described.dtype())) {
      Raise(PyExc_BufferError, "the tensor's storage has been freed");
    }
  }
  static PyObject* const kIsConj = Name("is_conj");
  static PyObject* const kIsNeg = Name("is_neg");
  for (PyObject* test : {kIsConj, kIsNeg}) {
    if (CallMethod(torch_tensor, test).get() != Py_True) continue;
    Raise(PyExc_BufferError, "the tensor is lazily conjugated or negated; call %s() on it first",
          test == kIsConj ? "resolve_conj" : "resolve_neg");
  }
}

const Array* BorrowedTensors::Borrow(PyObject* object, Use use) {
  if (IsTorchTensor(object)) {
    if (use == Use::kWrite) written_torch_tensors_.push_back(object);
    return &arrays_.emplace_back(FromTorch(object, use));
  }
  if (!HasDLPack(object)) return nullptr;
  return &arrays_.emplace_back(use == Use::kWrite ? ImportDLPack(object) : ImportToRead(object));
}

Array BorrowedTensors::FromTorch(PyObject* tensor, Use use) {
  const DLPackExchangeAPI* api = FindTorch()->exchange;
  if (api == nullptr || use == Use::kView) return ImportDetached(tensor);
  // With no deleter, the engine need not wait for the device: the caller keeps the tensor alive.
  DLManagedTensorVersioned view;
  view.version = api->header.version;
  view.deleter = nullptr;
  view.flags = 0;
  CheckPython(api->dltensor_from_py_object_no_sync(tensor, &view.dl_tensor));
  Array array = Array::FromDLPack(&view);
  RequirePlainValues(tensor, array);
  if (const DLDevice device = view.dl_tensor.device; device.device_type == kDLCUDA) {
    void* stream = nullptr;
    CheckPython(api->current_work_stream(kDLCUDA, device.device_id, &stream));
    JoinStream(device.device_id, stream);
  }
  return array;
}

// The call may also use our own arrays, so each stream waits for the other, before and after.
void BorrowedTensors::JoinStream(int device, void* theirs) {
  void* ours = Get<void*>(NDFGetStream, device);
  if (ours == theirs) return;
  Check(NDFStreamWait(device, theirs));
  streams_.push_back({.device = device, .ours = ours});
  Check(NDFSetStream(device, theirs));
}

void BorrowedTensors::RestoreStreams() noexcept {
  for (const auto& [device, ours] : streams_) {
    NDFStreamWait(device, ours);
    NDFSetStream(device, ours);
  }
}

void BorrowedTensors::BumpVersions() {
  for (PyObject* tensor : written_torch_tensors_) {
    Call(FindTorch()->increment_version, tensor);
  }
}

}  // namespace ndf::python
