#include "io/checkpoint.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/error.h"
#include "core/devices.h"
#include "io/elements.h"
#include "io/npy.h"
#include "io/params.h"
#include "io/safetensors.h"
#include "launch/output.h"

namespace ndforge {
namespace {

// What people take for a checkpoint, by its first bytes.
constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kLookalikes = {{
    {"PK\x03\x04", "a zip archive, such as torch.save and numpy.savez write"},
    {"version https://", "a Git LFS pointer; fetch the file with `git lfs pull`"},
    {"\x89HDF", "an HDF5 file"},
    {"GGUF", "a GGUF file"},
    {"\x1f\x8b\x08", "compressed with gzip"},
    {"<!", "a web page"},
    {"\x80\x02", "a Python pickle"},
}};

Contents Parse(const ByteSource& source) {
  constexpr int64_t kSignatureBytes = 16;
  ByteReader reader(source);
  const std::string_view start =
      reader.Take(std::min(reader.remaining(), kSignatureBytes), "the signature");
  if (npy::Recognizes(start)) return npy::Parse(source);
  if (params::Recognizes(start)) return params::Parse(source);
  if (safetensors::Recognizes(start)) return safetensors::Parse(source);
  if (start.size() < kSignatureBytes) Refuse("truncated: the file has only {} bytes", start.size());
  constexpr std::string_view kUnknown = "this is not a safetensors, .params or .npy file";
  for (const auto& [signature, description] : kLookalikes) {
    if (start.starts_with(signature)) Refuse("{}: it seems to be {}", kUnknown, description);
  }
  Refuse("{}: it starts with {}", kUnknown, Quote(start));
}

// Checks the caller's array, or allocates one in place of a none array.
ReadTask PrepareRead(const StoredArray& stored, int64_t source_size, const Array& given,
                     Device device) {
  return WithName(stored.name, [&]() -> ReadTask {
    if (!stored.dtype) {
      Fail(NDF_UNSUPPORTED, "ndforge has no arrays of type {}; load any others by name",
           Quote(stored.foreign_type));
    }
    const DType dtype = *stored.dtype;
    // The file may have shrunk since it was opened.
    RequireBytes(source_size, stored.offset, CountBytes(stored.shape, dtype), "its data");
    if (given.is_none()) return {.stored = &stored, .array = Array(stored.dims(), dtype, device)};
    RequireWritable(given, "the array");
    if (given.dtype() != dtype) {
      Fail(NDF_INVALID_TYPE, "it is stored as {}, but the array is {}", dtype, given.dtype());
    }
    if (given.shape() != stored.dims()) {
      Refuse("it is stored with shape {}, but the array has shape {}", stored.dims(),
             given.shape());
    }
    return {.stored = &stored, .array = given};
  });
}

}  // namespace

bool HasExtension(std::string_view path, std::string_view extension) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
  return path.size() >= extension.size() &&
         std::ranges::equal(path.substr(path.size() - extension.size()), extension, {}, lower);
}

void SaveFile(const std::string& path, const std::function<void(ByteSink&)>& write) {
  FileSink sink(path);
  try {
    write(sink);
  } catch (Error& error) {
    if (error.kind() != NDF_FILE_ERROR) error.AddContext(Quote(path));  // That has it already.
    throw;
  }
  sink.Commit();
}

void SaveCheckpoint(const std::string& path, const NamedArrays& named, const Metadata& metadata) {
  SaveFile(path, [&](ByteSink& sink) {
    std::set<std::string_view> names;
    for (const std::string& name : named.names) {
      if (!names.insert(name).second) Refuse("the name {} is given twice", Quote(name));
    }
    if (HasExtension(path, safetensors::kExtension))
      return safetensors::Write(named, metadata, sink);
    const bool is_npy = HasExtension(path, npy::kExtension);
    if (!is_npy && !HasExtension(path, params::kExtension)) {
      Refuse("the extension chooses the format, and must be {}, {} or {}", safetensors::kExtension,
             params::kExtension, npy::kExtension);
    }
    if (!metadata.empty()) Refuse("only a {} file can hold metadata", safetensors::kExtension);
    (is_npy ? npy::Write : params::Write)(named, sink);
  });
}

Checkpoint::Checkpoint(const std::string& path)
    : Checkpoint(std::make_unique<FileSource>(path), Quote(path)) {}

Checkpoint::Checkpoint(std::unique_ptr<const ByteSource> source, std::string label)
    : source_(std::move(source)),
      label_(std::move(label)),
      contents_(WithContext(label_, [&] { return Parse(*source_); })) {
  for (size_t i = 0; i < contents_.arrays.size(); ++i) {
    StoredArray& stored = contents_.arrays[i];
    if (!contents_.has_names) stored.name = NameByPosition(i);
    if (!by_name_.emplace(stored.name, &stored).second) by_name_[stored.name] = nullptr;
  }
}

const StoredArray& Checkpoint::Find(std::string_view name) const {
  const auto found = by_name_.find(name);
  if (found == by_name_.end()) {
    Fail(NDF_NOT_FOUND, "no array is named {}{}", Quote(name),
         by_name_.empty() ? "" : "; the first in the file is " + Quote(contents_.arrays[0].name));
  }
  if (found->second == nullptr) Refuse("more than one array is named {}", Quote(name));
  return *found->second;
}

void Checkpoint::Read(std::span<const std::string_view> names, Device device,
                      std::span<Array> arrays) const {
  WithContext(label_, [&] {
    RequireUsable(device);
    const int64_t size = source_->size();
    std::vector<ReadTask> into_new;
    std::vector<ReadTask> into_given;
    for (size_t i = 0; i < names.size(); ++i) {
      auto& tasks = arrays[i].is_none() ? into_new : into_given;
      arrays[i] = tasks.emplace_back(PrepareRead(Find(names[i]), size, arrays[i], device)).array;
    }
    // The caller's arrays come last, so that a failure with any other leaves them as they were.
    // So does a file that has changed, which even a run with nothing to read reports.
    const ElementReader last(into_given);
    ElementReader(into_new).Run(*source_);
    // Before the read, since one that fails may have written too.
    for (const ReadTask& task : into_given) task.array.storage().NoteWrite();
    WithContext("the given arrays may be partly written", [&] { last.Run(*source_); });
  });
}

NamedArrays Checkpoint::ReadAll() const {
  return WithContext(label_, [&] {
    const int64_t size = source_->size();
    std::vector<ReadTask> tasks;
    tasks.reserve(contents_.arrays.size());
    for (const StoredArray& stored : contents_.arrays) {
      tasks.push_back(stored.foreign_type == params::kNone
                          ? ReadTask{.stored = &stored, .array = Array()}
                          : PrepareRead(stored, size, Array(), Device()));
    }
    ElementReader(tasks).Run(*source_);
    NamedArrays all;
    all.arrays.reserve(tasks.size());
    for (const auto& [stored, array] : tasks) {
      all.arrays.push_back(array);
      if (contents_.has_names) all.names.push_back(stored->name);
    }
    return all;
  });
}

}  // namespace ndforge
