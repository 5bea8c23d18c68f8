// Every call that the engine makes to the operating system. A port replaces os.cc.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace ndforge::os {

// The CPUs that this process may use, under its affinity mask and any container quota.
int UsableCpus();

// The CPUs that the machine has, whether or not this process may use them.
int InstalledCpus();

uint64_t Entropy();

// Starts a detached thread that receives no signals. Returns whether it could.
bool StartThread(const char* name, std::function<void()> body) noexcept;

// Registers functions to run before fork(), and after it on each side. Any may be null.
bool OnFork(void (*before)(), void (*in_parent)(), void (*in_child)()) noexcept;

// Asks for huge pages, which make the first touch of a large buffer several times faster.
void AdviseHugePages(void* data, size_t bytes) noexcept;

// The folder that holds this library.
std::string LibraryFolder();

// Loads a library for good and returns one of its symbols, or else null and the reason.
void* LoadSymbol(const std::string& path, const char* name, std::string& reason);

// The start of a file, or all of it if it has at most `limit` bytes.
std::string ReadFile(const std::string& path, size_t limit);

// Whatever happens meanwhile, the path holds either the whole old file or the whole new one.
void ReplaceFile(const std::string& path, std::string_view contents);

}  // namespace ndforge::os
