#include "io/safetensors.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <set>

#include "base/arithmetic.h"
#include "base/error.h"
#include "io/elements.h"
#include "io/json.h"

namespace ndforge::safetensors {
namespace {

using enum JsonValue::Kind;

constexpr uint64_t kMaxHeaderBytes = 100'000'000;  // As in the reference implementation.
constexpr size_t kMaxDepth = 8;
constexpr std::string_view kMetadataKey = "__metadata__";

// By dtype. The last, complex128, has none.
constexpr std::array<std::string_view, kNumDTypes - 1> kTypeNames = {
    "F32",  "F64", "F16", "U8",  "I32", "I8",   "I64",
    "BOOL", "I16", "U16", "U32", "U64", "BF16", "C64"};

// ---- Reading

// One array's part of the header.
struct Entry {
  std::string name;
  std::optional<std::string> type;
  std::optional<std::vector<int64_t>> shape;
  std::optional<std::vector<int64_t>> offsets;
};

void Expect(bool holds, std::string_view wanted) {
  if (!holds) Refuse("must be {}", wanted);
}

void ReadSizes(bool is_item, const JsonValue& value, std::optional<std::vector<int64_t>>& sizes) {
  if (!is_item || !sizes) {
    Expect(value.kind == kList, "a list");
    sizes.emplace();
    return;
  }
  Expect(value.kind == kSize, "an integer from 0 to 2^63 - 1");
  CheckNdim(std::ssize(*sizes) + 1);
  sizes->push_back(value.size);
}

// Other keys are ignored, as the reference implementation does.
void ReadEntry(JsonPath path, const JsonValue& value, std::vector<Entry>& entries) {
  if (path.size() == 1) {
    Expect(value.kind == kObject, "an object");
    RequireFewEnough(entries.size() + 1, "arrays");
    entries.emplace_back().name = path[0];
  } else if (path[1] == "dtype") {
    Expect(value.kind == kString, "a string");
    entries.back().type = value.text;
  } else if (path[1] == "shape") {
    ReadSizes(path.size() > 2, value, entries.back().shape);
  } else if (path[1] == "data_offsets") {
    ReadSizes(path.size() > 2, value, entries.back().offsets);
  }
}

void ReadMetadata(JsonPath path, const JsonValue& value, Metadata& metadata) {
  if (path.size() == 1) return Expect(value.kind == kObject || value.kind == kNull, "an object");
  Expect(value.kind == kString, "a string");
  RequireFewEnough(metadata.size() + 1, "metadata keys");
  metadata.emplace_back(path[1], value.text);
}

// Within the data.
struct Region {
  int64_t begin;
  int64_t end;
  size_t array;

