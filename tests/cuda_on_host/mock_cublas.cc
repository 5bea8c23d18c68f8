// The cuBLAS calls that the backend makes, on the host: column-major, and as strict about leading
// dimensions as cuBLAS is documented to be.

#include <complex>
#include <cstdint>
#include <type_traits>

#include "c_api.h"
#include "cuda/cublas_abi.h"
#include "kernels/convert.h"

using ndforge::Convert;
using namespace ndforge::cuda::cublas;

namespace {

struct Matrices {
  const void* data;
  Operation operation;
  int64_t leading;
  int64_t stride;

  bool Holds(int64_t rows, int64_t cols) const {
    return leading >= (operation == kAsIs ? rows : cols) && stride >= 0;
  }

  template <class T>
  T& At(int64_t matrix, int64_t row, int64_t col) const {
    const int64_t offset = operation == kAsIs ? row + col * leading : col + row * leading;
    return static_cast<T*>(const_cast<void*>(data))[matrix * stride + offset];
  }
};

}  // namespace

extern "C" {

NDF_API Result cublasCreate_v2(Context** handle) {
  static int dummy = 0;
  *handle = reinterpret_cast<Context*>(&dummy);
  return kSuccess;
}

NDF_API Result cublasSetMathMode(Context* /*handle*/, MathMode mode) {
  return mode == kNoReducedPrecisionReduction ? kSuccess : kInvalidValue;
}

NDF_API Result cublasSetStream_v2(Context* handle, cudaStream_t /*stream*/) {
  return handle == nullptr ? kInvalidValue : kSuccess;
}

NDF_API const char* cublasGetStatusString(Result /*result*/) {
  return "an error in the mock cuBLAS";
}

NDF_API Result cublasGemmStridedBatchedEx_64(Context* /*handle*/, Operation op_a, Operation op_b,
                                             int64_t m, int64_t n, int64_t k, const void* alpha,
                                             const void* a, cudaDataType a_type, int64_t lda,
                                             int64_t a_stride, const void* b, cudaDataType b_type,
                                             int64_t ldb, int64_t b_stride, const void* beta,
                                             void* c, cudaDataType c_type, int64_t ldc,
                                             int64_t c_stride, int64_t count,
                                             ComputeType compute_type, Algorithm /*algorithm*/) {
  const Matrices left{a, op_a, lda, a_stride};
  const Matrices right{b, op_b, ldb, b_stride};
  const Matrices result{c, kAsIs, ldc, c_stride};
  const bool is_double = c_type == CUDA_R_64F || c_type == CUDA_C_64F;
  if (!left.Holds(m, k) || !right.Holds(k, n) || !result.Holds(m, n) || a_type != c_type ||
      b_type != c_type || compute_type != (is_double ? kCompute64F : kCompute32F)) {
    return kInvalidValue;
  }
  // Elements are stored as T, and computed in the type of `zero`.
  const auto run = [&]<class T, class Sum>(T /*element*/, Sum zero) {
    if (*static_cast<const Sum*>(beta) != zero)
      return kInvalidValue;  // The backend needs no other.
    const Sum factor = *static_cast<const Sum*>(alpha);
    for (int64_t index = 0; index < count * m * n; ++index) {
      const int64_t matrix = index / (m * n);
      const int64_t row = index % m;
      const int64_t col = index / m % n;
      Sum sum = zero;
      for (int64_t i = 0; i < k; ++i) {
        sum += Convert<Sum>(left.At<T>(matrix, row, i)) * Convert<Sum>(right.At<T>(matrix, i, col));
      }
      result.At<T>(matrix, row, col) = Convert<T>(factor == Sum{1} ? sum : factor * sum);
    }
    return kSuccess;
  };
  switch (c_type) {
    case CUDA_R_16F: return run(ndforge::Float16{}, 0.0F);
    case CUDA_R_16BF: return run(ndforge::BFloat16{}, 0.0F);
    case CUDA_R_32F: return run(0.0F, 0.0F);
    case CUDA_R_64F: return run(0.0, 0.0);
    case CUDA_C_32F: return run(std::complex<float>(), std::complex<float>());
    case CUDA_C_64F: return run(std::complex<double>(), std::complex<double>());
    default: return kInvalidValue;
  }
}

}  // extern "C"

static_assert(std::is_same_v<decltype(cublasGemmStridedBatchedEx_64), Gemm>);
