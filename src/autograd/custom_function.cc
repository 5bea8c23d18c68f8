#include "autograd/custom_function.h"

#include <algorithm>

#include "base/error.h"
#include "core/views.h"
#include "launch/copy.h"

namespace ndforge {
namespace {

constexpr const char* kFunctionName = "a custom function";

// Stands between a backward pass and the user's function, and trusts nothing that it does.
class FunctionBackward {
 public:
  explicit FunctionBackward(const FunctionCall& call)
      : name_(call.name),
        backward_(call.backward),
        num_saved_(static_cast<int>(call.saved.size())) {
    for (const Array* input : call.inputs) inputs_.emplace_back(*input);
    for (const Array* output : call.outputs) outputs_.emplace_back(*output);
  }

  void operator()(Vjp& vjp) const {
    WithContext(name_, [&] {
      RequireNoGradientOfSaved(vjp);
      std::vector<Array> saved(num_saved_);
      for (int i = 0; i < num_saved_; ++i) {
        saved[i] = IsRecording() ? vjp.saved(i) : vjp.saved(i).Detached();
      }
      std::vector<int> is_wanted(inputs_.size());
      for (size_t i = 0; i < inputs_.size(); ++i) is_wanted[i] = vjp.input(i) ? 1 : 0;
      std::vector<Array> grads = backward_({OutputGradients(vjp), saved, inputs_, is_wanted});
      for (size_t i = 0; i < inputs_.size(); ++i) {
        if (is_wanted[i] == 0 || grads[i].is_none()) continue;
        Check(grads[i], i);
        vjp.input(i).Set(IsRecording() ? std::move(grads[i]) : grads[i].Detached());
      }
    });
  }

 private:
  // Treating such a value as a constant would give a wrong derivative silently.
  void RequireNoGradientOfSaved(const Vjp& vjp) const {
    for (int i = 0; i < num_saved_; ++i) {
      if (vjp.grad(static_cast<int>(outputs_.size()) + i).is_none()) continue;
      Refuse(
          "saved array {} is neither an input nor an output, so its derivative is unknown; compute "
          "it again in the backward function, or detach it there if it is a constant",
          i);
    }
  }

  // Each in memory of its own, since other gradients may share the pass's.
  std::vector<Array> OutputGradients(const Vjp& vjp) const {
    std::vector<Array> grads;
    for (const auto& [shape, dtype, device] : outputs_) {
      Grad grad = vjp.grad(static_cast<int>(grads.size()));
      if (grad.is_none()) {
        Fill(grads.emplace_back(shape, dtype, device), Scalar().As(dtype));
      } else if (grad.storage().IsUnshared() && grad.is_contiguous()) {
        grads.push_back(grad);
      } else {
        grads.push_back(WithGradientOf(grad, [&] { return CopyOf(grad); }));
      }
    }
    return grads;
  }

  void Check(const Array& grad, size_t input) const {
    RequireDType(grad.dtype(), kRealTypes, "a gradient");
    // NOLINTNEXTLINE(readability-suspicious-call-argument): what was broadcast is summed.
    if (BroadcastsTo(inputs_[input].shape, grad.shape())) return;
    Refuse("the gradient of input {} has shape {}, but that input has shape {}", input,
           grad.shape(), inputs_[input].shape);
  }

  std::string name_;
  FunctionCall::Backward backward_;
  std::vector<Form> inputs_;
  std::vector<Form> outputs_;
  int num_saved_;
};

// The position of the first of the arrays that is x, or else their number.
int Find(std::span<const Array* const> arrays, const Array& x) {
  const auto is_x = [&](const Array* other) {
    return &other->storage() == &x.storage() && other->IsSameView(x);
  };
  return static_cast<int>(std::ranges::find_if(arrays, is_x) - arrays.begin());
}

// History belongs to a buffer, so each output needs its own.
std::vector<Array> InOwnBuffers(const FunctionCall& call) {
  std::vector<Array> results;
  for (const Array* output : call.outputs) {
    const auto overlaps = [&](const Array* other) { return output->MayOverlap(*other); };
    const bool is_shared = std::ranges::any_of(call.inputs, overlaps) ||
                           std::ranges::any_of(call.outputs.first(results.size()), overlaps);
    results.push_back(is_shared || output->MayOverlapItself() ? CopyOf(*output)
                                                              : output->Detached());
  }
  return results;
}

}  // namespace

Array RunAndRecord(const std::function<void(Tape&)>& differentiate,
                   const std::function<Array()>& run) {
  const GradModeScope as_one_step(GradMode::kBypass);
  return Computed([&](Output& out) {
    Tape tape(nullptr);
    differentiate(tape);
    tape.BeforeRun(kGradientName, out, true);
    out.Set(run());
    tape.AfterRun(kGradientName, out, true);
  });
}

std::vector<Array> RecordFunction(const FunctionCall& call, bool records) {
  const GradModeScope bypass(GradMode::kBypass);
  std::vector<Array> results = InOwnBuffers(call);
  const auto has_history = [](const Array* input) { return RequiresGrad(*input); };
  if (!records || std::ranges::none_of(call.inputs, has_history)) return results;
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    const std::shared_ptr<Node> node = NodeOf(*call.inputs[i]);
    if (node == nullptr || node->kind != Node::Kind::kOverwritten) continue;
    Refuse("{}: input {} was overwritten without being recorded; in the forward, write to a copy",
           call.name, i);
  }

  // A saved array that is neither an input nor a result counts as a further output.
  const auto num_results = static_cast<int>(results.size());
  Tape tape(nullptr);
  tape.SetBackward(call.inputs, num_results + static_cast<int>(call.saved.size()),
                   FunctionBackward(call));
  tape.HoldUserData();
  std::vector<std::pair<OpOutput, const Array*>> intermediates;
  for (int i = 0; const Array* value : call.saved) {
    const OpOutput own{num_results + i++};
    if (const int input = Find(call.inputs, *value); input < std::ssize(call.inputs)) {
      tape.Save(*call.inputs[input]);
    } else if (const int output = Find(call.outputs, *value); output < num_results) {
      tape.Save(OpOutput{output});
    } else {
      tape.Save(intermediates.emplace_back(own, value).first);
    }
  }
  Output out(results);
  tape.BeforeRun(kFunctionName, out, true);
  for (const auto& [which, value] : intermediates) out.Save(which, *value);
  tape.AfterRun(kFunctionName, out, true);
  return results;
}

}  // namespace ndforge
