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
#include <filesystem>
#include <fstream>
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

}  // namespace ndforge::os
