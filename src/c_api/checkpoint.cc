#include "io/checkpoint.h"

#include <vector>

#include "c_api/arrays.h"
#include "c_api/metadata.h"
#include "c_api/named_handles.h"
#include "io/params.h"
#include "registry/handles.h"

using namespace ndforge;

// A checkpoint, with its lists as C sees them.
struct NDFCheckpoint : Handle<HandleKind::kCheckpoint> {
  explicit NDFCheckpoint(const std::string& path) : checkpoint(path) {
    for (const StoredArray& stored : checkpoint.contents().arrays) {
      const std::string_view type =
          stored.dtype ? format_as(*stored.dtype) : std::string_view(stored.foreign_type);
      entries.push_back(
          {.name = stored.name.c_str(),
           .type_name = type.data(),  // NOLINT(bugprone-suspicious-stringview-data-usage): whole.
           .shape = stored.shape.data(),
           .ndim = static_cast<int32_t>(stored.shape.size()),
           .dtype = stored.dtype ? static_cast<int32_t>(*stored.dtype) : -1});
    }
    for (const auto& [key, value] : checkpoint.contents().metadata) {
      keys.push_back(key.c_str());
      values.push_back(value.c_str());
    }
  }

  Checkpoint checkpoint;
  std::vector<NDFCheckpointEntry> entries;
  std::vector<const char*> keys;
  std::vector<const char*> values;
};

namespace {

NamedArrays NamedArraysOf(int64_t count, const char* const* names, const NDArrayHandle* arrays) {
  NamedArrays named;
  for (const char* name : ListOf(names, names == nullptr ? 0 : count, "names")) {
    named.names.emplace_back(TextOf(name, "a name"));
  }
  for (NDArrayHandle array : ListOf(arrays, count, "arrays")) {
    named.arrays.push_back(FromHandle(array, Quote(named.NameAt(named.arrays.size()))).array);
  }
  return named;
}

}  // namespace

int NDFCheckpointSave(const char* path, int count, const char* const* names,
                      const NDArrayHandle* arrays, int num_metadata, const char* const* keys,
                      const char* const* values) {
  return Guard([&] {
    const NamedArrays named = NamedArraysOf(count, names, arrays);
    for (size_t i = 0; i < named.arrays.size(); ++i) {
      if (named.arrays[i].is_none()) RefuseNoneArray(Quote(named.NameAt(i)));
    }
    SaveCheckpoint(std::string(TextOf(path, "path")), named,
                   MetadataOf(num_metadata, keys, values));
  });
}

int NDFCheckpointOpen(const char* path, NDFCheckpointHandle* out) {
  return Guard([&] {
    NDFCheckpointHandle& result = ClearOutput(out);
    result = new NDFCheckpoint(std::string(TextOf(path, "path")));
  });
}

int NDFCheckpointFree(NDFCheckpointHandle checkpoint) {
  return Guard([&] {
    if (checkpoint != nullptr) delete &FromHandle(checkpoint, "checkpoint");
  });
}

int NDFCheckpointList(NDFCheckpointHandle checkpoint, int* count, const NDFCheckpointEntry** out) {
  return Guard([&] {
    const NDFCheckpoint& open = FromHandle(checkpoint, "checkpoint");
    Deref(count, "count") = static_cast<int>(open.entries.size());
    Deref(out, "out") = open.entries.data();
  });
}

int NDFCheckpointGetMetadata(NDFCheckpointHandle checkpoint, int* count, const char* const** keys,
                             const char* const** values) {
  return Guard([&] {
    const NDFCheckpoint& open = FromHandle(checkpoint, "checkpoint");
    Deref(count, "count") = static_cast<int>(open.keys.size());
    Deref(keys, "keys") = open.keys.data();
    Deref(values, "values") = open.values.data();
  });
}

int NDFCheckpointRead(NDFCheckpointHandle checkpoint, int count, const char* const* names,
                      NDFDevice device, NDArrayHandle* arrays) {
  return Guard([&] {
    const auto handles = ListOf(arrays, count, "arrays");
    std::vector<std::string_view> texts;
    // Made first, so that nothing can fail once the caller's arrays are written.
    std::vector<Ref<NDFArray>> created = ToHandles(std::vector<Array>(handles.size()));
    std::vector<Array> targets;
    for (const char* name : ListOf(names, count, "names")) {
      NDArrayHandle given = handles[texts.size()];
      texts.push_back(TextOf(name, "a name"));
      targets.push_back(given == nullptr ? Array() : ArrayOf(given, Quote(name)));
    }
    FromHandle(checkpoint, "checkpoint")
        .checkpoint.Read(texts, Device::From(device.type, device.id), targets);
    for (size_t i = 0; i < handles.size(); ++i) {
      if (handles[i] != nullptr) continue;
      created[i]->array = targets[i];
      handles[i] = created[i].release();
    }
  });
}

int MXNDArraySave(const char* path, mx_uint count, NDArrayHandle* arrays, const char** names) {
  return Guard([&] {
    const NamedArrays named = NamedArraysOf(count, names, arrays);
    SaveFile(std::string(TextOf(path, "path")),
             [&](ByteSink& sink) { params::Write(named, sink); });
  });
}

int MXNDArrayLoad(const char* path, mx_uint* count, NDArrayHandle** arrays, mx_uint* num_names,
                  const char*** names) {
  return LoadAll([&] { return Checkpoint(std::string(TextOf(path, "path"))); }, count, arrays,
                 num_names, names);
}

int ndforge::LoadAll(const std::function<Checkpoint()>& open, mx_uint* count,
                     NDArrayHandle** arrays, mx_uint* num_names, const char*** names) {
  return Guard([&] {
    thread_local Scratch<NamedHandles> scratch;
    Deref(count, "count") = Deref(num_names, "num_names") = 0;
    Deref(arrays, "arrays") = nullptr;
    Deref(names, "names") = nullptr;
    scratch->Assign(open().ReadAll());
    *count = static_cast<mx_uint>(scratch->arrays.size());
    *arrays = scratch->arrays.data();
    *num_names = static_cast<mx_uint>(scratch->names.size());
    *names = scratch->names.data();
  });
}
