#pragma once

// Marks a small function that both host and CUDA code call.
#ifdef __CUDACC__
#define NDF_INLINE __host__ __device__ __forceinline__
#else
#define NDF_INLINE inline __attribute__((always_inline))
#endif

// For lambdas in inner loops, which must not be left as calls.
#define NDF_INLINE_LAMBDA __attribute__((always_inline))

// Unrolls the next loop, which has a constant count.
#ifdef __CUDA_ARCH__
#define NDF_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define NDF_UNROLL
#else
#define NDF_UNROLL _Pragma("GCC unroll 16")
#endif
