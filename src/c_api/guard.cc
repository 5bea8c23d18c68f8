#include "c_api/guard.h"

#include <array>
#include <new>
#include <stdexcept>

#include "base/file_error.h"

namespace ndforge {
namespace {

// Fixed, so that running out of memory can be reported too.
using Text = std::array<char, 4096>;

struct LastError {
  NDFErrorKind kind;
  Text message;
  int file_errno;
  Text path;
};

thread_local LastError last_error;

void Store(std::string_view from, Text& to) { to[from.copy(to.data(), to.size() - 1)] = '\0'; }

void Record(NDFErrorKind kind, std::string_view message, int file_errno = 0,
            std::string_view path = "") noexcept {
  last_error.kind = kind;
  Store(message, last_error.message);
  last_error.file_errno = file_errno;
  Store(path, last_error.path);
}

}  // namespace

void RecordCurrentError() noexcept {
  try {
    throw;
  } catch (const FileError& error) {
    Record(error.kind(), error.what(), error.code(), error.path());
  } catch (const Error& error) {
    Record(error.kind(), error.what());
  } catch (const std::bad_alloc&) {
    Record(NDF_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    Record(NDF_INTERNAL_ERROR, error.what());
  } catch (...) {
    Record(NDF_INTERNAL_ERROR, "a callback threw an exception of an unknown type");
  }
}

}  // namespace ndforge

const char* MXGetLastError() { return ndforge::last_error.message.data(); }

int NDFGetLastErrorKind() { return ndforge::last_error.kind; }

int NDFGetLastErrno() { return ndforge::last_error.file_errno; }

const char* NDFGetLastErrorPath() { return ndforge::last_error.path.data(); }
