// Parameters that have no memory yet, and how to fill them.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/object_lock.h"
#include "model/name_rules.h"

namespace ndforge {

// Any methods may run at once.
class Plan {
 public:
  struct Parameter {
    std::string name;
    Dims shape;
    DType dtype;
  };

  struct Target {
    std::string name;
    Array array;
    std::optional<Dims> offset;  // None for the whole parameter.
  };

  explicit Plan(uint64_t seed) : seed_(seed) {}

  // Only before other threads have the plan.
  void set_seed(uint64_t seed) { seed_ = seed; }

  void Declare(std::string_view name, const Dims& shape, std::optional<DType> dtype);
  void SetFiller(std::string_view name, SharedInitializer filler);
  void AddRule(std::string_view pattern, SharedInitializer filler);

  // A partial plan declares only part of a model, so its rules need not match anything.
  void SetPartial(bool is_partial);

  // Exempts the rules so far from having to match, as those of a stored plan are.
  void AcceptRules();

  // Fails if any other rule matches no parameter.
  void CheckRules() const;

  uint64_t seed() const { return seed_; }
  // Each with its own filler, which is null if the rules decide.
  std::vector<std::pair<Parameter, SharedInitializer>> parameters() const;
  std::vector<NameRules::Rule> rules() const;

  // What these point to lasts as long as the plan.
  std::vector<const char*> names() const;
  std::pair<const Dims*, DType> ShapeAndDType(std::string_view name) const;

  // Checks every target before it writes any. Targets that share memory count as tied, unless
  // `reuses_memory` says that `progress` takes each one's values away before the next is filled.
  void Materialize(std::span<const Target> targets, const FillProgress& progress,
                   bool reuses_memory = false) const;

 private:
  // The caller holds the mutex.
  const Parameter& Find(std::string_view name) const;

  uint64_t seed_;
  mutable ObjectLock mutex_;
  std::deque<Parameter> parameters_;
  std::unordered_map<std::string_view, const Parameter*> by_name_;
  NameRules rules_;
  std::set<std::string> patterns_;
  bool is_partial_ = false;
  mutable size_t num_accepted_rules_ = 0;  // Parameters are only added, so a match lasts.
};

}  // namespace ndforge

struct NDFPlan : ndforge::Handle<ndforge::HandleKind::kPlan> {
  explicit NDFPlan(std::unique_ptr<ndforge::Plan> owned) : plan(std::move(owned)) {}

  std::unique_ptr<ndforge::Plan> plan;
};
