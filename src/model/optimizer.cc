#include "model/optimizer.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "autograd/gradients.h"
#include "launch/copy.h"

namespace ndforge {
namespace {

// Runs `body`, and names the parameter in any error.
template <class Body>
void ForParameter(std::string_view name, const Body& body) {
  WithContext([&] { return "parameter " + Quote(name); }, body);
}

}  // namespace

void Optimizer::AddGroup(const Op& rule, Values settings, std::span<const std::string_view> names,
                         std::span<const NDArrayHandle> weights) {
  RuleSettings group(rule, settings);
  // These join the optimizer's only once nothing can fail.
  decltype(names_) taken;
  decltype(starts_) starts;
  const auto claim = [&](const Parameter& parameter) {
    if (names_.contains(parameter.name) || !taken.insert(parameter.name).second) {
      Refuse("another parameter has that name");
    }
    const Array& weight = parameter.handle->array;
    if (weight.size() == 0) return;
    for (const auto* known : {&starts_, &starts}) {
      if (const auto other = known->find(weight.data()); other != known->end()) {
        Refuse("it shares memory with parameter {}; give tied weights once", Quote(other->second));
      }
    }
    starts.emplace(weight.data(), parameter.name);
  };

  std::vector<Parameter> added;
  for (size_t i = 0; i < weights.size(); ++i) {
    const std::string name =
        names.empty() ? std::to_string(parameters_.size() + i) : std::string(names[i]);
    ForParameter(name, [&] {
      const Array& weight = ArrayOf(weights[i], "weight");
      CheckWeight(weight);
      if (RequiresGrad(weight) && !IsLeaf(weight)) {
        Refuse("it is computed from another array and not a leaf, so it never gets a gradient");
      }
      weights[i]->Retain();
      Ref handle(weights[i]);
      claim(added.emplace_back(Parameter{name, std::move(handle), groups_.size(), {}}));
    });
  }
  parameters_.reserve(std::bit_ceil(parameters_.size() + added.size()));
  groups_.push_back(std::move(group));
  std::ranges::move(added, std::back_inserter(parameters_));
  names_.merge(taken);
  starts_.merge(starts);
}

size_t Optimizer::GroupAt(int group) const {
  if (group < 0 || group >= std::ssize(groups_)) {
    Fail(NDF_OUT_OF_RANGE, "there is no group {}; the optimizer has {}", group, groups_.size());
  }
  return group;
}

NDFValue Optimizer::GetSetting(std::optional<int> group, std::string_view name) const {
  const NDFValue value = groups_[GroupAt(group.value_or(0))].Find(name).value;
  for (size_t other = 1; !group && other < groups_.size(); ++other) {
    const NDFValue& theirs = groups_[other].Find(name).value;
    if (theirs.kind == value.kind &&
        (value.kind == NDF_VALUE_DEFAULT || theirs.as.integer == value.as.integer)) {
      continue;
    }
    // Or else scaling the one value would give every group the first one's.
    Refuse("groups 0 and {} differ in {}, so it has no one value; read or scale each group's own",
           other, name);
  }
  return value;
}

void Optimizer::SetSetting(std::optional<int> group, std::string_view name, const NDFValue& value) {
  if (group) {
    RuleSettings& settings = groups_[GroupAt(*group)];
    settings = settings.With(name, value);
    return;
  }
  std::vector<RuleSettings> changed = groups_;
  for (RuleSettings& settings : changed) settings = settings.With(name, value);
  groups_ = std::move(changed);
}

// Slots are made on first use. They follow a weight that has moved to another device or dtype.
WeightStep Optimizer::Prepare(History& history, std::span<const Slot> slots, const Array& weight) {
  const DType dtype = ComputeType(weight.dtype());
  // Once unused, a slot is stale: it must neither be saved nor come back.
  std::erase_if(history.slots, [&](const auto& entry) {
    return std::ranges::find(slots, entry.first, &Slot::name) == slots.end();
  });
  WeightStep step{.weight = &weight};
  for (const Slot& slot : slots) {
    auto kept = history.slots.find(slot.name);
    const Array* old = kept == history.slots.end() ? nullptr : &kept->second;
    if (old != nullptr) RequireSameShape(*old, "its state", weight, "weight");
    if (old == nullptr || old->dtype() != dtype || old->device() != weight.device()) {
      const Array fresh(weight.shape(), StepStrides(weight), dtype, weight.device());
      old != nullptr ? Copy(fresh, *old) : InitializeSlot(fresh, slot, weight);
      kept = history.slots.insert_or_assign(slot.name, fresh).first;
    }
    AttachSlot(step, slot, kept->second);
  }
  return step;
}

// Or else a model that forgot to ask for gradients would stay as it is without a word.
void Optimizer::RequireTrainable() const {
  const auto requires_grad = [](const Parameter& one) { return RequiresGrad(one.handle->array); };
  if (std::ranges::any_of(parameters_, requires_grad)) return;
  Refuse("no parameter requires a gradient; create them with requires_grad, or pass the gradients");
}

void Optimizer::Step(Handles weights, Handles grads) {
  for (const auto& [list, what] : {std::pair(weights, "weights"), {grads, "gradients"}}) {
    if (list && list->size() != parameters_.size()) {
      Refuse("there are {} parameters, but {} {}", parameters_.size(), list->size(), what);
    }
  }
  struct Pending {
    Parameter* parameter;
    const Array* weight;
    const Array* grad;
    std::shared_ptr<const Array> own_grad;  // Keeps it alive, unless the caller does.
  };
  std::vector<Pending> pending;
  pending.reserve(parameters_.size());
  for (size_t i = 0; i < parameters_.size(); ++i) {
    Parameter& parameter = parameters_[i];
    if (grads && (*grads)[i] == nullptr) continue;
    ForParameter(parameter.name, [&] {
      const Array& weight = ArrayOf(weights ? (*weights)[i] : parameter.handle.get(), "weight");
      std::shared_ptr<const Array> own_grad = grads ? nullptr : PeekGrad(weight);
      const Array* grad = grads ? &ArrayOf((*grads)[i], "grad") : own_grad.get();
      if (grad == nullptr) return;
      CheckWeight(weight);
      CheckGradient(*grad, weight);
      pending.push_back({&parameter, &weight, grad, std::move(own_grad)});
    });
  }

  if (!grads && !weights && pending.empty()) RequireTrainable();

  // Neighbours nearly always share a group and a step count, and so a formula.
  std::vector<StepBatch> batches;
  std::vector<Slot> slots;
  for (size_t i = 0; i < pending.size(); ++i) {
    Parameter& parameter = *pending[i].parameter;
    const Array& weight = *pending[i].weight;
    const UpdateRule& rule = groups_[parameter.group].rule();
    const bool starts_batch =
        i == 0 || parameter.group != pending[i - 1].parameter->group ||
        parameter.history.NextStep() != pending[i - 1].parameter->history.NextStep();
    if (starts_batch) batches.push_back(rule.BatchAt(parameter.history.NextStep()));
    if (i == 0) batches.back().weights.reserve(pending.size());
    if (starts_batch || weight.dtype() != pending[i - 1].weight->dtype()) {
      slots = rule.SlotsFor(weight.dtype());
    }
    ForParameter(parameter.name, [&] {
      batches.back().weights.emplace_back(Prepare(parameter.history, slots, weight)).grad =
          pending[i].grad;
    });
  }

  TakeSteps(batches);
  for (const Pending& done : pending) {
    History& history = done.parameter->history;
    ++history.steps;
    history.has_used_slots = history.slots.size() > (kHalfTypes.Has(done.weight->dtype()) ? 1 : 0);
  }
}

void Optimizer::ZeroGrad() {
  for (const Parameter& parameter : parameters_) ClearGrad(parameter.handle->leaf());
}

}  // namespace ndforge
