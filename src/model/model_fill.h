// What name rules and plans share in filling many arrays at once.
#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "model/bound_initializer.h"

namespace ndforge {

// Gets the bytes filled so far and in all, and returns whether to go on.
using FillProgress = std::function<bool(int64_t done, int64_t total)>;

// An array, and the initializer that is chosen for it under one of its names.
struct Assignment {
  std::string_view name;
  const Array* array;
  const BoundInitializer* initializer;
};

// Fails if two arrays start at the same memory but their initializers differ, since the one that is
// filled later would undo the other.
void RequireTiesToAgree(std::span<const Assignment> assignments);

// Calls `fill` with each index in turn, and `progress` before the first and after each.
void FillInTurn(std::span<const Assignment> assignments, const FillProgress& progress,
                const std::function<void(size_t)>& fill);

}  // namespace ndforge
