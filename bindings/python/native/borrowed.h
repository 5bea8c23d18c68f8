#pragma once

#include <vector>

#include "classes.h"

namespace ndf::python {

// Whether it is a torch.Tensor. This never imports PyTorch.
bool IsTorchTensor(PyObject* object);

bool RequiresGrad(PyObject* torch_tensor);

// Fails for a PyTorch tensor that requires a gradient, unless either library's recording is off.
void RefuseIfTorchRecords(PyObject* object);

// Fails if the memory that PyTorch described does not hold the tensor's values.
void RequirePlainValues(PyObject* torch_tensor, const Array& described);

enum class Use : uint8_t {
  kRead,
  kWrite,
  kView,  // The result may go on sharing the memory.
};

// Other libraries' tensors, as arrays for the length of one call. If one of them says which CUDA
// stream its library is on, the call runs on that stream.
class BorrowedTensors {
 public:
  BorrowedTensors() = default;
  ~BorrowedTensors() {
    if (!streams_.empty()) RestoreStreams();
  }
  BorrowedTensors(const BorrowedTensors&) = delete;
  BorrowedTensors& operator=(const BorrowedTensors&) = delete;

  // Null if the object is no tensor. The pointer lasts until the next call.
  const Array* Borrow(PyObject* object, Use use);

  // Tells PyTorch's autograd that its tensors have changed. Call it once the op has succeeded.
  void ReportWrites() {
    if (!written_torch_tensors_.empty()) BumpVersions();
  }

 private:
  struct SavedStream {
    int device;
    void* ours;
  };

  Array FromTorch(PyObject* tensor, Use use);
  void JoinStream(int device, void* theirs);
  void RestoreStreams() noexcept;
  void BumpVersions();

  std::vector<Array> arrays_;
  std::vector<PyObject*> written_torch_tensors_;
  std::vector<SavedStream> streams_;
};

}  // namespace ndf::python
