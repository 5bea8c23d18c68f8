// An optimizer's state dict. It is stored data: every later release must read what this one writes.

#include <limits>
#include <utility>

#include "launch/copy.h"
#include "model/optimizer.h"

namespace ndforge {
namespace {

constexpr int64_t kFormatVersion = 1;
constexpr std::string_view kPrefix = "optimizer.";
constexpr std::string_view kVersionKey = "optimizer.format_version";
// Present only if a setting has added the parameter's first slot since its last step.
constexpr std::string_view kUnusedSlots = "slots_are_unused";

std::string SettingKey(size_t group, const Op& rule, std::string_view setting) {
  const std::string_view name = rule.name();
  return fmt::format("{}groups.{}.{}.{}", kPrefix, group, name.substr(name.find('.') + 1), setting);
}

std::string StateKey(std::string_view parameter, std::string_view slot) {
  return fmt::format("{}state.{}.{}", kPrefix, parameter, slot);
}

template <class T>
Array ArrayHolding(T value) {
  return CopyOf(BorrowHost(&value, {}, kDTypeOf<T>));
}

// Hands out each entry once, so that those left over can be refused.
class Reader {
 public:
  explicit Reader(const StateDict& state) {
    for (const auto& [key, array] : state) {
      if (key.starts_with(kPrefix)) unread_.emplace(key, &array);
    }
  }

  bool Has(std::string_view key) const { return unread_.contains(key); }

  const Array& Take(std::string_view key, const Dims& shape, DTypeSet dtypes) {
    const auto entry = unread_.extract(key);
    if (entry.empty()) Refuse("the state dict lacks {}{}", Named(key), Alternative(key));
    const Array& array = *entry.mapped();
    if (array.shape() != shape) {
      Refuse("{} must have shape {}, but has shape {}", Named(key), shape, array.shape());
    }
    RequireDType(array.dtype(), dtypes, Named(key));
    return array;
  }

  template <class T>
  T TakeNumber(std::string_view key) {
    T value{};
    Copy(BorrowHost(&value, {}, kDTypeOf<T>), Take(key, {}, {kDTypeOf<T>}));
    return value;
  }

  void RequireNothingLeft() const {
    if (unread_.empty()) return;
    Refuse("the state dict has {}, which this optimizer has no place for",
           Named(unread_.begin()->first));
  }

 private:
  // Quote() would cut off the end of a long key, which is the part that tells.
  static std::string Named(std::string_view key) { return fmt::format("{:?}", key); }

  // Another rule's or another parameter's entry tells how the state was saved.
  std::string Alternative(std::string_view key) const {
    const std::string_view ending = key.substr(key.rfind('.'));
    if (ending != ".lr" && ending != ".step") return "";
    for (const auto& [other, array] : unread_) {
      if (other.ends_with(ending)) return ", but has " + Named(other);
    }
    return "";
  }

  std::map<std::string_view, const Array*> unread_;
};

// A setting that the state lacks was off, or did not exist yet. Either way its default applies.
RuleSettings ReadSettings(Reader& reader, size_t group, const RuleSettings& current) {
  std::vector<NDFValue> values;
  for (const auto& [name, now] : current.all()) {
    const std::string key = SettingKey(group, current.op(), name);
    NDFValue& value = values.emplace_back();
    if (!reader.Has(key) && name != "lr") continue;
    if (now.kind == NDF_VALUE_BOOL) {
      value.kind = NDF_VALUE_BOOL;
      value.as.integer = reader.TakeNumber<Bool>(key) != Bool{} ? 1 : 0;
    } else {
      value.kind = NDF_VALUE_FLOAT;
      value.as.real = reader.TakeNumber<double>(key);
    }
  }
  return {current.op(), values};
}

}  // namespace

StateDict Optimizer::GetState() {
  StateDict state{{std::string(kVersionKey), ArrayHolding(kFormatVersion)}};
  for (size_t group = 0; group < groups_.size(); ++group) {
    for (const auto& [name, value] : groups_[group].all()) {
      if (value.kind == NDF_VALUE_DEFAULT) continue;
      state[SettingKey(group, groups_[group].op(), name)] =
          value.kind == NDF_VALUE_BOOL ? ArrayHolding(static_cast<Bool>(value.as.integer != 0))
                                       : ArrayHolding(value.as.real);
    }
  }
  for (auto& [name, handle, group, history] : parameters_) {
    state[StateKey(name, "step")] = ArrayHolding(history.steps);
    if (history.steps == 0) continue;
    const Array& weight = handle->array;
    std::vector<Slot> slots = groups_[group].rule().OwnSlots();
    if (!slots.empty() && !history.has_used_slots) {
      state[StateKey(name, kUnusedSlots)] = ArrayHolding(Bool{1});
    }
    if (history.slots.contains(kMasterSlot.name)) slots.push_back(kMasterSlot);
    for (const Slot& slot : slots) {
      Array& saved = state[StateKey(name, slot.name)];
      if (const auto kept = history.slots.find(slot.name); kept != history.slots.end()) {
        saved = CopyOf(kept->second);
      } else {  // A setting has changed since the last step.
        saved = Array(weight.shape(), ComputeType(weight.dtype()), weight.device());
        InitializeSlot(saved, slot, weight);
      }
    }
  }
  return state;
}

void Optimizer::SetState(const StateDict& state) {
  Reader reader(state);
  if (const auto version = reader.TakeNumber<int64_t>(kVersionKey); version != kFormatVersion) {
    Fail(NDF_UNSUPPORTED, "the state dict has format version {}, but this release reads version {}",
         version, kFormatVersion);
  }
  std::vector<RuleSettings> groups;
  groups.reserve(groups_.size());
  for (const RuleSettings& current : groups_) {
    groups.push_back(ReadSettings(reader, groups.size(), current));
  }

  std::vector<History> histories;
  for (const Parameter& parameter : parameters_) {
    History& history = histories.emplace_back();
    history.steps = reader.TakeNumber<int64_t>(StateKey(parameter.name, "step"));
    if (history.steps < 0 || history.steps == std::numeric_limits<int64_t>::max()) {
      Refuse("parameter {} cannot have taken {} steps", Quote(parameter.name), history.steps);
    }
    if (history.steps == 0) continue;
    const Array& weight = parameter.handle->array;
    std::vector<Slot> slots = groups[parameter.group].rule().OwnSlots();
    const std::string unused = StateKey(parameter.name, kUnusedSlots);
    const bool are_unused = reader.Has(unused) && reader.TakeNumber<Bool>(unused) != Bool{};
    history.has_used_slots = !slots.empty() && !are_unused;
    if (reader.Has(StateKey(parameter.name, kMasterSlot.name))) slots.push_back(kMasterSlot);
    for (const Slot& slot : slots) {
      const Array& saved =
          reader.Take(StateKey(parameter.name, slot.name), weight.shape(), kFloatTypes);
      const Array own(weight.shape(), StepStrides(weight), ComputeType(weight.dtype()),
                      weight.device());
      Copy(own, saved);
      history.slots.emplace(slot.name, own);
    }
  }
  reader.RequireNothingLeft();

  groups_ = std::move(groups);
  for (size_t i = 0; i < histories.size(); ++i) parameters_[i].history = std::move(histories[i]);
}

}  // namespace ndforge
