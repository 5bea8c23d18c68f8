#include "model/init_rules.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "core/devices.h"
#include "ops/native_ops.h"

namespace ndforge {
namespace {

struct Convention {
  std::string_view pattern;
  std::string_view op;  // Empty for the weight initializer.
  int min_ndim = 0;
  bool holds_in_modules = false;
};

// MXNet's naming conventions, of which PyTorch shares two.
constexpr auto kConventions = std::to_array<Convention>({
    {"upsampling*", "init.bilinear", 3},
    {"stn_loc*weight", "init.zeros"},
    {"stn_loc*bias", "init.loc_bias"},
    {"*bias", "init.zeros", 0, true},
    {"*beta", "init.zeros"},
    {"*moving_mean", "init.zeros"},
    {"*moving_inv_var", "init.zeros"},
    {"*moving_avg", "init.zeros"},
    {"*gamma", "init.ones"},
    {"*moving_var", "init.ones"},
    {"*weight", "", 2, true},
});

[[noreturn]] void RefuseUncovered(std::string_view name, int ndim, bool is_module) {
  if (name.ends_with("weight")) {
    Refuse(
        "{} is a {}-d weight, such as a norm layer's gain, which small noise would ruin; add a "
        "pattern that covers it",
        Quote(name), ndim);
  }
  Refuse("no rule covers the parameter {}; add a pattern for it, {}", Quote(name),
         is_module ? "since its layer's type does not say what it needs"
                   : "or end its name with weight, bias, gamma, beta, moving_mean or moving_var");
}

using Tie = std::vector<const NamedArray*>;

// Groups the names of each array. The one that it draws from comes first in its group, and the
// groups are in the order of those names.
std::vector<Tie> GroupTies(std::span<const NamedArray> parameters, bool is_module) {
  std::vector<Tie> ties;
  std::unordered_multimap<const void*, size_t> ties_at;
  for (const NamedArray& parameter : parameters) {
    const Array& array = *parameter.array;
    const auto [begin, end] = ties_at.equal_range(array.data());
    const auto found = std::find_if(
        begin, end, [&](const auto& at) { return ties[at.second][0]->array->IsSameView(array); });
    if (found == end) {
      // Empty arrays may all have one address without being tied.
      if (array.size() > 0) ties_at.emplace(array.data(), ties.size());
      ties.push_back({&parameter});
      continue;
    }
    Tie& tie = ties[found->second];
    tie.push_back(&parameter);
    if (!is_module || parameter.name < tie.front()->name) std::swap(tie.front(), tie.back());
  }
  std::ranges::sort(ties, {}, [](const Tie& tie) { return tie.front(); });
  return ties;
}

}  // namespace

InitRules::InitRules(const Op& weight_initializer, Values args)
    : for_weights_(std::make_shared<BoundInitializer>(weight_initializer, args)) {
  for (const Convention& convention : kConventions) {
    conventions_.push_back(convention.op.empty() ? for_weights_
                                                 : std::make_shared<BoundInitializer>(
                                                       *NativeOps().Find(convention.op), Values()));
  }
}

void InitRules::Add(std::string_view pattern, const Op& initializer, Values args) {
  patterns_.Add(pattern, std::make_shared<BoundInitializer>(initializer, args));
}

void InitRules::Describe(std::string_view name, const Op* initializer, Values args,
                         int transposed_groups) {
  if (transposed_groups < 0) {
    Refuse("the number of transposed groups must be at least 0, but is {}", transposed_groups);
  }
  const SharedInitializer bound = initializer == nullptr
                                      ? for_weights_
                                      : std::make_shared<BoundInitializer>(*initializer, args);
  descriptions_.insert_or_assign(std::string(name), Description{bound, transposed_groups});
}

const BoundInitializer* InitRules::FindDefault(std::string_view name, int ndim,
                                               bool is_module) const {
  if (const auto found = descriptions_.find(name); found != descriptions_.end()) {
    return found->second.initializer.get();
  }
  for (size_t i = 0; i < kConventions.size(); ++i) {
    const Convention& convention = kConventions[i];
    if (ndim < convention.min_ndim || (is_module && !convention.holds_in_modules)) continue;
    if (MatchesPattern(name, convention.pattern)) return conventions_[i].get();
  }
  return nullptr;
}

const Op& InitRules::Choose(std::string_view name, int ndim) const {
  if (const PatternList::Rule* rule = patterns_.Find(name)) return rule->initializer->op();
  const BoundInitializer* initializer = FindDefault(name, ndim, /*is_module=*/false);
  if (initializer == nullptr) RefuseUncovered(name, ndim, /*is_module=*/false);
  return initializer->op();
}

InitRules::Job InitRules::JobFor(std::span<const NamedArray* const> names, bool is_module) const {
  const NamedArray* drawn = names.front();
  const int ndim = drawn->array->ndim();
  // The name that chooses the initializer also says how the array is laid out.
  const auto chosen_by = [&](std::string_view name, const BoundInitializer* initializer,
                             bool is_by_pattern) {
    const auto found = descriptions_.find(name);
    return Job{drawn, initializer, is_by_pattern,
               found == descriptions_.end() ? 0 : found->second.transposed_groups};
  };
  for (const NamedArray* parameter : names) {
    if (const PatternList::Rule* rule = patterns_.Find(parameter->name)) {
      return chosen_by(parameter->name, rule->initializer.get(), /*is_by_pattern=*/true);
    }
  }
  for (const NamedArray* parameter : names) {
    if (const BoundInitializer* initializer = FindDefault(parameter->name, ndim, is_module)) {
      return chosen_by(parameter->name, initializer, /*is_by_pattern=*/false);
    }
  }
  RefuseUncovered(drawn->name, ndim, is_module);
}

void InitRules::CheckPatterns(std::span<const NamedArray> parameters, bool is_partial) const {
  std::vector<std::string_view> names;
  std::vector<Assignment> matched;
  for (const NamedArray& parameter : parameters) {
    names.push_back(parameter.name);
    if (const PatternList::Rule* rule = patterns_.Find(parameter.name)) {
      matched.push_back({parameter.name, parameter.array, rule->initializer.get()});
    }
  }
  if (!is_partial) patterns_.RequireMatches(names);
  RequireTiesToAgree(matched);
}

void InitRules::Apply(std::span<const NamedArray> parameters, Generator* generator, Options options,
                      const FillProgress& progress) const {
  CheckPatterns(parameters, options.is_partial);
  const auto resolve = [](const Job& job) {
    const NamedArray& parameter = *job.parameter;
    const Array& weight = *parameter.array;
    const Shard shard = parameter.shard();
    const auto context = [&] {
      return fmt::format("{} on {}", job.initializer->op().name(), Quote(parameter.name));
    };
    return WithContext(context, [&] {
      RequireWritable(weight, "the weight");
      RequireUsable(weight.device());
      shard.RequireRoomFor(weight.shape());
      const Initializer& initializer = job.initializer->initializer();
      if (job.transposed_groups == 0) return initializer.Resolve(shard.full_shape, weight.dtype());
      return initializer.ResolveTransposed(shard.full_shape, job.transposed_groups, weight.dtype());
    });
  };
  // All are checked before any changes. Resolving twice costs less than holding every filler.
  std::vector<Job> jobs;
  for (const Tie& tie : GroupTies(parameters, options.is_module)) {
    resolve(jobs.emplace_back(JobFor(tie, options.is_module)));
  }
  // Where different views overlap, as a weight and its transpose do, a pattern has the last word.
  std::vector<const Job*> order;
  std::vector<Assignment> assignments;
  for (const bool is_by_pattern : {false, true}) {
    for (const Job& job : jobs) {
      if (job.is_by_pattern != is_by_pattern) continue;
      order.push_back(&job);
      assignments.push_back({job.parameter->name, job.parameter->array, job.initializer});
    }
  }
  const uint64_t seed =
      generator != nullptr ? generator->state().seed : DrawSeed(Generator::OrDefault(nullptr));
  FillInTurn(assignments, progress, [&](size_t i) {
    const NamedArray& parameter = *order[i]->parameter;
    Generator named(NamedStream(seed, parameter.name));
    resolve (*order[i])(*parameter.array, parameter.shard(), &named);
  });
}

}  // namespace ndforge
