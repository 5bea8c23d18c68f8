#pragma once

// Marks a rare path that both host and CUDA code call. Inlined, it would be compiled again for each
// dtype and each unrolled element.
#ifdef __CUDACC__
#define NDF_NOINLINE __host__ __device__ __noinline__
#else
#define NDF_NOINLINE __attribute__((noinline))
#endif
