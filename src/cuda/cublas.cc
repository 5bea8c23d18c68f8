#include "cuda/cublas.h"

#include <dlfcn.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <mutex>

#include "backend/matmul.h"
#include "base/device.h"
#include "cuda/cublas_abi.h"
#include "cuda/device.h"
#include "cuda/layout.h"

namespace ndforge::cuda {
namespace {

struct Library {
  // It does nothing once it has succeeded. After a failure the user may yet install cuBLAS.
  Status Load() {
    if (is_loaded.load(std::memory_order_acquire)) return {};
    const std::scoped_lock lock(mutex);
    if (is_loaded) return {};
#ifdef NDFORGE_CUBLAS_LIBRARY
    void* library = dlopen(NDFORGE_CUBLAS_LIBRARY, RTLD_NOW | RTLD_LOCAL);
#else
    std::array<char, 32> name{};
    std::snprintf(name.data(), name.size(), "libcublas.so.%d", CUDART_VERSION / 1000);
    void* library = dlopen(name.data(), RTLD_NOW | RTLD_LOCAL);
#endif
    const auto find = [&]<class Function>(Function*& function, const char* symbol) {
      function = reinterpret_cast<Function*>(dlsym(library, symbol));
      return function != nullptr;
    };
    if (library == nullptr || !find(create, "cublasCreate_v2") ||
        !find(set_math_mode, "cublasSetMathMode") || !find(set_stream, "cublasSetStream_v2") ||
        !find(describe, "cublasGetStatusString") || !find(gemm, "cublasGemmStridedBatchedEx_64")) {
      thread_local std::array<char, 512> problem;  // Not a string, whose allocation could fail.
      std::snprintf(problem.data(), problem.size(),
                    "such products need cuBLAS on the library path: %s", dlerror());
      if (library != nullptr) dlclose(library);
      return {.kind = NDF_DEVICE_ERROR, .message = problem.data()};
    }
    is_loaded = true;
    return {};
  }

  Status ToStatus(cublas::Result result) const {
    if (result == cublas::kSuccess) return {};
    return {.kind = result == cublas::kAllocationFailed ? NDF_OUT_OF_MEMORY : NDF_DEVICE_ERROR,
            .message = describe(result)};
  }

  std::mutex mutex;
  std::atomic<bool> is_loaded = false;
  cublas::Create* create = nullptr;
  cublas::SetMathMode* set_math_mode = nullptr;
  cublas::SetStream* set_stream = nullptr;
  cublas::Describe* describe = nullptr;
  cublas::Gemm* gemm = nullptr;
};

// The lock keeps the handle on one caller's stream while that caller queues its work.
struct SharedHandle {
  std::mutex mutex;
  cublas::Context* handle = nullptr;
};

constinit std::array<SharedHandle, kMaxGpus> handles;

cudaDataType DataTypeOf(DType dtype) {
  switch (dtype) {
    case DType::kFloat16: return CUDA_R_16F;
    case DType::kBFloat16: return CUDA_R_16BF;
    case DType::kFloat32: return CUDA_R_32F;
    case DType::kFloat64: return CUDA_R_64F;
    case DType::kComplex64: return CUDA_C_32F;
    default: return CUDA_C_64F;
  }
}

cublas::Operation OperationOf(MatrixLayout layout) {
  return layout.is_transposed ? cublas::kTransposed : cublas::kAsIs;
}

// One call covers the batch's last axis.
Status RunGemms(const Library& library, cublas::Context* handle, const MatmulTask& task) {
  // A real factor is the first half of the complex one, and zero is the same in every type.
  alignas(16) static constexpr Complex<float> kOne32{1, 0};
  alignas(16) static constexpr Complex<double> kOne64{1, 0};
  alignas(16) static constexpr Complex<double> kZero{0, 0};
  const bool is_double = RealType(task.dtype()) == DType::kFloat64;
  const void* one = is_double ? static_cast<const void*>(&kOne64) : &kOne32;
  const cudaDataType type = DataTypeOf(task.dtype());

  const Product& p = task.product;
  const Loop& batch = task.batch;
  const int last = batch.ndim - 1;
  const auto stride = [&](int k) {
    return batch.operands[k].strides[last] / ItemSize(task.dtype());
  };
  // cuBLAS does not promise to take negative strides.
  const bool runs_forward =
      stride(MatmulTask::kA) >= 0 && stride(MatmulTask::kB) >= 0 && stride(MatmulTask::kC) >= 0;
  const int64_t count = runs_forward ? batch.shape[last] : 1;
  const auto step = [&](int k) { return runs_forward ? stride(k) : 0; };
  const Layout<MatmulTask::kOperands> layout(batch, batch.ndim);
  for (int64_t first = 0; first < batch.size; first += count) {
    const auto offsets = layout.OffsetsOf(first);
    const auto at = [&](int k) { return batch.operands[k].data + offsets[k]; };
    // cuBLAS is column-major, so it computes the transpose of c from those of b and a.
    NDF_CUDA_TRY(library.ToStatus(library.gemm(
        handle, OperationOf(p.b), OperationOf(p.a), p.n, p.m, p.k, one, at(MatmulTask::kB), type,
        p.b.leading, step(MatmulTask::kB), at(MatmulTask::kA), type, p.a.leading,
        step(MatmulTask::kA), &kZero, at(MatmulTask::kC), type, p.c.leading, step(MatmulTask::kC),
        count, is_double ? cublas::kCompute64F : cublas::kCompute32F, cublas::kDefaultAlgorithm)));
  }
  return {};
}

}  // namespace

Status MultiplyWithCublas(Queue queue, const MatmulTask& task) noexcept {
  const DeviceScope scope(queue.device);
  NDF_CUDA_TRY(scope.status());
  static constinit Library library;
  NDF_CUDA_TRY(library.Load());
  SharedHandle& shared = handles[queue.device];
  const std::scoped_lock lock(shared.mutex);
  if (shared.handle == nullptr) {
    cublas::Context* fresh = nullptr;
    NDF_CUDA_TRY(library.ToStatus(library.create(&fresh)));
    NDF_CUDA_TRY(
        library.ToStatus(library.set_math_mode(fresh, cublas::kNoReducedPrecisionReduction)));
    shared.handle = fresh;
  }
  NDF_CUDA_TRY(library.ToStatus(library.set_stream(shared.handle, StreamOf(queue))));
  return RunGemms(library, shared.handle, task);
}

}  // namespace ndforge::cuda
