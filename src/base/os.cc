#include "base/os.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <climits>
#include <csignal>
#include <cstdio>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <memory>
#include <system_error>
#include <thread>

#include "base/arithmetic.h"
#include "base/error.h"
#include "base/file_error.h"
#include "base/long_call.h"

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

// Whether a list such as "cpuacct,cpu" names the CPU controller.
bool HasCpuController(const std::string& controllers) {
  return ("," + controllers + ",").find(",cpu,") != std::string::npos;
}

// Version 2 has one hierarchy, and lists no controllers. In version 1, the CPU controller's folder
// is named after those that share it, in any order.
fs::path HierarchyOf(const std::string& controllers) {
  fs::path root = "/sys/fs/cgroup";
  if (controllers.empty()) return root;
  std::error_code error;
  for (fs::directory_iterator entry(root, error); entry != fs::directory_iterator();
       entry.increment(error)) {
    if (HasCpuController(entry->path().filename())) return entry->path();
  }
  return root;
}

int64_t CpusInCgroups() {
  int64_t cpus = INT_MAX;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {  // id:controllers:/path
    const size_t first = line.find(':');
    const size_t second = line.find(':', first + 1);
    const std::string controllers = line.substr(first + 1, second - first - 1);
    if (!controllers.empty() && !HasCpuController(controllers)) continue;
    // A quota on any ancestor binds too.
    fs::path group = HierarchyOf(controllers);
    cpus = std::min(cpus, CpusInQuota(group));
    for (const fs::path& part : fs::path(line.substr(second + 1)).relative_path()) {
      cpus = std::min(cpus, CpusInQuota(group /= part));
    }
  }
  return cpus;
}

void RunExitHooks(void* first) {
  for (auto* hook = static_cast<ThreadExitHook*>(first); hook != nullptr;) {
    ThreadExitHook& current = *std::exchange(hook, hook->next);
    current.run(current);
  }
}

pthread_key_t exit_hooks;
const bool kHasExitHooks = pthread_key_create(&exit_hooks, RunExitHooks) == 0;

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

[[noreturn]] void FailOnFile(std::string_view verb, const std::string& path, int code) {
  throw FileError(
      code, path,
      fmt::format("cannot {} {}: {}", verb, Quote(path), std::system_category().message(code)));
}

void RequireRegular(const struct stat& status, std::string_view verb, const std::string& path) {
  if (S_ISREG(status.st_mode)) return;
  throw FileError(S_ISDIR(status.st_mode) ? EISDIR : EINVAL, path,
                  fmt::format("cannot {} {}: it is not a regular file", verb, Quote(path)));
}

[[noreturn]] void FailToRead(const std::string& path, int code) {
  throw FileError(code, path, "reading failed: " + std::system_category().message(code));
}

std::chrono::nanoseconds DurationOf(const timespec& time) {
  constexpr int64_t kLimit = 9'000'000'000;  // A file may claim a date that would overflow.
  return std::chrono::seconds(std::clamp<int64_t>(time.tv_sec, -kLimit, kLimit)) +
         std::chrono::nanoseconds(time.tv_nsec);
}

// Writes are dated by a clock that ticks every few milliseconds. Until it has passed the date of a
// file's last write, another write could leave that date as it is.
void WaitForFileClockToPass(std::chrono::nanoseconds date) {
  constexpr std::chrono::milliseconds kLongest(20);  // Any further ahead is another clock's date.
  for (int i = 0; i < kLongest.count(); ++i) {
    timespec now{};
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    if (date < DurationOf(now) || date > DurationOf(now) + kLongest) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

// Absolute, in case the working folder changes. The last link's target need not exist yet.
fs::path FollowLinks(const std::string& path) {
  constexpr int kMaxLinks = 40;
  std::error_code error;
  fs::path target = fs::absolute(path, error);
  if (error) FailOnFile("write", path, error.value());
  for (int i = 0; i < kMaxLinks; ++i) {
    const fs::path next = fs::read_symlink(target, error);
    if (error) return target;
    target = target.parent_path() / next;
  }
  FailOnFile("write", path, ELOOP);
}

// The only name by which an unprivileged process can link a file that has none.
std::string ProcPath(const Descriptor& file) { return fmt::format("/proc/self/fd/{}", file.get()); }

// As far as this process and the file system allow. `file` starts out private, so whatever fails
// leaves it open to fewer people.
void CopyAccess(const std::string& old_path, const struct stat& old, const Descriptor& file) {
  const bool has_same_group =
      fchown(file.get(), old.st_uid, old.st_gid) == 0 || fchown(file.get(), -1, old.st_gid) == 0;
  constexpr const char* kAcl = "system.posix_acl_access";
  std::string acl(XATTR_SIZE_MAX, '\0');
  const ssize_t size = getxattr(old_path.c_str(), kAcl, acl.data(), acl.size());
  fremovexattr(file.get(), kAcl);  // The folder's default.
  const bool is_same =
      has_same_group && (size <= 0 || fsetxattr(file.get(), kAcl, acl.data(), size, 0) == 0);
  fchmod(file.get(), old.st_mode & (S_IRWXU | S_IRWXO | (is_same ? S_IRWXG : 0)));
}

}  // namespace

int UsableCpus() { return static_cast<int>(std::min(CpusInAffinityMask(), CpusInCgroups())); }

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

bool AtThreadExit(ThreadExitHook& hook) noexcept {
  if (!kHasExitHooks) return false;
  hook.next = static_cast<ThreadExitHook*>(pthread_getspecific(exit_hooks));
  return pthread_setspecific(exit_hooks, &hook) == 0;
}

bool OnFork(void (*before)(), void (*in_parent)(), void (*in_child)()) noexcept {
  return pthread_atfork(before, in_parent, in_child) == 0;
}

void AdviseHugePages(void* data, size_t bytes) noexcept { madvise(data, bytes, MADV_HUGEPAGE); }

void SetVariable(const char* name, const char* value) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): there is no safe way, and only MXSetEnv() asks.
  if ((value != nullptr ? setenv(name, value, 1) : unsetenv(name)) != 0) {
    Refuse("cannot set the environment variable {}", Quote(name));
  }
}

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

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

