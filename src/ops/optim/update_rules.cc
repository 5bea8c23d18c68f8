// The optimizers. Their settings, defaults and slot names are PyTorch's.

#include <cmath>

#include "kernels/step_formulas.h"
#include "ops/native_ops.h"
#include "ops/optim/update_rule.h"

namespace ndforge {
namespace {

using scalar::Average;

constexpr Bounds kFraction{0, 1, "from 0 to 1"};
constexpr Bounds kBelowOne{0, 1 - 0x1p-53, "at least 0 and below 1"};

template <class F>
Formula Erased(const F& formula) {
  return Formula::Of<scalar::StepFormulas>(formula);
}

struct Sgd : UpdateRule {
  double momentum = 0;
  double dampening = 0;
  bool nesterov = false;

  std::vector<Slot> OwnSlots() const override {
    if (momentum == 0) return {};
    return {{"momentum_buffer"}};
  }

  Formula FormulaAt(int64_t number) const override {
    if (momentum == 0) return Erased(scalar::SgdStep{lr});
    return Erased(scalar::SgdMomentumStep{lr, momentum, number == 1 ? 1 : 1 - dampening, nesterov});
  }

  bool CountsSteps() const override { return dampening != 0; }

  void CheckSettings() const override {
    if (nesterov && (momentum == 0 || dampening != 0)) {
      Refuse("nesterov needs a momentum above 0 and no dampening");
    }
  }
};

struct Adam : UpdateRule {
  double beta1 = 0.9;
  double beta2 = 0.999;
  double eps = 1e-8;
  bool amsgrad = false;

  std::vector<Slot> OwnSlots() const override {
    std::vector<Slot> slots{{"exp_avg"}, {"exp_avg_sq"}};
    if (amsgrad) slots.push_back({"max_exp_avg_sq"});
    return slots;
  }

  template <bool kAmsgrad>
  Formula At(int64_t number) const {
    return Erased(scalar::AdamStep<kAmsgrad>{
        .lr = lr / (1 - scalar::WholePower(beta1, number)),
        .mean = Average::WithDecay(beta1),
        .square = Average::WithDecay(beta2),
        .root_correction = 1 / std::sqrt(1 - scalar::WholePower(beta2, number)),
        .eps = eps,
        .shrink = DecouplesDecay() ? 1 - lr * weight_decay : 1});
  }

  Formula FormulaAt(int64_t number) const override {
    return amsgrad ? At<true>(number) : At<false>(number);
  }

  bool CountsSteps() const override { return true; }
};

struct AdamW : Adam {
  AdamW() { weight_decay = 0.01; }

  bool DecouplesDecay() const override { return true; }
};

struct Adagrad : UpdateRule {
  Adagrad() { lr = 0.01; }

  double lr_decay = 0;
  double initial_accumulator_value = 0;
  double eps = 1e-10;

  std::vector<Slot> OwnSlots() const override { return {{"sum", initial_accumulator_value}}; }

  Formula FormulaAt(int64_t number) const override {
    return Erased(scalar::AdagradStep{lr / (1 + static_cast<double>(number - 1) * lr_decay), eps});
  }

  bool CountsSteps() const override { return lr_decay != 0; }
};

struct RmsProp : UpdateRule {
  RmsProp() { lr = 0.01; }

  double alpha = 0.99;
  double eps = 1e-8;
  double momentum = 0;
  bool centered = false;

  std::vector<Slot> OwnSlots() const override {
    std::vector<Slot> slots{{"square_avg"}};
    if (centered) slots.push_back({"grad_avg"});
    if (momentum != 0) slots.push_back({"momentum_buffer"});
    return slots;
  }

  template <bool kCentered, bool kHasMomentum>
  Formula With() const {
    return Erased(
        scalar::RmsPropStep<kCentered, kHasMomentum>{lr, Average::WithDecay(alpha), eps, momentum});
  }

  Formula FormulaAt(int64_t /*number*/) const override {
    if (momentum == 0) return centered ? With<true, false>() : With<false, false>();
    return centered ? With<true, true>() : With<false, true>();
  }
};

struct Adadelta : UpdateRule {
  Adadelta() { lr = 1; }

  double rho = 0.9;
  double eps = 1e-6;

  std::vector<Slot> OwnSlots() const override { return {{"square_avg"}, {"acc_delta"}}; }

