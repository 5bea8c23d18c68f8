#include "core/devices.h"

#include "c_api/guard.h"
#include "registry/handles.h"

using namespace ndforge;

int MXGetGPUCount(int* out) {
  return Guard([&] { Deref(out, "out") = GpuCount(); });
}

int NDFSetStream(int device_id, void* stream) {
  return Guard([&] { SetStream(Device::From(NDF_CUDA, device_id), stream); });
}

int NDFGetStream(int device_id, void** out) {
  return Guard([&] { Deref(out, "out") = QueueFor(Device::From(NDF_CUDA, device_id)).stream; });
}

int NDFStreamWait(int device_id, void* consumer) {
  return Guard([&] { OrderAfter(Device::From(NDF_CUDA, device_id), consumer); });
}

int MXNDArrayWaitToRead(NDArrayHandle array) {
  return Guard([&] {
    const Array& x = FromHandle(array, "array").array;
    if (!x.is_none()) Synchronize(x.device());
  });
}

int MXNDArrayWaitToWrite(NDArrayHandle array) { return MXNDArrayWaitToRead(array); }

int MXNDArrayWaitAll() { return Guard(SynchronizeUsedDevices); }
