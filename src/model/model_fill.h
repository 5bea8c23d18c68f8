// Fills many named arrays, each from the generator of its name.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "model/bound_initializer.h"

namespace ndforge {

struct NamedArray {
  std::string_view name;
  const Array* array;
  std::unique_ptr<Shard> part;  // Null for a whole array, as most are: a shard is large.

  Shard shard() const { return part ? *part : Shard::Whole(array->shape()); }
};

// The initializer that a name gets.
struct InitChoice {
  // A default is a description or a convention. An explicit choice is a pattern or an override.
  enum Priority : uint8_t { kNone, kDefault, kExplicit };

  SharedInitializer initializer;
  Priority priority = kNone;
  int transposed_groups = 0;  // 0 unless the array is stored as (in, out / groups, ...).
};

// One fill of an array.
struct Assignment {
  const NamedArray* parameter;  // Under the name that it draws from.
  InitChoice choice;
};

// Gets the bytes filled so far and in all, and returns whether to go on.
using FillProgress = std::function<bool(int64_t done, int64_t total)>;

// Checks every array and then fills them in order, calling `progress` before the first and after
// each. Without a seed, it draws one from the default generator once the checks have passed.
void CheckAndFill(std::span<const Assignment> assignments, std::optional<uint64_t> seed,
                  const FillProgress& progress);

}  // namespace ndforge
