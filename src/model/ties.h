// Arrays that share their memory, such as an embedding and the output layer that is tied to it.
#pragma once

#include <span>
#include <vector>

#include "model/model_fill.h"

namespace ndforge {

// Fails if two arrays start at the same memory but the caller asked for different initializers,
// since the one that is filled later would undo the other.
void RequireTiesToAgree(std::span<const Assignment> assignments);

// Leaves one assignment for each view, under its last or its smallest name. The strongest choice
// among its names applies, and among equals that of the name which it draws from.
void MergeTies(std::vector<Assignment>& assignments, bool by_smallest_name);

}  // namespace ndforge
