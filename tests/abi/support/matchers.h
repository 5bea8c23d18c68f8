// Matchers for statuses and arrays.
#ifndef NDFORGE_TESTS_ABI_SUPPORT_MATCHERS_H_
#define NDFORGE_TESTS_ABI_SUPPORT_MATCHERS_H_

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "support/handles.h"

namespace ndforge::test {

// Matches a status of -1, if this thread's error has that kind and mentions all of the phrases.
testing::Matcher<int> FailsWith(NDFErrorKind kind, const std::vector<std::string>& phrases);

// Both compare bit for bit in row-major order, and report the first element that differs.
testing::Matcher<const Array&> HasBytes(Bytes expected);
testing::Matcher<const Array&> HasValues(Values expected);

testing::Matcher<const Array&> IsArray(const Shape& shape, NDFDType dtype, NDFDevice device);

}  // namespace ndforge::test

#endif  // NDFORGE_TESTS_ABI_SUPPORT_MATCHERS_H_
