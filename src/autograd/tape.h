// How an op states its gradient.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <tuple>
#include <utility>

#include "autograd/gradients.h"
#include "autograd/graph.h"
#include "autograd/vjp.h"
#include "launch/arg_values.h"
#include "launch/output.h"

namespace ndforge {

// The arguments of a backward function: an output's gradient, and a saved array.
using Grad = const Array&;
using Value = const Array&;

// The backward function of a copy, a sum or the like, whose gradient is the result's.
inline constexpr auto kIdentity = [](Grad grad) { return grad; };

template <class... Operands>
std::array<const Array*, sizeof...(Operands)> Inputs(const Operands&... operands) {
  return {ArrayOrScalar(operands).array...};
}

// A value to save only if `input` requires a gradient. Otherwise a none array stands in for it.
template <class Need>
struct OnlyFor {
  OnlyFor(const ArrayOrScalar& input, const Need& value)
      : is_needed(input.array != nullptr && RequiresGrad(*input.array)), need(value) {}

  bool is_needed;
  const Need& need;
};

// Records one call. Call::Differentiate() fills it in before the call runs, so before the arguments
// have been checked: anything that could fail belongs inside the backward function.
//
// A backward function that computes with ops can be differentiated in turn. Its last arguments are
// the `needs`, which are saved until then: arrays, operands, index keys or OpOutputs. An input
// among them must be the very object that is given as the input.
class Tape final : Saver {
 public:
  // `given` is the caller's `out`, or null.
  explicit Tape(const Array* given) : target_(given != nullptr ? *given : Array()) {}

  // For an op of one input, whose gradient is backward(grad, needs...).
  template <class Backward, class... Needs>
  void SetBackward(const ArrayOrScalar& input, Backward backward, const Needs&... needs) {
    if (!SetInputs({&input.array, 1}, 1)) return;
    record_->backward = [backward = std::move(backward), ... slots = Save(needs)](Vjp& vjp) {
      vjp.input(0).Set(backward(vjp.grad(), Load(slots, vjp)...));
    };
  }

  // For any other: backward() takes a Grad for each output, an InputGrad for each input, and the
  // needs. The outputs are the op's results, and then the saved values that depend smoothly on its
  // inputs. Only derivatives of a higher order give those a gradient.
  template <size_t kOutputs = 1, size_t kInputs, class Backward, class... Needs>
  void SetBackward(const std::array<const Array*, kInputs>& inputs, Backward backward,
                   const Needs&... needs) {
    if (!SetInputs(inputs, kOutputs)) return;
    record_->backward = [backward = std::move(backward), ... slots = Save(needs)](Vjp& vjp) {
      Unpack(backward, vjp, std::make_index_sequence<kOutputs>(),
             std::make_index_sequence<kInputs>(), Load(slots, vjp)...);
    };
  }

  // For any number of inputs and outputs. It finds what Save() has saved at the index returned.
  void SetBackward(std::span<const Array* const> inputs, int num_outputs,
                   std::function<void(Vjp&)> backward);
  int Save(const Array& x);
  int Save(OpOutput value);

  // For an op that writes into one of its arguments: which elements are its result.
  void SetTarget(const Array& target) { target_ = target; }

  // Has a pass free the backward function, as it does saved values.
  void HoldUserData() { record().has_user_data = true; }

  // Says that the op has no gradient, so that it must give a view or no floats.
  void Forbid() { is_forbidden_ = true; }

  // These go around the call. The first does all that can fail if the caller's array is written.
  void BeforeRun(const char* op_name, Output& out, bool records);
  void AfterRun(const char* op_name, Output& out, bool records);

 private:
  static constexpr int kNotSaved = -1;

  struct OperandSlot {
    explicit OperandSlot(int at, const Scalar& value = {}) : index(at), number(value) {}

    int index;
    Scalar number;
  };
  struct KeySlot {
    IndexKey key;
    int first_index;
  };

  OperandSlot Save(const ArrayOrScalar& x);
  KeySlot Save(const IndexKey& key);

  template <class Need>
  auto Save(const OnlyFor<Need>& value) {
    using Slot = decltype(Save(value.need));
    return value.is_needed ? Save(value.need) : Slot(kNotSaved);
  }

  static const Array& Load(int index, Vjp& vjp) { return vjp.saved(index); }
  static ArrayOrScalar Load(const OperandSlot& slot, Vjp& vjp);
  static IndexKey Load(const KeySlot& slot, Vjp& vjp);

  template <size_t... kOutput, size_t... kInput>
  static void Unpack(const auto& backward, Vjp& vjp, std::index_sequence<kOutput...> /*outputs*/,
                     std::index_sequence<kInput...> /*inputs*/, const auto&... saved) {
    backward(vjp.grad(kOutput)..., vjp.input(kInput)..., saved...);
  }

  // False if none requires a gradient.
  bool SetInputs(std::span<const Array* const> inputs, int num_outputs);
  Record& record();
  bool has_inputs() const { return record_ != nullptr && !record_->inputs.empty(); }
  bool CanCarryGradient(DType dtype) const;
  void CheckResult(DType dtype) const;
  void CheckTarget(const Node* previous) const;
  void SaveOutput(OpOutput which, const Array& value) override;
  std::shared_ptr<Node> NodeFor(const char* op_name, const Array& result, const Node* previous,
                                int output = 0);
  // Nothing if the target's history stays as it is, and null if it becomes a constant.
  std::optional<std::shared_ptr<Node>> NodeAfterWrite(const char* op_name,
                                                      std::shared_ptr<Node> previous);
  void RecordNew(const char* op_name, Output& out, bool records);

  Array target_;
  std::shared_ptr<Record> record_;
  SmallVector<std::pair<int, OpOutput>> promised_;  // Slots that the call's own values fill.
  std::optional<std::shared_ptr<Node>> next_;       // What NodeAfterWrite() gave.
  bool has_node_ = false;
  bool is_forbidden_ = false;
};

}  // namespace ndforge
