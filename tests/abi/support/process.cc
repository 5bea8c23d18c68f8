#include "support/process.h"

#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

namespace ndforge::test {
namespace {

constexpr unsigned kSecondsUntilHung = 60;

[[noreturn]] void RunAndExit(const std::function<std::string()>& work) {
  alarm(kSecondsUntilHung);
  int status = EXIT_SUCCESS;
  try {
    fmt::print("{}", work());
  } catch (const std::exception& error) {
    fmt::print("{}", error.what());
    status = EXIT_FAILURE;
  }
  std::fflush(stdout);
  _exit(status);
}

}  // namespace

std::string InForkedChild(const std::function<std::string()>& work) {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) throw std::runtime_error("cannot create a pipe");
  std::fflush(stdout);
  const pid_t child = fork();
  if (child < 0) throw std::runtime_error("cannot fork");
  if (child == 0) {
    dup2(ends[1], STDOUT_FILENO);
    RunAndExit(work);
  }
  close(ends[1]);

  std::string output;
  std::array<char, 4096> buffer{};
  for (ssize_t size = 0; (size = read(ends[0], buffer.data(), buffer.size())) > 0;) {
    output.append(buffer.data(), size);
  }
  close(ends[0]);
  int status = 0;
  waitpid(child, &status, 0);
  if (status != 0) {
    throw std::runtime_error(fmt::format("a child ended with status {:#x}: {}", status, output));
  }
  return output;
}

std::string RunProgram(std::vector<std::string> command, std::vector<std::string> settings) {
  std::vector<char*> argv(command.size() + 1);
  for (size_t i = 0; i < command.size(); ++i) argv[i] = command[i].data();
  return InForkedChild([&]() -> std::string {
    for (std::string& setting : settings) putenv(setting.data());
    execvp(argv[0], argv.data());
    throw std::runtime_error("cannot run " + command[0]);
  });
}

}  // namespace ndforge::test
