#pragma once

#include <cerrno>
#include <string>
#include <utility>

#include "base/error.h"

namespace ndforge {

// An error that also tells the caller which file failed, and gives the reason as a value of errno.
class FileError : public Error {
 public:
  FileError(int code, std::string path, std::string message)
      : Error(code == ENOENT ? NDF_FILE_NOT_FOUND : NDF_FILE_ERROR, std::move(message)),
        code_(code),
        path_(std::move(path)) {}

  int code() const { return code_; }
  const std::string& path() const { return path_; }

 private:
  int code_;
  std::string path_;
};

}  // namespace ndforge
