#include "base/os.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <memory>
#include <system_error>
#include <thread>

#include "base/arithmetic.h"
#include "base/error.h"

namespace ndforge::os {
namespace {

namespace fs = std::filesystem;

int64_t CpusInAffinityMask() {
  std::array<cpu_set_t, 8> sets{};  // Room for 8,192 CPUs.
  if (sched_getaffinity(0, sizeof(sets), sets.data()) != 0) return 1;
  return CPU_COUNT_S(sizeof(sets), sets.data());
}

// The whole CPUs that one cgroup allows. With no quota, version 2 says "max" and version 1 says -1.
int64_t CpusInQuota(const fs::path& group) {
  int64_t quota = 0;
  int64_t period = 0;
  if (std::ifstream limits(group / "cpu.max"); limits) {
    limits >> quota >> period;
  } else {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? DivideUp(quota, period) : INT_MAX;
}

int64_t CpusInCgroups() {
  int64_t cpus = INT_MAX;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {  // id:controllers:/path
    const size_t first = line.find(':');
    const size_t second = line.find(':', first + 1);
    const std::string controllers = line.substr(first + 1, second - first - 1);
    // A quota on any ancestor binds too.
    fs::path group = fs::path("/sys/fs/cgroup") / controllers;
    cpus = std::min(cpus, CpusInQuota(group));
    for (const fs::path& part : fs::path(line.substr(second + 1)).relative_path()) {
      cpus = std::min(cpus, CpusInQuota(group /= part));
    }
  }
  return cpus;
}

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

[[noreturn]] void FailOnFile(std::string_view verb, const std::string& path, int code) {
  Fail(NDF_FILE_ERROR, "cannot {} {}: {}", verb, Quote(path), std::system_category().message(code));
}

}  // namespace

int UsableCpus() { return static_cast<int>(std::min(CpusInAffinityMask(), CpusInCgroups())); }

int InstalledCpus() { return static_cast<int>(std::max(sysconf(_SC_NPROCESSORS_CONF), 1L)); }

uint64_t Entropy() {
  uint64_t bits = 0;
  if (getentropy(&bits, sizeof(bits)) != 0) {
    Fail(NDF_INTERNAL_ERROR, "the system gave no entropy ({}); set a seed",
         std::system_category().message(errno));
  }
  return bits;
}

bool StartThread(const char* name, std::function<void()> body) noexcept {
  sigset_t all;
  sigset_t saved;
  sigfillset(&all);
  // A fault must still reach the host's crash handler.
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&all, fault);
  pthread_sigmask(SIG_SETMASK, &all, &saved);
  bool started = true;
  try {
    std::thread thread(std::move(body));
    pthread_setname_np(thread.native_handle(), name);
    thread.detach();
  } catch (const std::exception&) {
    started = false;
  }
  pthread_sigmask(SIG_SETMASK, &saved, nullptr);
  return started;
}

bool OnFork(void (*before)(), void (*in_parent)(), void (*in_child)()) noexcept {
  return pthread_atfork(before, in_parent, in_child) == 0;
}

void AdviseHugePages(void* data, size_t bytes) noexcept { madvise(data, bytes, MADV_HUGEPAGE); }

std::string LibraryFolder() {
  Dl_info info{};
  if (dladdr(reinterpret_cast<void*>(&LibraryFolder), &info) == 0) return ".";
  return fs::absolute(info.dli_fname).parent_path();
}

void* LoadSymbol(const std::string& path, const char* name, std::string& reason) {
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* symbol = library == nullptr ? nullptr : dlsym(library, name);
  if (symbol == nullptr) reason = dlerror();
  return symbol;
}

std::string ReadFile(const std::string& path, size_t limit) {
  const File file(std::fopen(path.c_str(), "rbe"));
  if (file == nullptr) FailOnFile("read", path, errno);
  std::string contents;
  std::array<char, 4096> block{};
  while (contents.size() < limit && std::feof(file.get()) == 0) {
    const size_t wanted = std::min(block.size(), limit - contents.size());
    const size_t count = std::fread(block.data(), 1, wanted, file.get());
    if (std::ferror(file.get()) != 0) FailOnFile("read", path, errno);
    contents.append(block.data(), count);
  }
  return contents;
}

void ReplaceFile(const std::string& path, std::string_view contents) {
  std::error_code error;
  const fs::path target = fs::weakly_canonical(path, error);  // So that a link stays a link.
  if (error) FailOnFile("write", path, error.value());
  const fs::file_status old = fs::status(target, error);
  if (fs::exists(old) && !fs::is_regular_file(old)) {
    Fail(NDF_FILE_ERROR, "cannot write {}: it is not a regular file", Quote(path));
  }
  const fs::path draft = target.parent_path() / fmt::format(".ndforge-{:016x}.tmp", Entropy());
  const File file(std::fopen(draft.c_str(), "wbxe"));
  if (file == nullptr) FailOnFile("write", path, errno);
  if (fs::exists(old)) fs::permissions(draft, old.permissions(), error);
  if (std::fwrite(contents.data(), 1, contents.size(), file.get()) != contents.size() ||
      std::fflush(file.get()) != 0 || fsync(fileno(file.get())) != 0 ||
      std::rename(draft.c_str(), target.c_str()) != 0) {
    const int code = errno;
    fs::remove(draft, error);
    FailOnFile("write", path, code);
  }
}

}  // namespace ndforge::os
