// The little of cuBLAS's C interface that we call. The library is loaded on first use, so a build
// needs neither it nor its headers.
#pragma once

#include <cuda_runtime_api.h>
#include <library_types.h>

#include <cstdint>

namespace ndforge::cuda::cublas {

// NOLINTBEGIN(performance-enum-size): the sizes are cuBLAS's.
enum Result : int { kSuccess = 0, kAllocationFailed = 3, kInvalidValue = 7 };
enum Operation : int { kAsIs = 0, kTransposed = 1 };
// Neither lets cuBLAS round the inputs to TF32.
enum ComputeType : int { kCompute32F = 68, kCompute64F = 70 };
// Keeps the partial sums of 16-bit floats in float32 too.
enum MathMode : int { kNoReducedPrecisionReduction = 16 };
enum Algorithm : int { kDefaultAlgorithm = -1 };
// NOLINTEND(performance-enum-size)

struct Context;

// cublasCreate_v2, cublasSetMathMode, cublasSetStream_v2, cublasGetStatusString and
// cublasGemmStridedBatchedEx_64.
using Create = Result(Context** handle);
using SetMathMode = Result(Context* handle, MathMode mode);
using SetStream = Result(Context* handle, cudaStream_t stream);
using Describe = const char*(Result result);
using Gemm = Result(Context* handle, Operation op_a, Operation op_b, int64_t m, int64_t n,
                    int64_t k, const void* alpha, const void* a, cudaDataType a_type, int64_t lda,
                    int64_t a_stride, const void* b, cudaDataType b_type, int64_t ldb,
                    int64_t b_stride, const void* beta, void* c, cudaDataType c_type, int64_t ldc,
                    int64_t c_stride, int64_t count, ComputeType compute_type, Algorithm algorithm);

}  // namespace ndforge::cuda::cublas
