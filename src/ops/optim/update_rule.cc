#include "ops/optim/update_rule.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "core/views.h"
#include "launch/copy.h"

namespace ndforge {
namespace {

Dims Prepended(int64_t first, const Dims& rest) {
  Dims all{first};
  for (const int64_t value : rest) all.push_back(value);
  return all;
}

// One slot is a state by itself, and several are stacked along a new first axis.
Dims StateShape(const Array& weight, int64_t slots) {
  return slots == 1 ? weight.shape() : Prepended(slots, weight.shape());
}

Array SlotOf(const Array& state, int64_t index, int64_t slots) {
  return slots == 1 ? state : SelectAt(state, 0, index);
}

void CheckState(const Array* state, int64_t slots, const Array& weight, const Array& grad) {
  if (state == nullptr) {
    Refuse("state is required with these settings and a {} weight; create one for each weight",
           weight.dtype());
  }
  RequireWritable(*state, "state");
  RequireSameDevice(*state, "state", weight, "weight");
  if (const Dims shape = StateShape(weight, slots); state->shape() != shape) {
    Refuse("state must have shape {} with these settings, but has shape {}", shape, state->shape());
  }
  RequireDType(state->dtype(), {ComputeType(weight.dtype())}, "state");
  if (state->MayOverlap(weight)) Refuse("state must not share memory with weight");
  if (state->MayOverlap(grad)) Refuse("state must not share memory with grad");
}

}  // namespace

void CheckWeight(const Array& weight) {
  RequireDType(weight.dtype(), kFloatTypes, "weight");
  RequireWritable(weight, "weight");
}

void CheckGradient(const Array& grad, const Array& weight) {
  RequireSameShape(grad, "grad", weight, "weight");
  RequireSameDevice(grad, "grad", weight, "weight");
  if (grad.dtype() != weight.dtype()) {
    Fail(NDF_INVALID_TYPE, "dtypes must match, but weight has dtype {} and grad has dtype {}",
         weight.dtype(), grad.dtype());
  }
}

void InitializeSlot(const Array& array, const Slot& slot, const Array& weight) {
  if (slot.name == kMasterSlot.name) return Copy(array, weight);
  Fill(array, Scalar(slot.initial_value).As(array.dtype()));
}

void AttachSlot(WeightStep& step, const Slot& slot, const Array& array) {
  (slot.name == kMasterSlot.name ? step.master : *std::ranges::find(step.states, nullptr)) = &array;
}

std::vector<Slot> UpdateRule::SlotsFor(DType dtype) const {
  std::vector<Slot> slots = OwnSlots();
  if (kHalfTypes.Has(dtype)) slots.push_back(kMasterSlot);
  return slots;
}

StepBatch UpdateRule::BatchAt(int64_t number) const {
  StepBatch batch;
  batch.formula = FormulaAt(number);
  batch.filter.scale = rescale_grad;
  batch.filter.max_norm = clip_norm.value_or(0);
  batch.filter.max_value = clip_value.value_or(batch.filter.max_value);
  batch.filter.weight_decay = DecouplesDecay() ? 0 : weight_decay;
  batch.clips_by_norm = clip_norm.has_value();
  return batch;
}

void UpdateRule::Run(Output& /*out*/) const {
  CheckSettings();
  if (!step && CountsSteps()) Refuse("step is required: the number of this step, from 1");
  if (step && *step < 1) Refuse("step counts from 1, but is {}", *step);
  CheckWeight(*weight);
  CheckGradient(*grad, *weight);
  const std::vector<Slot> slots = SlotsFor(weight->dtype());
  const int64_t count = std::ssize(slots);
  if (count > 0) CheckState(state, count, *weight, *grad);

  StepBatch batch = BatchAt(step.value_or(1));
  WeightStep& only = batch.weights.emplace_back(WeightStep{.weight = weight, .grad = grad});
  std::array<Array, kMaxStates + 1> views;
  for (int64_t k = 0; k < count; ++k) {
    AttachSlot(only, slots[k], views[k] = SlotOf(*state, k, count));
  }
  TakeSteps({&batch, 1});
}

Array UpdateRule::CreateState() const {
  RequireDType(weight->dtype(), kFloatTypes, "weight");
  const std::vector<Slot> slots = SlotsFor(weight->dtype());
  const int64_t count = std::ssize(slots);
  if (count == 0) return {};
  // Padding keeps every slot aligned for vectors.
  constexpr int64_t kAlignment = 16;
  const int64_t pitch = RoundUp(weight->size(), kAlignment);
  const Array memory({count * pitch}, ComputeType(weight->dtype()), weight->device());
  const Dims strides = StepStrides(*weight);
  Array stacked =
      memory.View(StateShape(*weight, count), count == 1 ? strides : Prepended(pitch, strides));
  for (int64_t k = 0; k < count; ++k) InitializeSlot(SlotOf(stacked, k, count), slots[k], *weight);
  return stacked;
}

}  // namespace ndforge
