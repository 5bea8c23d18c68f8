#include "model/model_fill.h"

#include "base/error.h"
#include "core/devices.h"

namespace ndforge {
namespace {

Filler Resolve(const Assignment& assignment, const Shard& shard) {
  const Array& array = *assignment.parameter->array;
  const Initializer& initializer = assignment.choice.initializer->initializer();
  const auto context = [&] {
    return fmt::format("{} on {}", initializer.op->name(), Quote(assignment.parameter->name));
  };
  return WithContext(context, [&] {
    RequireWritable(array, "the array");
    RequireUsable(array.device());
    shard.RequireRoomFor(array.shape());
    const int groups = assignment.choice.transposed_groups;
    if (groups == 0) return initializer.Resolve(shard.full_shape, array.dtype());
    return initializer.ResolveTransposed(shard.full_shape, groups, array.dtype());
  });
}

}  // namespace

void CheckAndFill(std::span<const Assignment> assignments, std::optional<uint64_t> seed,
                  const FillProgress& progress) {
  int64_t total = 0;
  for (const Assignment& assignment : assignments) {
    // Resolving twice costs less than holding every filler.
    Resolve(assignment, assignment.parameter->shard());
    total += assignment.parameter->array->bytes();
  }
  if (!seed) seed = DrawSeed(Generator::OrDefault(nullptr));
  int64_t done = 0;
  for (size_t i = 0;; ++i) {
    if (!progress(done, total)) {
      Fail(NDF_CANCELLED, "cancelled after {} of {} parameters", i, assignments.size());
    }
    if (i == assignments.size()) return;
    const NamedArray& parameter = *assignments[i].parameter;
    const Shard shard = parameter.shard();
    Generator generator(NamedStream(*seed, parameter.name));
    Resolve(assignments[i], shard)(*parameter.array, shard, &generator);
    done += parameter.array->bytes();
  }
}

}  // namespace ndforge
