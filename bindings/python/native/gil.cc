#include "gil.h"

#include <atomic>
#include <chrono>
#include <thread>

namespace ndf::python {
namespace {

struct ThisThread {
  bool may_release;
  PyThreadState* saved;
};

thread_local ThisThread this_thread;

struct Foreign {
  DLManagedTensorVersioned tensor;
  void (*release)(void* original);
  Foreign* next;
};

// Tensors that were dropped on a thread without the GIL.
std::atomic<Foreign*> waiting = nullptr;

void Release(Foreign* foreign) {
  // The deleter may run Python code, which must not see an exception on its way up.
  PyObject* type = nullptr;
  PyObject* value = nullptr;
  PyObject* traceback = nullptr;
  PyErr_Fetch(&type, &value, &traceback);
  foreign->release(foreign->tensor.manager_ctx);
  PyErr_Restore(type, value, traceback);
  delete foreign;
}

int ReleaseWaiting(void* /*unused*/) {
  if (waiting.load(std::memory_order_relaxed) == nullptr) return 0;
  for (Foreign* foreign = waiting.exchange(nullptr); foreign != nullptr;) {
    Release(std::exchange(foreign, foreign->next));
  }
  return 0;
}

void Delete(DLManagedTensorVersioned* tensor) {
  auto* foreign = reinterpret_cast<Foreign*>(tensor);
  if (Py_IsInitialized() == 0) return;  // The process is ending, and takes the memory with it.
  if (PyGILState_Check() != 0) return Release(foreign);
  Foreign* first = waiting.load();
  do {
    foreign->next = first;
  } while (!waiting.compare_exchange_weak(first, foreign));
  // If the main thread is blocked, or its queue full, the next import releases them.
  if (first == nullptr) Py_AddPendingCall(ReleaseWaiting, nullptr);
}

template <class Managed>
DLManagedTensorVersioned* Guarded(Managed* original, DLPackVersion version, uint64_t flags) {
  const auto release = [](void* erased) {
    auto* tensor = static_cast<Managed*>(erased);
    if (tensor->deleter != nullptr) tensor->deleter(tensor);
  };
  ReleaseWaiting(nullptr);
  auto* foreign = new (std::nothrow) Foreign;
  if (foreign == nullptr) {
    release(original);
    throw std::bad_alloc();
  }
  foreign->release = release;
  foreign->tensor.version = version;
  foreign->tensor.manager_ctx = original;
  foreign->tensor.deleter = Delete;
  foreign->tensor.flags = flags;
  // Another major version may be laid out otherwise. The engine refuses it without looking.
  if (version.major == DLPACK_MAJOR_VERSION) foreign->tensor.dl_tensor = original->dl_tensor;
  return &foreign->tensor;
}

}  // namespace

void InstallLongCallHook() {
  Check(NDFSetLongCallHook([] {
    if (std::exchange(this_thread.may_release, false)) this_thread.saved = PyEval_SaveThread();
  }));
}

void BeginEngineCall() noexcept { this_thread.may_release = true; }

void EndEngineCall() {
  ThisThread& thread = this_thread;
  thread.may_release = false;
  if (thread.saved == nullptr) return;
  try {
    PyEval_RestoreThread(std::exchange(thread.saved, nullptr));
  } catch (...) {
    // At exit, Python before 3.14 ends a daemon thread here by unwinding it, which would run our
    // destructors without the GIL. Wait for the end instead, as later versions do.
    for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
  }
}

DLManagedTensorVersioned* WithSafeDeleter(DLManagedTensorVersioned* tensor) {
  const bool is_known = tensor->version.major == DLPACK_MAJOR_VERSION;
  return Guarded(tensor, tensor->version, is_known ? tensor->flags : 0);
}

DLManagedTensorVersioned* WithSafeDeleter(DLManagedTensor* tensor, bool is_read_only) {
  return Guarded(tensor, {.major = DLPACK_MAJOR_VERSION, .minor = 0},
                 is_read_only ? DLPACK_FLAG_BITMASK_READ_ONLY : 0);
}

}  // namespace ndf::python
