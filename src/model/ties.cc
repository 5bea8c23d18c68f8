#include "model/ties.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "base/error.h"

namespace ndforge {

void RequireTiesToAgree(std::span<const Assignment> assignments) {
  std::unordered_map<const void*, const Assignment*> first_at;
  for (const Assignment& next : assignments) {
    const Array& array = *next.parameter->array;
    if (next.choice.priority != InitChoice::kExplicit || array.size() == 0) continue;
    const Assignment& first = *first_at.try_emplace(array.data(), &next).first->second;
    if (first.parameter->array->device() != array.device()) continue;
    if (*first.choice.initializer == *next.choice.initializer) continue;
    Refuse(
        "{} and {} are tied, but their initializers disagree ({} and {}); give both names the "
        "same one, with the same settings",
        Quote(first.parameter->name), Quote(next.parameter->name),
        first.choice.initializer->op().name(), next.choice.initializer->op().name());
  }
}

void MergeTies(std::vector<Assignment>& assignments, bool by_smallest_name) {
  struct Tie {
    Assignment* kept;
    InitChoice of_others;  // The first of the strongest.
  };
  std::unordered_multimap<const void*, Tie> ties_at;
  for (Assignment& next : assignments) {
    const Array& array = *next.parameter->array;
    if (array.size() == 0) continue;  // Empty arrays may all have one address without being tied.
    const auto [begin, end] = ties_at.equal_range(array.data());
    const auto found = std::find_if(begin, end, [&](const auto& at) {
      return at.second.kept->parameter->array->IsSameView(array);
    });
    if (found == end) {
      ties_at.emplace(array.data(), Tie{&next, {}});
      continue;
    }
    auto& [kept, of_others] = found->second;
    const bool is_kept = !by_smallest_name || next.parameter->name < kept->parameter->name;
    Assignment* dropped = is_kept ? std::exchange(kept, &next) : &next;
    if (dropped->choice.priority > of_others.priority) of_others = dropped->choice;
    dropped->parameter = nullptr;
  }
  // NOLINTNEXTLINE(bugprone-nondeterministic-pointer-iteration-order): each tie stands alone.
  for (const auto& [address, tie] : ties_at) {
    if (tie.of_others.priority > tie.kept->choice.priority) tie.kept->choice = tie.of_others;
  }
  std::erase_if(assignments, [](const Assignment& one) { return one.parameter == nullptr; });
}

}  // namespace ndforge
