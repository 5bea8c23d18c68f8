// Turns failed calls into exceptions, for the many places where a test expects success.
#ifndef NDFORGE_TESTS_ABI_SUPPORT_ERRORS_H_
#define NDFORGE_TESTS_ABI_SUPPORT_ERRORS_H_

#include <stdexcept>

#include "c_api.h"

namespace ndforge::test {

// Ends the test with the library's message if a call failed.
inline void Check(int status) {
  if (status != 0) throw std::runtime_error(MXGetLastError());
}

// Gives what a call writes to its last parameter, as in `Get<int>(MXNDArrayGetDType, array)`.
template <class T, class Function, class... Arguments>
T Get(Function function, const Arguments&... arguments) {
  T result{};
  Check(function(arguments..., &result));
  return result;
}

}  // namespace ndforge::test

#endif  // NDFORGE_TESTS_ABI_SUPPORT_ERRORS_H_
