#include "mxnet/operators/weight_update.h"

#include <algorithm>

#include "base/error.h"
#include "launch/copy.h"
#include "launch/output.h"

namespace ndforge::mxnet {
namespace {

Array InDType(const Array& x, DType dtype) {
  return x.dtype() == dtype ? x.Detached() : CopyOf(x, dtype, x.device());
}

void WriteBack(const Array& original, const Array& working) {
  if (!original.IsSameView(working)) Copy(original, working);
}

}  // namespace

WeightUpdate::WeightUpdate(const UpdateInputs& inputs, std::span<const char* const> state_names,
                           Array target, bool is_fused)
    : inputs_(inputs), target_(std::move(target)) {
  const Array& old = *inputs.weight;
  const bool is_mixed = inputs.master != nullptr;
  RequireDType(old.dtype(), kFloatTypes, "weight");
  const DType state_dtype = is_mixed ? DType::kFloat32 : old.dtype();
  const DType compute = ComputeType(state_dtype);
  RequireSameShape(*inputs.grad, "grad", old, "weight");
  RequireSameDevice(*inputs.grad, "grad", old, "weight");
  RequireDType(inputs.grad->dtype(), {old.dtype(), state_dtype}, "grad");
  if (is_mixed) CheckState(*inputs.master, "weight32", state_dtype);
  for (size_t k = 0; k < state_names.size(); ++k) {
    const Array& state = *(inputs.*kStateMembers[k]);
    CheckState(state, state_names[k], state_dtype);
    states[k] = InDType(state, compute);
  }
  Output(target_).Prepare(old.shape(), old.dtype(), old.device());

  if (is_fused && is_mixed && kHalfTypes.Has(inputs.grad->dtype())) {
    weight = target_.Detached();
  } else if (is_mixed) {
    weight = inputs.master->Detached();
  } else {
    weight = target_.IsSameView(old) ? InDType(old, compute) : CopyOf(old, compute, old.device());
  }
  grad = InDType(*inputs.grad, weight.dtype());
}

void WeightUpdate::CheckState(const Array& state, const char* name, DType dtype) const {
  RequireWritable(state, name);
  RequireSameShape(state, name, *inputs_.weight, "weight");
  RequireSameDevice(state, name, *inputs_.weight, "weight");
  RequireDType(state.dtype(), {dtype}, name);
  if (state.MayOverlap(*inputs_.weight) || state.MayOverlap(*inputs_.grad)) {
    Refuse("{} must not share memory with weight or grad", name);
  }
}

WeightStep WeightUpdate::AsStep() const {
  WeightStep step{.weight = &weight, .grad = &grad};
  if (kHalfTypes.Has(weight.dtype())) step.master = inputs_.master;
  for (int k = 0; k < kMaxStates && !states[k].is_none(); ++k) step.states[k] = &states[k];
  return step;
}

Array WeightUpdate::Finish() const {
  for (int k = 0; k < kMaxStates && !states[k].is_none(); ++k) {
    WriteBack(*(inputs_.*kStateMembers[k]), states[k]);
  }
  WriteBack(target_, weight);
  return target_;
}

void WeightUpdate::RequireApart(std::span<const WeightUpdate> updates) {
  std::vector<const Array*> written;
  for (const WeightUpdate& update : updates) {
    const UpdateInputs& in = update.inputs_;
    for (const Array* x :
         {&update.target_, in.master, in.first_state, in.second_state, in.third_state}) {
      if (x != nullptr && x->size() > 0) written.push_back(x);
    }
  }
  std::ranges::sort(written, {}, &Array::data);
  const auto overlap = [](const Array* a, const Array* b) { return a->MayOverlap(*b); };
  if (std::ranges::adjacent_find(written, overlap) != written.end()) {
    Refuse("two of the outputs and states share memory");
  }
}

std::vector<double> NumbersOf(const Array& x, int64_t count, const char* name) {
  RequireDType(x.dtype(), kFloatTypes, name);
  if (x.size() != count) Refuse("{} must have size {}, but has shape {}", name, count, x.shape());
  std::vector<double> numbers(count);
  const Array host = CopyOf(x, DType::kFloat64, Device());
  std::copy_n(reinterpret_cast<const double*>(host.data()), count, numbers.begin());
  return numbers;
}

}  // namespace ndforge::mxnet
