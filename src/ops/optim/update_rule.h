// What the ops of the "optim" family share. A rule is a formula with its settings.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "launch/step.h"
#include "registry/registry.h"

namespace ndforge {

// An array that a rule keeps for each weight.
struct Slot {
  std::string_view name;
  double initial_value = 0;
};

// The float32 copy of a 16-bit weight, which comes after the formula's own slots.
inline constexpr Slot kMasterSlot{.name = "master_weight"};

// As an op, a rule steps one weight, whose slots the caller keeps stacked in `state`. An Optimizer
// uses only its settings.
struct UpdateRule : Call {
  const Array* weight = nullptr;
  const Array* grad = nullptr;
  const Array* state = nullptr;
  double lr = 0.001;
  double weight_decay = 0;
  double rescale_grad = 1;
  std::optional<double> clip_value;
  std::optional<double> clip_norm;
  std::optional<int64_t> step;

  // In the order of the formula's states.
  virtual std::vector<Slot> OwnSlots() const = 0;
  // `number` counts a weight's steps from 1.
  virtual Formula FormulaAt(int64_t number) const = 0;
  virtual bool CountsSteps() const { return false; }
  // Whether the formula decays the weight itself, rather than through the gradient.
  virtual bool DecouplesDecay() const { return false; }
  // Fails if the settings do not go together.
  virtual void CheckSettings() const {}

  std::vector<Slot> SlotsFor(DType dtype) const;
  // A batch with no weights yet.
  StepBatch BatchAt(int64_t number) const;

  void Run(Output& out) const override;
  void Differentiate(Tape& /*tape*/) const override {}
  // The stacked slots at their start, or a none array if there are no slots.
  Array CreateState() const;
};

// Fails unless a step could write the one, or use the other for it.
void CheckWeight(const Array& weight);
void CheckGradient(const Array& grad, const Array& weight);

void InitializeSlot(const Array& array, const Slot& slot, const Array& weight);

// Gives `array` the next free place in `step`.
void AttachSlot(WeightStep& step, const Slot& slot, const Array& array);

}  // namespace ndforge
