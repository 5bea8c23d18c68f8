// Child processes. Each function gives what the child printed, and throws if it failed or hung.
#ifndef NDFORGE_TESTS_ABI_SUPPORT_PROCESS_H_
#define NDFORGE_TESTS_ABI_SUPPORT_PROCESS_H_

#include <functional>
#include <string>
#include <vector>

namespace ndforge::test {

// The child prints what `work` returns.
std::string InForkedChild(const std::function<std::string()>& work);

// Each setting is "NAME=value", or "NAME" to remove the variable.
std::string RunProgram(std::vector<std::string> command, std::vector<std::string> settings = {});

}  // namespace ndforge::test

#endif  // NDFORGE_TESTS_ABI_SUPPORT_PROCESS_H_
