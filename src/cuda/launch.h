// Starts kernels. A kernel is a struct whose operator()(block, thread) is one thread's work.
//
// Threads never talk to each other. So without nvcc the same kernels compile for the host and run
// in a loop, which is how they are tested where there is no GPU.
#pragma once

#include <algorithm>
#include <cstdint>

#include "base/arithmetic.h"
#include "base/inline.h"
#include "cuda/device.h"

namespace ndforge::cuda {

inline constexpr int kThreadsPerBlock = 256;

// A grid with fewer blocks than there is work for goes round again.
template <class Kernel>
NDF_INLINE void RunThread(const Kernel& kernel, int64_t blocks, int64_t grid_size, int64_t block,
                          int thread) {
  for (; block < blocks; block += grid_size) kernel(block, thread);
}

#ifdef __CUDACC__
template <class Kernel>
__global__ void __launch_bounds__(kThreadsPerBlock)
    RunGrid(const __grid_constant__ Kernel kernel, int64_t blocks) {
  RunThread(kernel, blocks, gridDim.x, blockIdx.x, static_cast<int>(threadIdx.x));
}
#endif

template <class Kernel>
Status Launch(Queue queue, int64_t blocks, const Kernel& kernel) {
  const DeviceScope scope(queue.device);
  NDF_CUDA_TRY(scope.status());
  int max_grid_size = 0;
  NDF_CUDA_TRY(MaxGridSize(queue.device, &max_grid_size));
  const auto grid_size = static_cast<unsigned>(std::min<int64_t>(blocks, max_grid_size));
#ifdef __CUDACC__
  RunGrid<<<grid_size, kThreadsPerBlock, 0, StreamOf(queue)>>>(kernel, blocks);
#else
  for (unsigned block = 0; block < grid_size; ++block) {
    for (int thread = 0; thread < kThreadsPerBlock; ++thread) {
      RunThread(kernel, blocks, grid_size, block, thread);
    }
  }
#endif
  return ToStatus(cudaGetLastError());
}

template <class Body>
struct OnePerThread {
  NDF_INLINE void operator()(int64_t block, int thread) const {
    const int64_t index = block * kThreadsPerBlock + thread;
    if (index < count) body(index);
  }

  int64_t count;
  Body body;
};

// Calls body(index) for each index in [0, count), from a thread of its own.
template <class Body>
Status LaunchEach(Queue queue, int64_t count, const Body& body) {
  return Launch(queue, DivideUp(count, kThreadsPerBlock), OnePerThread<Body>{count, body});
}

}  // namespace ndforge::cuda
