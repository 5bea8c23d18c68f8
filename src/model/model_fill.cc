#include "model/model_fill.h"

#include <unordered_map>

#include "base/error.h"

namespace ndforge {

void RequireTiesToAgree(std::span<const Assignment> assignments) {
  std::unordered_map<const void*, const Assignment*> first_at;
  for (const Assignment& next : assignments) {
    if (next.array->size() == 0) continue;
    const Assignment& first = *first_at.try_emplace(next.array->data(), &next).first->second;
    if (&first == &next || first.array->device() != next.array->device()) continue;
    if (*first.initializer != *next.initializer) {
      Refuse(
          "{} and {} are tied, but their initializers disagree ({} and {}); give both names the "
          "same one, with the same settings",
          Quote(first.name), Quote(next.name), first.initializer->op().name(),
          next.initializer->op().name());
    }
  }
}

void FillInTurn(std::span<const Assignment> assignments, const FillProgress& progress,
                const std::function<void(size_t)>& fill) {
  int64_t total = 0;
  for (const Assignment& assignment : assignments) total += assignment.array->bytes();
  int64_t done = 0;
  for (size_t i = 0;; ++i) {
    if (!progress(done, total)) {
      Fail(NDF_CANCELLED, "cancelled after {} of {} parameters", i, assignments.size());
    }
    if (i == assignments.size()) return;
    fill(i);
    done += assignments[i].array->bytes();
  }
}

}  // namespace ndforge