  auto operator<=>(const Region&) const = default;
};

void AddArray(const Entry& entry, std::vector<StoredArray>& arrays, std::vector<Region>& regions) {
  if (!entry.type || !entry.shape || !entry.offsets) {
    Refuse("it must have a dtype, a shape and data_offsets");
  }
  const std::vector<int64_t>& offsets = *entry.offsets;
  if (offsets.size() != 2 || offsets[0] > offsets[1]) {
    Refuse("data_offsets {} are not a start and an end", offsets);
  }
  regions.push_back({.begin = offsets[0], .end = offsets[1], .array = arrays.size()});
  StoredArray& array = arrays.emplace_back();
  array.name = entry.name;
  array.shape = *entry.shape;
  const auto* known = std::ranges::find(kTypeNames, *entry.type);
  if (known == kTypeNames.end()) {
    array.foreign_type = *entry.type;
    return;
  }
  const auto dtype = static_cast<DType>(known - kTypeNames.begin());
  array.dtype = dtype;
  if (CountBytes(array.shape, dtype) != offsets[1] - offsets[0]) {
    Refuse("shape {} of {} takes {} bytes, but data_offsets {} span {}", format_as(array.dims()),
           dtype, CountBytes(array.shape, dtype), offsets, offsets[1] - offsets[0]);
  }
}

// The format allows no gaps or overlaps, so the arrays take no more memory than the file's size.
void LocateArrays(std::vector<Region> regions, ByteReader& reader,
                  std::vector<StoredArray>& arrays) {
  std::ranges::sort(regions);
  int64_t expected = 0;
  for (const Region& region : regions) {
    StoredArray& array = arrays[region.array];
    WithName(array.name, [&] {
      if (region.begin != expected) {
        Refuse("data_offsets start at {}, not {}, so they {}", region.begin, expected,
               region.begin < expected ? "overlap another array's" : "leave a gap");
      }
      array.offset = reader.position();
      reader.Skip(region.end - region.begin, "its data");
    });
    expected = region.end;
  }
  reader.RequireEnd();
}

// ---- Writing

std::string WriteMetadata(const Metadata& metadata) {
  RequireFewEnough(metadata.size(), "metadata keys");
  std::set<std::string_view> keys;
  std::vector<std::string> pairs;
  for (const auto& [key, value] : metadata) {
    if (!keys.insert(key).second) Refuse("the metadata key {} is given twice", Quote(key));
    pairs.push_back(JsonString(key) + ":" + JsonString(value));
  }
  return fmt::format(R"("{}":{{{}}})", kMetadataKey, fmt::join(pairs, ","));
}

std::string WriteEntry(const std::string& name, const Array& array, int64_t& offset) {
  if (name == kMetadataKey) Refuse("safetensors reserves the name {}", Quote(name));
  const auto code = static_cast<size_t>(array.dtype());
  if (code >= kTypeNames.size()) {
    Fail(NDF_INVALID_TYPE, "{}: safetensors has no {}; convert it, or use .npy", Quote(name),
         array.dtype());
  }
  const int64_t begin = offset;
  if (__builtin_add_overflow(begin, array.bytes(), &offset)) Refuse("the arrays are too large");
  return fmt::format(R"({}:{{"dtype":"{}","shape":[{}],"data_offsets":[{},{}]}})", JsonString(name),
                     kTypeNames[code], fmt::join(array.shape(), ","), begin, offset);
}

}  // namespace

bool Recognizes(std::string_view start) {
  if (start.size() <= sizeof(uint64_t)) return false;
  if (start[sizeof(uint64_t)] == '{') return true;
  // JSON may start with white space. Text has that too, but not the zeros that end a length.
  const size_t first = start.find_first_not_of(" \t\n\r", sizeof(uint64_t));
  return start[sizeof(uint64_t) - 1] == '\0' &&
         (first == std::string_view::npos || start[first] == '{');
}

Contents Parse(const ByteSource& source) {
  ByteReader reader(source);
  const auto header_bytes = reader.Read<uint64_t>("the header's length");
  RequireShort(header_bytes, kMaxHeaderBytes, "the header");
  const std::string_view header = reader.Take(header_bytes, "the header");

  Contents contents;
  contents.has_names = true;
  std::vector<Entry> entries;
  WithContext("the header", [&] {
    VisitJson(header, kMaxDepth, [&](JsonPath path, const JsonValue& value) {
      if (path.empty()) return Expect(value.kind == kObject, "an object");
      if (path[0] == kMetadataKey) return ReadMetadata(path, value, contents.metadata);
      ReadEntry(path, value, entries);
    });
  });
  std::vector<Region> regions;
  for (const Entry& entry : entries) {
    WithName(entry.name, [&] { AddArray(entry, contents.arrays, regions); });
  }
  LocateArrays(std::move(regions), reader, contents.arrays);
  return contents;
}

std::vector<size_t> WriteHeader(const NamedArrays& named, const Metadata& metadata,
                                ByteSink& sink) {
  RequireFewEnough(named.arrays.size(), "arrays");
  // With the widest elements first, each array is aligned for readers that map the file. The header
  // keeps the caller's order.
  std::vector<size_t> order(named.arrays.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](size_t i) { return ItemSize(named.arrays[i].dtype()); });
  std::vector<std::string> entries(order.size());
  int64_t offset = 0;
  for (const size_t i : order) entries[i] = WriteEntry(named.NameAt(i), named.arrays[i], offset);
  if (!metadata.empty()) entries.insert(entries.begin(), WriteMetadata(metadata));

  std::string header = fmt::format("{{{}}}", fmt::join(entries, ","));
  header.resize(RoundUp(std::ssize(header), sizeof(uint64_t)), ' ');
  RequireShort(header.size(), kMaxHeaderBytes, "the header");
  sink.WriteNumber<uint64_t>(header.size());
  sink.WriteText(header);
  return order;
}

void Write(const NamedArrays& named, const Metadata& metadata, ByteSink& sink) {
  for (const size_t i : WriteHeader(named, metadata, sink)) WriteElements(named.arrays[i], sink);
}

}  // namespace ndforge::safetensors
