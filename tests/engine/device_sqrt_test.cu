#include <gtest/gtest.h>

#include "kernels/formulas.h"

namespace ndforge::scalar {
namespace {

__global__ void CountWrongRoots(unsigned* wrong) {
  const uint32_t word = (blockIdx.x * blockDim.x + threadIdx.x) << 1;  // The last bit is unused.
  const float x = MinusTwoLog(PositiveUnitInterval(word));
  if (Bits(SqrtOfModerate(x)) != Bits(__fsqrt_rn(x))) atomicAdd(wrong, 1);
}

TEST(DeviceSqrtTest, IsCorrectlyRoundedForEveryRadiusWord) {
  int devices = 0;
  if (cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0) GTEST_SKIP() << "needs a GPU";
  unsigned* wrong = nullptr;
  ASSERT_EQ(cudaMallocManaged(&wrong, sizeof(*wrong)), cudaSuccess);
  *wrong = 0;
  CountWrongRoots<<<1U << 23, 256>>>(wrong);
  ASSERT_EQ(cudaGetLastError(), cudaSuccess);
  ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  EXPECT_EQ(*wrong, 0U);
  cudaFree(wrong);
}

}  // namespace
}  // namespace ndforge::scalar
