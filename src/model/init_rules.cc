#include "model/init_rules.h"

namespace ndforge {

void ApplyRules(const NameRules& rules, std::span<const NamedArray> parameters,
                Generator* generator, ApplyOptions options, const FillProgress& progress) {
  if (!options.is_partial) rules.RequireMatches(parameters);
  CheckAndFill(rules.Assign(parameters, Ties::kFillOnce, options.is_module),
               generator == nullptr ? std::nullopt : std::optional(generator->state().seed),
               progress);
}

}  // namespace ndforge
