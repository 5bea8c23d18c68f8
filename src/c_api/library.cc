#include "base/long_call.h"
#include "c_api/guard.h"
#include "core/devices.h"
#include "core/held_bytes.h"
#include "cpu/buffer_cache.h"
#include "cpu/settings.h"
#include "registry/handles.h"

using namespace ndforge;

int NDFGetAbiVersion(int* major, int* minor) {
  return Guard([&] {
    Deref(major, "major") = NDF_ABI_MAJOR;
    Deref(minor, "minor") = NDF_ABI_MINOR;
  });
}

int NDFGetVersion(const char** out) {
  return Guard([&] { Deref(out, "out") = NDFORGE_VERSION; });
}

int NDFSetNumThreads(int count) {
  return Guard([&] { cpu::SetNumThreads(count); });
}

int NDFGetNumThreads(int* out) {
  return Guard([&] {
    cpu::LoadSettings();
    Deref(out, "out") = cpu::NumThreads();
  });
}

int NDFSetSimdLevel(const char* cap) {
  return Guard([&] { cpu::CapSimdLevel(TextOf(cap, "cap")); });
}

int NDFGetSimdLevel(const char** out) {
  return Guard([&] {
    cpu::LoadSettings();
    Deref(out, "out") = cpu::SimdLevelName();
  });
}

int NDFSetLongCallHook(void (*hook)()) {
  long_call_hook = hook;
  return 0;
}

int NDFGetMemoryStats(NDFMemoryStats* out) {
  return Guard([&] {
    Deref(out, "out") = {.live_arrays = NDFArray::LiveCount(),
                         .cached_bytes = cpu::CachedBytes(),
                         .held_bytes = held_bytes};
  });
}

int NDFEmptyCache() { return Guard(EmptyCaches); }

int MXNotifyShutdown() {
  return Guard([] {
    SynchronizeUsedDevices();
    EmptyCaches();
  });
}
