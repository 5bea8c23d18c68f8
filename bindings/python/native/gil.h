// When the binding lets go of the GIL, and what it does on threads that lack it.
#pragma once

#include <dlpack/dlpack.h>

#include "object.h"

namespace ndf::python {

void InstallLongCallHook();

void BeginEngineCall() noexcept;
void EndEngineCall() noexcept;

// Runs `call`, which must not touch Python. The GIL is released only if the engine reports that it
// is starting something long: releasing it for every call would cost more than a small op does.
// Other libraries' deleters wait for its end, since they run Python code and it may hold a lock.
template <class Call>
auto CallEngine(const Call& call) {
  struct Scope {
    Scope() { BeginEngineCall(); }
    ~Scope() { EndEngineCall(); }
  } const scope;
  return call();
}

// Takes over another library's tensor, and gives one whose deleter is safe on any thread and at any
// time. A producer's own deleter may take the GIL, which can deadlock, or kill the thread at exit.
DLManagedTensorVersioned* WithSafeDeleter(DLManagedTensorVersioned* tensor);
DLManagedTensorVersioned* WithSafeDeleter(DLManagedTensor* tensor, bool is_read_only);

// A reference for the engine to keep as a callback's context. Release() is as safe as those
// deleters.
struct HeldObject {
  static void* Hold(PyObject* object);
  static PyObject* Get(void* held);
  static void Release(void* held);
};

}  // namespace ndf::python
