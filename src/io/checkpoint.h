// Saving and loading, in any of the formats.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "io/bytes.h"
#include "io/contents.h"

namespace ndforge {

// In any letter case. `extension` is in lower case.
bool HasExtension(std::string_view path, std::string_view extension);

// Replaces the file with what `write` gives. Errors name the path.
void SaveFile(const std::string& path, const std::function<void(ByteSink&)>& write);

// In the format that the path's extension names.
void SaveCheckpoint(const std::string& path, const NamedArrays& named, const Metadata& metadata);

// An open checkpoint, whose first bytes say which format it has. Any methods may run at once.
class Checkpoint {
 public:
  // Errors start with `label`.
  Checkpoint(std::unique_ptr<const ByteSource> source, std::string label);
  explicit Checkpoint(const std::string& path);

  // Every array has a name here, if only by its position.
  const Contents& contents() const { return contents_; }

  // Checks all of `arrays`, then fills each by its name. A none array becomes a new one on
  // `device`.
  void Read(std::span<const std::string_view> names, Device device, std::span<Array> arrays) const;

  // Onto the CPU, as MXNet does: in order, with any none arrays and any that share a name.
  NamedArrays ReadAll() const;

 private:
  const StoredArray& Find(std::string_view name) const;

  std::unique_ptr<const ByteSource> source_;
  std::string label_;
  Contents contents_;
  std::unordered_map<std::string_view, const StoredArray*> by_name_;  // Null if several have it.
};

}  // namespace ndforge
