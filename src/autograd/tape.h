// How an op states its gradient.
#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "autograd/gradients.h"
#include "autograd/graph.h"
#include "autograd/saved_arrays.h"
#include "launch/arg_values.h"
#include "launch/output.h"

namespace ndforge {

// The gradient of an op's result.
using Grad = const Array&;

// What a gradient may need besides the op's arguments: its result, or what it gave Output::Keep().
struct Produced {
  int which;
  int output;  // The one whose gradients it has.
};

inline constexpr Produced kResult{0, 0};

// It is a constant, unless the op states its gradients too; see Tape::SwitchTo().
constexpr Produced Kept(int index) { return {index + 1, index + 1}; }

// For a kept value that is the result, with more digits.
constexpr Produced KeptResult(int index) { return {index + 1, 0}; }

// Records one call. Call::Differentiate() fills it in before the call runs, so before the arguments
// have been checked: anything that could fail belongs inside the gradients.
class Tape final : Keeper {
 public:
  // `given` is the caller's `out`, or null.
  explicit Tape(const Array* given) : target_(given != nullptr ? *given : Array()) {}

  // If `input` requires a gradient, arranges for gradient(grad, needs...) to give it from the
  // result's. That is then summed or stretched to the input's shape, and converted to its dtype and
  // device. The needs are arrays, operands, index keys or Produced, and are saved until then. An
  // input among them must be the very object that is given as `input`, here or in another call.
  template <class Gradient, class... Needs>
  void Pull(const ArrayOrScalar& input, Gradient gradient, const Needs&... needs) {
    if (input.array == nullptr || !RequiresGrad(*input.array)) return;
    AddInput(*input.array, [gradient = std::move(gradient), ... slots = Save(needs)](
                               const Array& grad, [[maybe_unused]] const SavedArrays& saved) {
      return gradient(grad, Load(slots, saved)...);
    });
  }

  // For an input whose gradient is the result's.
  void PassTo(const ArrayOrScalar& input);

  // The gradients that follow are from a kept value's. Derivatives of a higher order need them.
  void SwitchTo(Produced value) { output_ = value.output; }

  // For an op that writes into one of its arguments: which elements are its result.
  void SetTarget(const Array& target) { target_ = target; }

  // Says that the op has no gradient, so that it must give a view or no floats.
  void Forbid() { is_forbidden_ = true; }

  // These go around the call. The first does all that can fail if the caller's array is written.
  void BeforeRun(const char* op_name, Output& out, bool records);
  void AfterRun(const char* op_name, Output& out, bool records);

 private:
  struct OperandSlot {
    int index;  // Negative for a number.
    Scalar number;
  };
  struct KeySlot {
    IndexKey key;
    int first_index;
  };

  int Save(const Array& x);
  int Save(Produced value);
  OperandSlot Save(const ArrayOrScalar& x);
  KeySlot Save(const IndexKey& key);

  static const Array& Load(int index, const SavedArrays& saved);
  static ArrayOrScalar Load(const OperandSlot& slot, const SavedArrays& saved);
  static IndexKey Load(const KeySlot& slot, const SavedArrays& saved);

  Record& record();
  bool has_inputs() const { return record_ != nullptr && !record_->inputs.empty(); }
  void AddInput(const Array& input, decltype(Record::Input::gradient) gradient);
  bool CanCarryGradient(DType dtype) const;
  void CheckResult(DType dtype) const;
  void CheckTarget(const Node* previous) const;
  void Keep(const Array& value) override { Fulfil(Kept(num_kept_++), value); }
  void Fulfil(Produced which, const Array& value);
  std::shared_ptr<Node> NodeFor(const char* op_name, const Array& result, const Node* previous);
  // Nothing if the target's history stays as it is, and null if it becomes a constant.
  std::optional<std::shared_ptr<Node>> NodeAfterWrite(const char* op_name,
                                                      std::shared_ptr<Node> previous);
  void RecordNew(const char* op_name, Output& out, bool records);

  Array target_;
  std::shared_ptr<Record> record_;
  SmallVector<std::pair<int, Produced>> promised_;  // Slots that the call's own values fill.
  std::optional<std::shared_ptr<Node>> next_;       // What NodeAfterWrite() gave.
  int num_kept_ = 0;
  int output_ = 0;
  bool is_forbidden_ = false;
};

}  // namespace ndforge
