#include "model/plan.h"

#include <mutex>

#include "base/error.h"

namespace ndforge {
namespace {

// Fails unless the target is the parameter as declared, or says which shard of it.
NamedArray PartOf(const Plan::Parameter& parameter, const Plan::Target& target) {
  const auto& [name, array, offset] = target;
  if (array.dtype() != parameter.dtype) {
    Fail(NDF_INVALID_TYPE, "{}: it is declared as {}, but the array is {}", Quote(name),
         parameter.dtype, array.dtype());
  }
  if (!offset && array.shape() != parameter.shape) {
    Refuse("{}: it is declared with shape {}, but the array has shape {}; a shard needs an offset",
           Quote(name), parameter.shape, array.shape());
  }
  return {name, &array, offset ? std::make_unique<Shard>(parameter.shape, *offset) : nullptr};
}

}  // namespace

void Plan::Declare(std::string_view name, const Dims& shape, std::optional<DType> dtype) {
  Parameter parameter = {std::string(name), shape, dtype.value_or(DType::kFloat32)};
  WithContext(Quote(name), [&] { CountElements(shape, ItemSize(parameter.dtype)); });
  const std::scoped_lock lock(mutex_);
  if (by_name_.contains(name)) Refuse("the parameter {} is declared twice", Quote(name));
  const Parameter& added = parameters_.emplace_back(std::move(parameter));
  try {
    by_name_[added.name] = &added;
  } catch (...) {
    parameters_.pop_back();
    throw;
  }
}

void Plan::SetFiller(std::string_view name, SharedInitializer filler) {
  const std::scoped_lock lock(mutex_);
  rules_.Override(Find(name).name, std::move(filler));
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
  if (is_partial_) return;
  rules_.RequireMatches(parameters_, num_accepted_rules_);
  num_accepted_rules_ = rules_.rules().size();
}

std::vector<std::pair<Plan::Parameter, SharedInitializer>> Plan::parameters() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::pair<Parameter, SharedInitializer>> parameters;
  parameters.reserve(parameters_.size());
  for (const Parameter& parameter : parameters_) {
    parameters.emplace_back(parameter, rules_.OverrideOf(parameter.name));
  }
  return parameters;
}

std::vector<NameRules::Rule> Plan::rules() const {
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

const Plan::Parameter& Plan::Find(std::string_view name) const {
  const auto found = by_name_.find(name);
  if (found == by_name_.end()) Fail(NDF_NOT_FOUND, "the plan has no parameter {}", Quote(name));
  return *found->second;
}

void Plan::Materialize(std::span<const Target> targets, const FillProgress& progress,
                       bool reuses_memory) const {
  CheckRules();
  std::vector<NamedArray> parts;
  parts.reserve(targets.size());
  std::unique_lock lock(mutex_);
  for (const Target& target : targets) parts.push_back(PartOf(Find(target.name), target));
  const auto assignments = rules_.Assign(parts, reuses_memory ? Ties::kIgnore : Ties::kFillEach);
  lock.unlock();  // `progress` may use the plan.
  CheckAndFill(assignments, seed_, progress);
}

}  // namespace ndforge
