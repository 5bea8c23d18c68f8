#include "c_api/guard.h"

#include <array>
#include <new>
#include <stdexcept>

namespace ndforge {
namespace {

// A fixed buffer, so that running out of memory can be reported too.
struct LastError {
  NDFErrorKind kind;
  std::array<char, 4096> message;
};

thread_local LastError last_error;

void Record(NDFErrorKind kind, std::string_view message) noexcept {
  last_error.kind = kind;
  last_error.message[message.copy(last_error.message.data(), last_error.message.size() - 1)] = '\0';
}

}  // namespace

void RecordCurrentError() noexcept {
  try {
    throw;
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
