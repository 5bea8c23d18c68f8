// Runs a suite once on each instruction set that the processor has, and once on CUDA.
#ifndef NDFORGE_TESTS_ABI_SUPPORT_BACKENDS_H_
#define NDFORGE_TESTS_ABI_SUPPORT_BACKENDS_H_

#include <gtest/gtest.h>

#include <ostream>
#include <string>
#include <vector>

#include "support/invoke.h"

namespace ndforge::test {

struct Backend {
  std::string name;
  const char* simd_cap;
  NDFDevice device;
};

void PrintTo(const Backend& backend, std::ostream* out);

// From the baseline up, then CUDA.
std::vector<Backend> Backends();

// The CPU, then every CUDA device.
std::vector<NDFDevice> Devices();

class BackendTest : public testing::TestWithParam<Backend> {
 protected:
  void SetUp() override { Check(NDFSetSimdLevel(GetParam().simd_cap)); }

  static NDFDevice device() { return GetParam().device; }

  // Runs an op into a fresh array on the backend's device.
  static Array Fill(const std::string& op, const Shape& shape, NDFDType dtype,
                    const Arguments& arguments = {}) {
    return Invoke(op, arguments, Empty(shape, dtype, device()));
  }
};

}  // namespace ndforge::test

// Declares a suite for TEST_P.
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name.
#define NDF_BACKEND_SUITE(Suite)                                   \
  using Suite = BackendTest;                                       \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(Backends()), \
                           testing::PrintToStringParamName())
// NOLINTEND(bugprone-macro-parentheses)

#endif  // NDFORGE_TESTS_ABI_SUPPORT_BACKENDS_H_
