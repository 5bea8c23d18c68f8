// Every call that the engine makes to the operating system. A port replaces os.cc.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <utility>

namespace ndforge::os {

// The CPUs that this process may use, under its affinity mask and any container quota.
int UsableCpus();

uint64_t Entropy();

// Starts a detached thread that receives no signals. Returns whether it could.
bool StartThread(const char* name, std::function<void()> body) noexcept;

// Something to do when a thread ends. It must live in that thread's own storage.
struct ThreadExitHook {
  void (*run)(ThreadExitHook& self) = nullptr;
  ThreadExitHook* next = nullptr;
};

// Returns whether it could. This stands in for the destructor of a thread_local, since glibc ends
// the process if it has no memory to register one.
bool AtThreadExit(ThreadExitHook& hook) noexcept;

// Registers functions to run before fork(), and after it on each side. Any may be null.
bool OnFork(void (*before)(), void (*in_parent)(), void (*in_child)()) noexcept;

// Asks for huge pages, which make the first touch of a large buffer several times faster.
void AdviseHugePages(void* data, size_t bytes) noexcept;

// Sets an environment variable, or with null removes it.
void SetVariable(const char* name, const char* value);

// The folder that holds this library.
std::string LibraryFolder();

// Loads a library for good and returns one of its symbols, or else null and the reason.
void* LoadSymbol(const std::string& path, const char* name, std::string& reason);

// The start of a file, or all of it if it has at most `limit` bytes.
std::string ReadFile(const std::string& path, size_t limit);

// Owns a file descriptor, or -1.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  ~Descriptor();

  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }

  int get() const { return number_; }

 private:
  int number_;
};

// A regular file, which threads may read at once. It is not mapped, since touching the map of a
// file that was cut short ends the process. Errors after opening leave the path to the caller.
class InputFile {
 public:
  explicit InputFile(const std::string& path);

  int64_t size() const;

  // Fails unless all of the bytes are there.
  void Read(int64_t offset, std::span<std::byte> bytes) const;

  // Fails if its size or the date of its last write is not what it was on opening.
  void RequireUnchanged() const;

 private:
  std::string path_;
  Descriptor file_;
  int64_t opened_size_ = 0;
  int64_t opened_date_ = 0;  // In nanoseconds.
};

// A file that takes the place of `path` on Commit(), and otherwise vanishes. Whatever happens
// meanwhile, the path holds either the whole old file or the whole new one. A symbolic link stays,
// and its target is replaced. The old file's owner and permissions carry over.
class ReplacementFile {
 public:
  explicit ReplacementFile(std::string path);

  void Write(std::span<const std::byte> bytes);

  // Returns once the contents and the name are on the disk.
  void Commit();

 private:
  struct DraftName {
    ~DraftName();

    std::string path;
    bool exists = false;
  };

  void Check(bool has_succeeded) const;

  std::string path_;
  std::string target_;
  std::string folder_;
  DraftName draft_;
  Descriptor file_;
  int64_t written_ = 0;
  int64_t sent_to_disk_ = 0;
};

}  // namespace ndforge::os