  Formula FormulaAt(int64_t /*number*/) const override {
    return Erased(scalar::AdadeltaStep{lr, Average::WithDecay(rho), eps});
  }
};

template <class Rule>
struct StateOf : Rule {
  void Run(Output& out) const override { out.Set(this->CreateState()); }
};

template <class Rule>
OpBuilder<Rule> AddRule(OpRegistry& ops, const char* name, const char* doc) {
  return ops.Add<Rule>(name, doc)
      .Result(NDF_RESULT_NONE)
      .Required("weight", &Rule::weight, "The parameter to update.")
      .Written()
      .Required("grad", &Rule::grad, "Its gradient, of the same shape, dtype and device.")
      .Optional("state", &Rule::state, "What was created for this weight, if anything.")
      .Written()
      .Optional("lr", &Rule::lr, "The learning rate.", kNonNegative);
}

template <class Rule>
void Decay(OpBuilder<Rule>& op) {
  op.Optional("weight_decay", &Rule::weight_decay, "How strongly weights are drawn to zero.",
              kNonNegative);
}

template <class Rule>
void Epsilon(OpBuilder<Rule>& op) {
  op.Optional("eps", &Rule::eps, "Keeps the divisor above zero.", kNonNegative);
}

template <class Rule>
void Momentum(OpBuilder<Rule>& op) {
  op.Optional("momentum", &Rule::momentum, "How much of the last step carries over.", kNonNegative);
}

template <class Rule>
void Amsgrad(OpBuilder<Rule>& op) {
  op.Optional("amsgrad", &Rule::amsgrad, "Whether to divide by the largest `v` so far.");
}

template <class Rule>
void Centered(OpBuilder<Rule>& op) {
  op.Optional("centered", &Rule::centered, "Whether to take the squared mean of `g` from `v`.");
}

template <class Rule>
void InitialSum(OpBuilder<Rule>& op) {
  op.Optional("initial_accumulator_value", &Rule::initial_accumulator_value, "Where `sum` starts.",
              kNonNegative);
}

// The last arguments of every rule.
template <class Rule>
void Clipping(OpBuilder<Rule>& op) {
  op.Optional("rescale_grad", &Rule::rescale_grad, "Multiplies gradients first.", kFinite)
      .Optional("clip_norm", &Rule::clip_norm,
                "Then gradients are scaled down so that their joint 2-norm is at most this.",
                kPositive)
      .Optional("clip_value", &Rule::clip_value, "Then each element is clipped to this size.",
                kPositive)
      .Optional("step", &Rule::step,
                "The number of this step, from 1. Required if the formula depends on it.");
}

template <class Rule>
void AddAdam(OpRegistry& ops, const char* name, const char* doc) {
  AddRule<Rule>(ops, name, doc)
      .Optional("beta1", &Rule::beta1, "How much of the gradient's mean is kept.", kBelowOne)
      .Optional("beta2", &Rule::beta2, "How much of its mean square is kept.", kBelowOne)
      .With(Epsilon)
      .With(Decay)
      .With(Amsgrad)
      .With(Clipping);
}

template <class Rule>
OpBuilder<StateOf<Rule>> AddState(OpRegistry& ops, const char* name) {
  return ops
      .Add<StateOf<Rule>>(
          name,
          "The arrays that the optimizer keeps for a weight, or None if it keeps none.\n\n"
          "Several are stacked along a new first axis. For a 16-bit weight they are float32, and "
          "the last is a master copy of it.")
      .Result(NDF_RESULT_OPTIONAL)
      .Required("weight", &Rule::weight, "Gives the shape, dtype and device.");
}

}  // namespace

void RegisterOptimizerOps(OpRegistry& ops) {
  AddRule<Sgd>(ops, "optim.sgd",
               "Stochastic gradient descent, with PyTorch's formula.\n\n"
               "`g = grad + weight_decay * weight`, then `b = momentum * b + (1 - dampening) * g`, "
               "then `weight -= lr * b`. With `nesterov`, the step is `lr * (g + momentum * b)`.")
      .With(Momentum)
      .Optional("dampening", &Sgd::dampening, "Reduces every gradient but the first.", kFraction)
      .With(Decay)
      .Optional("nesterov", &Sgd::nesterov, "Whether to use Nesterov's form of momentum.")
      .With(Clipping);
  AddState<Sgd>(ops, "optim.sgd_state").With(Momentum);

  AddAdam<Adam>(ops, "optim.adam",
                "Adam, with PyTorch's formula.\n\n"
                "`g = grad + weight_decay * weight`. With `m` and `v` the bias-corrected running "
                "means of `g` and `g * g`, `weight -= lr * m / (sqrt(v) + eps)`.");
  AddState<Adam>(ops, "optim.adam_state").With(Amsgrad);

  AddAdam<AdamW>(ops, "optim.adamw",
                 "Adam with decoupled weight decay, with PyTorch's formula.\n\n"
                 "`weight *= 1 - lr * weight_decay`. Then, with `m` and `v` the bias-corrected "
                 "running means of `grad` and its square, `weight -= lr * m / (sqrt(v) + eps)`.");
  AddState<AdamW>(ops, "optim.adamw_state").With(Amsgrad);

  AddRule<Adagrad>(ops, "optim.adagrad",
                   "AdaGrad, with PyTorch's formula.\n\n"
                   "`g = grad + weight_decay * weight`, then `sum += g * g`, then "
                   "`weight -= lr * g / (sqrt(sum) + eps)`.")
      .Optional("lr_decay", &Adagrad::lr_decay, "Divides the rate by `1 + (step - 1) * lr_decay`.",
                kNonNegative)
      .With(Decay)
      .With(InitialSum)
      .With(Epsilon)
      .With(Clipping);
  AddState<Adagrad>(ops, "optim.adagrad_state").With(InitialSum);

  AddRule<RmsProp>(ops, "optim.rmsprop",
                   "RMSProp, with PyTorch's formula.\n\n"
                   "`g = grad + weight_decay * weight`. With `v` the running mean of `g * g`, "
                   "`b = momentum * b + g / (sqrt(v) + eps)`, then `weight -= lr * b`.")
      .Optional("alpha", &RmsProp::alpha, "How much of the running means is kept.", kFraction)
      .With(Epsilon)
      .With(Decay)
      .With(Momentum)
      .With(Centered)
      .With(Clipping);
  AddState<RmsProp>(ops, "optim.rmsprop_state").With(Momentum).With(Centered);

  AddRule<Adadelta>(ops, "optim.adadelta",
                    "AdaDelta, with PyTorch's formula.\n\n"
                    "`g = grad + weight_decay * weight`. With `v` and `u` the running means of "
                    "`g * g` and of past `d * d`, `d = g * sqrt(u + eps) / sqrt(v + eps)`, then "
                    "`weight -= lr * d`.")
      .Optional("rho", &Adadelta::rho, "How much of the running means is kept.", kFraction)
      .With(Epsilon)
      .With(Decay)
      .With(Clipping);
  AddState<Adadelta>(ops, "optim.adadelta_state");
}

}  // namespace ndforge
