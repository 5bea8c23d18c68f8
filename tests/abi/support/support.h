// What nearly every test file needs. It is the precompiled header.
#ifndef NDFORGE_TESTS_ABI_SUPPORT_SUPPORT_H_
#define NDFORGE_TESTS_ABI_SUPPORT_SUPPORT_H_

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <limits>

#include "c_api.h"
#include "support/backends.h"
#include "support/dtypes.h"
#include "support/errors.h"
#include "support/handles.h"
#include "support/invoke.h"
#include "support/matchers.h"
#include "support/reference.h"

namespace ndforge::test {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::Ge;
using testing::HasSubstr;
using testing::Le;
using testing::Lt;
using testing::Not;

inline constexpr double kInf = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

// The ops that take a draw and need no other argument. The shared stream tests run on each.
inline constexpr std::array kSamplers = {"random.normal", "random.uniform"};

}  // namespace ndforge::test

#endif  // NDFORGE_TESTS_ABI_SUPPORT_SUPPORT_H_
