#include "gil.h"

#include <atomic>

namespace ndf::python {
namespace {

struct Foreign {
  DLManagedTensorVersioned tensor;
  void (*release)(void* original);
  Foreign* next;
};

struct ThisThread {
  bool is_in_engine;
  bool is_releasing;
  PyThreadState* saved;
  Foreign* dropped;  // To release as soon as this thread may run Python code.
};

thread_local ThisThread this_thread;

// Tensors that were dropped on a thread that Python may not know.
std::atomic<Foreign*> waiting = nullptr;

// One release may drop another tensor, and so on. Taking them in turn keeps the stack shallow.
void ReleaseDropped(ThisThread& thread) {
  if (std::exchange(thread.is_releasing, true)) return;
  const SavedError error;
  while (Foreign* foreign = thread.dropped) {
    thread.dropped = foreign->next;
    WithoutUnwinding([&] { foreign->release(foreign->tensor.manager_ctx); });
    delete foreign;
  }
  thread.is_releasing = false;
}

// Inlined, it would make every short call look up the thread's state twice.
[[gnu::noinline]] void ReturnToPython(ThisThread& thread) {
  if (thread.saved != nullptr) {
    WithoutUnwinding([&] { PyEval_RestoreThread(std::exchange(thread.saved, nullptr)); });
  }
  if (thread.dropped != nullptr) ReleaseDropped(thread);
}

void Drop(Foreign* foreign, ThisThread& thread) {
  foreign->next = std::exchange(thread.dropped, foreign);
  if (!thread.is_in_engine) ReleaseDropped(thread);
}

int ReleaseWaiting(void* /*unused*/) {
  if (waiting.load(std::memory_order_relaxed) == nullptr) return 0;
  for (Foreign* foreign = waiting.exchange(nullptr); foreign != nullptr;) {
    Drop(std::exchange(foreign, foreign->next), this_thread);
  }
  return 0;
}

// PyGILState_Check() always says yes once the process has made a subinterpreter.
bool HoldsGil() {
  const PyThreadState* own = PyGILState_GetThisThreadState();
#if PY_VERSION_HEX >= 0x030C0000
  // Of the limited API, only this call may be made with no thread state, and tells so.
  return PyThreadState_GetDict() != nullptr && own == PyThreadState_Get();
#else
  return own != nullptr && own == _PyThreadState_UncheckedGet();
#endif
}

void Delete(DLManagedTensorVersioned* tensor) {
  auto* foreign = reinterpret_cast<Foreign*>(tensor);
  if (Py_IsInitialized() == 0) return;  // The process is ending, and takes the memory with it.
  ThisThread& thread = this_thread;
  if (thread.is_in_engine || HoldsGil()) return Drop(foreign, thread);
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
    ThisThread& thread = this_thread;
    if (thread.is_in_engine && thread.saved == nullptr) thread.saved = PyEval_SaveThread();
  }));
}

void BeginEngineCall() noexcept { this_thread.is_in_engine = true; }

void EndEngineCall() noexcept {
  ThisThread& thread = this_thread;
  thread.is_in_engine = false;
  if (thread.saved != nullptr || thread.dropped != nullptr) ReturnToPython(thread);
}

DLManagedTensorVersioned* WithSafeDeleter(DLManagedTensorVersioned* tensor) {
  const bool is_known = tensor->version.major == DLPACK_MAJOR_VERSION;
  return Guarded(tensor, tensor->version, is_known ? tensor->flags : 0);
}

DLManagedTensorVersioned* WithSafeDeleter(DLManagedTensor* tensor, bool is_read_only) {
  return Guarded(tensor, {.major = DLPACK_MAJOR_VERSION, .minor = 0},
                 is_read_only ? DLPACK_FLAG_BITMASK_READ_ONLY : 0);
}

void* HeldObject::Hold(PyObject* object) {
  auto* foreign = new Foreign;
  foreign->release = [](void* held) { Py_DECREF(static_cast<PyObject*>(held)); };
  foreign->tensor.manager_ctx = Py_NewRef(object);
  return foreign;
}

PyObject* HeldObject::Get(void* held) {
  return static_cast<PyObject*>(static_cast<Foreign*>(held)->tensor.manager_ctx);
}

void HeldObject::Release(void* held) { Delete(&static_cast<Foreign*>(held)->tensor); }

}  // namespace ndf::python
