#include "model/plan.h"

#include <mutex>

#include "base/error.h"
#include "core/devices.h"

namespace ndforge {
namespace {

struct Job {
  SharedInitializer source;  // `fill` may refer to it, and the plan may drop it meanwhile.
  Filler fill;
  Shard shard;
};

Job Prepare(const Plan::Parameter& parameter, const Plan::Target& target) {
  const Array& array = target.array;
  RequireWritable(array, "the array");
  RequireUsable(array.device());
  if (array.dtype() != parameter.dtype) {
    Fail(NDF_INVALID_TYPE, "it is declared as {}, but the array is {}", parameter.dtype,
         array.dtype());
  }
  Shard shard = Shard::Whole(parameter.shape);
  if (target.offset) {
    shard.offset = *target.offset;
    shard.RequireRoomFor(array.shape());
  } else if (array.shape() != parameter.shape) {
    Refuse("it is declared with shape {}, but the array has shape {}; a shard needs an offset",
           parameter.shape, array.shape());
  }
  const BoundInitializer& filler = *parameter.filler;
  const auto resolve = [&] { return filler.initializer().Resolve(parameter.shape, array.dtype()); };
  return {
      .source = parameter.filler, .fill = WithContext(filler.op().name(), resolve), .shard = shard};
}

}  // namespace

void Plan::Declare(std::string_view name, const Dims& shape, std::optional<DType> dtype) {
  Parameter parameter = {.name = std::string(name),
                         .shape = shape,
                         .dtype = dtype.value_or(DType::kFloat32),
                         .filler = nullptr};
  WithContext(Quote(name), [&] { CountElements(shape, ItemSize(parameter.dtype)); });
  const std::scoped_lock lock(mutex_);
  if (by_name_.contains(name)) Refuse("the parameter {} is declared twice", Quote(name));
  Parameter& added = parameters_.emplace_back(std::move(parameter));
  try {
    by_name_[added.name] = &added;
  } catch (...) {
    parameters_.pop_back();
    throw;
  }
}

void Plan::SetFiller(std::string_view name, SharedInitializer filler) {
  const std::scoped_lock lock(mutex_);
  Find(name).filler = std::move(filler);
}

void Plan::AddRule(std::string_view pattern, SharedInitializer filler) {
  const std::scoped_lock lock(mutex_);
  const auto [entry, is_new] = patterns_.emplace(pattern);
  if (!is_new) {
    Refuse("the pattern {} has a rule already, so another would never apply", Quote(pattern));
  }
  try {
    rules_.Add(pattern, std::move(filler));
  } catch (...) {
    patterns_.erase(entry);
    throw;
  }
}

void Plan::SetPartial(bool is_partial) {
  const std::scoped_lock lock(mutex_);
  is_partial_ = is_partial;
}

void Plan::AcceptRules() {
  const std::scoped_lock lock(mutex_);
  num_accepted_rules_ = rules_.rules().size();
}

void Plan::CheckRules() const {
  const std::scoped_lock lock(mutex_);
  if (is_partial_ || num_accepted_rules_ == rules_.rules().size()) return;
  std::vector<std::string_view> names;
  names.reserve(parameters_.size());
  for (const Parameter& parameter : parameters_) names.emplace_back(parameter.name);
  rules_.RequireMatches(names, num_accepted_rules_);
  num_accepted_rules_ = rules_.rules().size();
}

std::vector<Plan::Parameter> Plan::parameters() const {
  const std::scoped_lock lock(mutex_);
  return {parameters_.begin(), parameters_.end()};
}

std::vector<PatternList::Rule> Plan::rules() const {
  const std::scoped_lock lock(mutex_);
  return rules_.rules();
}

std::vector<const char*> Plan::names() const {
  const std::scoped_lock lock(mutex_);
  std::vector<const char*> names;
  names.reserve(parameters_.size());
  for (const Parameter& parameter : parameters_) names.push_back(parameter.name.c_str());
  return names;
}

std::pair<const Dims*, DType> Plan::ShapeAndDType(std::string_view name) const {
  const std::scoped_lock lock(mutex_);
  const Parameter& parameter = Find(name);
  return {&parameter.shape, parameter.dtype};
}

Plan::Parameter& Plan::Find(std::string_view name) const {
  const auto found = by_name_.find(name);
  if (found == by_name_.end()) Fail(NDF_NOT_FOUND, "the plan has no parameter {}", Quote(name));
  return *found->second;
}

Plan::Parameter Plan::Covered(std::string_view name) const {
  const std::scoped_lock lock(mutex_);
  Parameter parameter = Find(name);
  if (parameter.filler != nullptr) return parameter;
  const PatternList::Rule* rule = rules_.Find(name);
  if (rule == nullptr) {
    Refuse("no rule covers the parameter {}; give it a filler, or add a pattern that matches it",
           Quote(name));
  }
  parameter.filler = rule->initializer;
  return parameter;
}

void Plan::Materialize(std::span<const Target> targets, const FillProgress& progress,
                       bool reuses_memory) const {
  CheckRules();
  std::vector<Job> jobs;
  std::vector<Assignment> assignments;
  jobs.reserve(targets.size());
  assignments.reserve(targets.size());
  for (const Target& target : targets) {
    const Parameter parameter = Covered(target.name);
    jobs.push_back(WithContext(Quote(target.name), [&] { return Prepare(parameter, target); }));
    assignments.push_back({target.name, &target.array, parameter.filler.get()});
  }
  if (!reuses_memory) RequireTiesToAgree(assignments);
  FillInTurn(assignments, progress, [&](size_t i) {
    Generator generator(NamedStream(seed_, targets[i].name));
    const Job job = std::move(jobs[i]);  // Frees what the filler holds as soon as it has run.
    job.fill(targets[i].array, job.shard, &generator);
  });
}

}  // namespace ndforge
