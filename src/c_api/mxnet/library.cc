#include <array>
#include <cstdlib>
#include <utility>

#include "base/os.h"
#include "c_api/guard.h"
#include "c_api_mxnet.h"
#include "mxnet/modes.h"

using namespace ndforge;

constexpr int kOnForAllThreads = 2;

int MXGetVersion(int* out) {
  return Guard([&] { Deref(out, "out") = 10901; });
}

const char* NNGetLastError() { return MXGetLastError(); }

int MXLibInfoFeatures(const LibFeature** out, size_t* count) {
  return Guard([&] {
    // Python asks while it loads, which must not start CUDA, so that is not listed as on.
    static constexpr auto kFeatures = std::to_array<LibFeature>({
        {"BLAS_OPEN", false},
        {"CUDA", false},
        {"CUDNN", false},
        {"DIST_KVSTORE", false},
        {"INT64_TENSOR_SIZE", true},
        {"MKLDNN", false},
        {"OPENCV", false},
        {"TVM_OP", false},
    });
    Deref(out, "out") = kFeatures.data();
    Deref(count, "count") = kFeatures.size();
  });
}

int MXGetEnv(const char* name, const char** value) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): as in MXNet, the caller keeps setters away.
  return Guard([&] { Deref(value, "value") = std::getenv(&Deref(name, "name")); });
}

int MXSetEnv(const char* name, const char* value) {
  return Guard([&] { os::SetVariable(&Deref(name, "name"), value); });
}

int MXIsNumpyShape(int* out) {
  return Guard([&] {
    Deref(out, "out") = mxnet::all_have_numpy_shapes
                            ? kOnForAllThreads
                            : static_cast<int>(mxnet::modes.has_own_numpy_shapes);
  });
}

int MXSetIsNumpyShape(int mode, int* previous) {
  if (previous != nullptr) *previous = static_cast<int>(mxnet::modes.has_numpy_shapes());
  mxnet::modes.has_own_numpy_shapes = mode != 0;
  if (mode == 0 || mode == kOnForAllThreads) mxnet::all_have_numpy_shapes = mode != 0;
  return 0;
}

int MXRandomSeedContext(int seed, int /*dev_type*/, int /*dev_id*/) { return MXRandomSeed(seed); }

int MXStorageEmptyCache(int /*dev_type*/, int /*dev_id*/) { return NDFEmptyCache(); }

int MXEngineSetBulkSize(int size, int* previous) {
  thread_local int current = 0;
  return Guard([&] { Deref(previous, "previous") = std::exchange(current, size); });
}
