#include "base/dtype.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <vector>

#include "base/error.h"

namespace ndforge {
namespace {

constexpr std::array<std::string_view, kNumDTypes> kNames = {
    "float32", "float64", "float16", "uint8",  "int32",    "int8",      "int64",     "bool",
    "int16",   "uint16",  "uint32",  "uint64", "bfloat16", "complex64", "complex128"};

}  // namespace

DType DTypeFromCode(int64_t code) {
  if (code < 0 || code >= kNumDTypes) {
    Refuse("unknown dtype code {}; the codes are 0 to {}", code, kNumDTypes - 1);
  }
  return static_cast<DType>(code);
}

DType DTypeFromName(std::string_view name) {
  const auto* found = std::ranges::find(kNames, name);
  if (found == kNames.end()) {
    Refuse("unknown dtype {}; the dtypes are {}", Quote(name), fmt::join(kNames, ", "));
  }
  return static_cast<DType>(found - kNames.begin());
}

void RequireDType(DType dtype, DTypeSet allowed, std::string_view what) {
  if (allowed.Has(dtype)) return;
  std::vector<std::string_view> names;
  for (int code = 0; code < kNumDTypes; ++code) {
    if (allowed.Has(static_cast<DType>(code))) names.push_back(kNames[code]);
  }
  std::ranges::sort(names);
  Fail(NDF_INVALID_TYPE, "{} has dtype {}, but must be one of {}", what, dtype,
       fmt::join(names, ", "));
}

std::string_view format_as(DType dtype) { return kNames[static_cast<int>(dtype)]; }

}  // namespace ndforge
