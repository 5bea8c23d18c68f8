#include "ops/native_ops.h"
#include "runtime/copy.h"
#include "runtime/map.h"

namespace ndforge {
namespace {

void RequireLikeWeight(const Array& array, std::string_view what, const Array& weight) {
  RequireSameShape(array, what, weight, "weight");
  RequireSameDevice(array, what, weight, "weight");
  if (array.dtype() != weight.dtype()) {
    Fail(NDF_INVALID_TYPE, "dtypes must match, but weight has dtype {} and {} has dtype {}",
         weight.dtype(), what, array.dtype());
  }
}

struct SgdState : Call {
  const Array* weight = nullptr;
  double momentum = 0;

  void Run(Output& out) const override {
    RequireDType(weight->dtype(), kFloatTypes, "weight");
    if (momentum == 0) return;
    Fill(out.Prepare(weight->shape(), weight->dtype(), weight->device()),
         Scalar().As(weight->dtype()));
  }
};

struct Sgd : Call {
  const Array* weight = nullptr;
  const Array* grad = nullptr;
  const Array* state = nullptr;
  double lr = 0.001;
  double momentum = 0;
  double weight_decay = 0;
  bool nesterov = false;

  void Run(Output& /*out*/) const override {
    RequireDType(weight->dtype(), kFloatTypes, "weight");
    RequireWritable(*weight, "weight");
    RequireLikeWeight(*grad, "grad", *weight);
    if (momentum == 0) {
      if (nesterov) Refuse("nesterov needs a momentum above 0");
      return Map(scalar::SgdStep{lr, weight_decay}, weight->dtype(), {weight}, {*weight, *grad});
    }
    if (state == nullptr)
      Refuse("momentum {} needs a state; create one for each weight first", momentum);
    RequireWritable(*state, "state");
    RequireLikeWeight(*state, "state", *weight);
    if (state->MayOverlap(*weight)) Refuse("state must not share memory with weight");
    if (state->MayOverlap(*grad)) Refuse("state must not share memory with grad");
    Map(scalar::SgdMomentumStep{lr, weight_decay, momentum, nesterov}, weight->dtype(),
        {weight, state}, {*weight, *grad, *state});
  }
};

}  // namespace

void RegisterOptimizerOps(OpRegistry& ops) {
  ops.Add<SgdState>(
         "optim.sgd_state",
         "The state that SGD keeps for a weight: zeros like it, or nothing at momentum 0.")
      .Required("weight", &SgdState::weight, "Gives the shape, dtype and device.")
      .Optional("momentum", &SgdState::momentum, "The momentum that steps will use.", kNonNegative)
      .Result(NDF_RESULT_OPTIONAL);

  ops.Add<Sgd>(
         "optim.sgd",
         "Takes one step of stochastic gradient descent, in place, with PyTorch's formula.\n\n"
         "`g = grad + weight_decay * weight`, then `state = momentum * state + g`, then "
         "`weight -= lr * state`. With `nesterov`, the step is `lr * (g + momentum * state)`.")
      .Required("weight", &Sgd::weight, "The parameter to update.")
      .Written()
      .Required("grad", &Sgd::grad, "Its gradient, of the same shape, dtype and device.")
      .Optional("state", &Sgd::state, "The momentum buffer. Unused at momentum 0.")
      .Written()
      .Optional("lr", &Sgd::lr, "The learning rate.", kNonNegative)
      .Optional("momentum", &Sgd::momentum, "How much of the last step carries over.", kNonNegative)
      .Optional("weight_decay", &Sgd::weight_decay, "The L2 penalty.", kNonNegative)
      .Optional("nesterov", &Sgd::nesterov, "Whether to use Nesterov's form of momentum.")
      .Result(NDF_RESULT_NONE);
}

}  // namespace ndforge
