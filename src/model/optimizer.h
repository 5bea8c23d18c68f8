// Steps a model's parameters together, and keeps their state. docs/optimizers.md defines the names
// in a state dict.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/rule_settings.h"

namespace ndforge {

using StateDict = std::map<std::string, Array, std::less<>>;

class Optimizer {
 public:
  // With no names, a parameter's name is its position among all of the optimizer's.
  void AddGroup(const Op& rule, Values settings, std::span<const std::string_view> names,
                std::span<const NDArrayHandle> weights);

  // Without a group, it fails unless all agree.
  NDFValue GetSetting(std::optional<int> group, std::string_view name) const;
  // Without a group, it changes every group or none.
  void SetSetting(std::optional<int> group, std::string_view name, const NDFValue& value);

  // A list has an item for each parameter. `weights` stand in for the parameters, and `grads` for
  // their own gradients.
  using Handles = std::optional<std::span<const NDArrayHandle>>;
  void Step(Handles weights, Handles grads);
  void ZeroGrad();

  // Later steps leave the result as it is.
  StateDict GetState();
  void SetState(const StateDict& state);

 private:
  // What is kept for a parameter.
  struct History {
    // A rule whose slots no step has written, such as momentum turned on late, starts from 1.
    int64_t NextStep() const { return has_used_slots ? steps + 1 : 1; }

    int64_t steps = 0;
    bool has_used_slots = false;
    std::map<std::string_view, Array> slots;
  };

  struct Parameter {
    std::string name;
    Ref<NDFArray> handle;
    size_t group;
    History history;
  };

  size_t GroupAt(int group) const;
  void RequireTrainable() const;
  static WeightStep Prepare(History& history, std::span<const Slot> slots, const Array& weight);

  std::vector<RuleSettings> groups_;
  std::vector<Parameter> parameters_;
  std::set<std::string> names_;
  std::map<const std::byte*, std::string> starts_;  // Each parameter's name, by its address.
};

}  // namespace ndforge
