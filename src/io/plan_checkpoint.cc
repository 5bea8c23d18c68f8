#include "io/plan_checkpoint.h"

#include <algorithm>

#include "base/error.h"
#include "io/checkpoint.h"
#include "io/elements.h"
#include "io/safetensors.h"
#include "launch/copy.h"

namespace ndforge {

void MaterializeToFile(const Plan& plan, const std::string& path, const Metadata& metadata,
                       const FillProgress& progress) {
  if (!HasExtension(path, safetensors::kExtension)) {
    Refuse("{}: a plan's values go in a {} file", Quote(path), safetensors::kExtension);
  }
  const auto parameters = plan.parameters();
  int64_t largest = 0;
  for (const auto& [parameter, filler] : parameters) {
    largest = std::max(largest, CountBytes(parameter.shape, parameter.dtype));
  }
  // All of the arrays view this one buffer, and each is written before the next is filled.
  const Array buffer({largest}, DType::kUInt8, Device());
  NamedArrays named;
  for (const auto& [parameter, filler] : parameters) {
    named.names.push_back(parameter.name);
    named.arrays.push_back(BorrowHost(buffer.data(), parameter.shape, parameter.dtype));
  }

  SaveFile(path, [&](ByteSink& sink) {
    std::vector<Plan::Target> targets;
    for (const size_t i : safetensors::WriteHeader(named, metadata, sink)) {
      targets.push_back({.name = named.names[i], .array = named.arrays[i], .offset = std::nullopt});
    }
    size_t filled = 0;
    const auto write_previous = [&](int64_t done, int64_t total) {
      if (filled > 0) WriteElements(targets[filled - 1].array, sink);
      ++filled;
      return progress(done, total);
    };
    plan.Materialize(targets, write_previous, /*reuses_memory=*/true);
  });
}

}  // namespace ndforge
