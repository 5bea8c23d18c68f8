#include <cstdlib>

#include "support/process.h"
#include "support/support.h"

namespace ndforge::test {
namespace {

// Falls back on the CUDA backend that is compiled for the host, unless the caller chose a library.
void ChooseCudaLibrary() {
  // A child asks, because a process loads its CUDA library only once.
  const std::string gpus = InForkedChild([] { return std::to_string(Get<int>(MXGetGPUCount)); });
  if (gpus == "0") setenv("NDFORGE_CUDA_LIBRARY", NDFORGE_CUDA_ON_HOST, /*replace=*/0);
  const char* library = std::getenv("NDFORGE_CUDA_LIBRARY");
  fmt::print("The CUDA tests run on {}\n", library != nullptr ? library : "a GPU");
}

// Undoes each test's changes to the settings, and fails a test that leaks an array.
class Housekeeper : public testing::EmptyTestEventListener {
  void OnTestStart(const testing::TestInfo& /*test*/) override { live_arrays_ = LiveArrays(); }

  void OnTestEnd(const testing::TestInfo& /*test*/) override {
    EXPECT_EQ(LiveArrays(), live_arrays_);
    Check(NDFSetNumThreads(num_threads_));
    Check(NDFSetSimdLevel(simd_level_));
  }

  static int64_t LiveArrays() { return Get<NDFMemoryStats>(NDFGetMemoryStats).live_arrays; }

  int num_threads_ = Get<int>(NDFGetNumThreads);
  const char* simd_level_ = Get<const char*>(NDFGetSimdLevel);
  int64_t live_arrays_ = 0;
};

}  // namespace
}  // namespace ndforge::test

int main(int argc, char** argv) try {
  ndforge::test::ChooseCudaLibrary();
  testing::InitGoogleMock(&argc, argv);
  testing::UnitTest::GetInstance()->listeners().Append(new ndforge::test::Housekeeper);
  return RUN_ALL_TESTS();
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return EXIT_FAILURE;
}