InputFile::InputFile(const std::string& path) : path_(path) {
  AnnounceLongCall();
  // Without O_NONBLOCK, a pipe would wait for a writer.
  file_ = Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (file_.get() < 0 || fstat(file_.get(), &status) != 0) FailOnFile("read", path, errno);
  RequireRegular(status, "read", path);
  opened_size_ = status.st_size;
  opened_date_ = DurationOf(status.st_mtim).count();
  WaitForFileClockToPass(DurationOf(status.st_mtim));
}

int64_t InputFile::size() const {
  struct stat status{};
  if (fstat(file_.get(), &status) != 0) FailToRead(path_, errno);
  return status.st_size;
}

// Not by st_ctim, which also moves when the file is renamed, or replaced by another.
void InputFile::RequireUnchanged() const {
  struct stat status{};
  if (fstat(file_.get(), &status) != 0) FailToRead(path_, errno);
  if (status.st_size == opened_size_ && DurationOf(status.st_mtim).count() == opened_date_) return;
  throw FileError(ESTALE, path_, "the file has been changed since it was opened; open it again");
}

void InputFile::Read(int64_t offset, std::span<std::byte> bytes) const {
  int64_t done = 0;
  while (done < std::ssize(bytes)) {
    const ssize_t count = TEMP_FAILURE_RETRY(
        pread(file_.get(), bytes.data() + done, bytes.size() - done, offset + done));
    if (count < 0) FailToRead(path_, errno);
    if (count == 0)
      throw FileError(ESTALE, path_, "the file was truncated while it was being read");
    done += count;
  }
}

ReplacementFile::ReplacementFile(std::string path) : path_(std::move(path)) {
  AnnounceLongCall();
  target_ = FollowLinks(path_);
  folder_ = fs::path(target_).parent_path();
  draft_.path = fs::path(folder_) / fmt::format(".ndforge-{:016x}.tmp", Entropy());

  struct stat old{};
  const bool exists = stat(path_.c_str(), &old) == 0;
  Check(exists || errno == ENOENT);
  if (exists) {
    RequireRegular(old, "write", path_);
    // Renaming would not respect a write-protected file.
    Check(faccessat(AT_FDCWD, target_.c_str(), W_OK, AT_EACCESS) == 0);
  }

  // A draft with no name leaves nothing behind if the process is killed. NFS has no such files.
  const mode_t mode = exists ? 0600 : 0666;
  file_ = Descriptor(open(folder_.c_str(), O_WRONLY | O_CLOEXEC | O_TMPFILE, mode));
  if (file_.get() < 0 || access(ProcPath(file_).c_str(), F_OK) != 0) {
    const int named = open(draft_.path.c_str(), O_WRONLY | O_CLOEXEC | O_CREAT | O_EXCL, mode);
    Check(named >= 0);
    file_ = Descriptor(named);
    draft_.exists = true;
  }
  if (exists) CopyAccess(target_, old, file_);
}

ReplacementFile::DraftName::~DraftName() {
  if (exists) unlink(path.c_str());
}

void ReplacementFile::Write(std::span<const std::byte> bytes) {
  constexpr int64_t kStep = int64_t{8} << 20;
  AnnounceLongCall();
  while (!bytes.empty()) {
    const size_t wanted = std::min<size_t>(bytes.size(), sent_to_disk_ + kStep - written_);
    const ssize_t count = TEMP_FAILURE_RETRY(write(file_.get(), bytes.data(), wanted));
    Check(count > 0);
    bytes = bytes.subspan(count);
    written_ += count;
    if (written_ - sent_to_disk_ < kStep) continue;
    // The disk works while we copy the rest. This is a hint: fsync reports any failure.
    sync_file_range(file_.get(), sent_to_disk_, kStep, SYNC_FILE_RANGE_WRITE);
    sent_to_disk_ = written_;
  }
}

void ReplacementFile::Commit() {
  AnnounceLongCall();
  Check(TEMP_FAILURE_RETRY(fsync(file_.get())) == 0);
  if (!draft_.exists) {
    Check(linkat(AT_FDCWD, ProcPath(file_).c_str(), AT_FDCWD, draft_.path.c_str(),
                 AT_SYMLINK_FOLLOW) == 0);
    draft_.exists = true;
  }
  Check(std::rename(draft_.path.c_str(), target_.c_str()) == 0);
  draft_.exists = false;
  // A folder that we may not read, or one on some network file systems, cannot be synced.
  const Descriptor folder(open(folder_.c_str(), O_RDONLY | O_CLOEXEC));
  if (folder.get() >= 0 && TEMP_FAILURE_RETRY(fsync(folder.get())) != 0 && errno != EINVAL) {
    FailOnFile("sync the folder after replacing", path_, errno);
  }
}

void ReplacementFile::Check(bool has_succeeded) const {
  if (!has_succeeded) FailOnFile("write", path_, errno);
}

}  // namespace ndforge::os
