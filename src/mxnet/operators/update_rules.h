// The formulas of MXNet's optimizers. A rule names its states, declares its settings, and has
// either a Batch() for one fused pass or a Step() that works on a WeightUpdate.
#pragma once

#include <array>
#include <cmath>
#include <limits>

#include "kernels/step_formulas.h"
#include "launch/copy.h"
#include "mxnet/adapter.h"
#include "mxnet/operators/weight_update.h"
#include "ops/ops.h"

namespace ndforge::mxnet {

// The settings that the operators of many weights have for each.
struct Rates {
  double lr = 0;
  double wd = 0;
  int64_t t = 1;

  bool operator==(const Rates&) const = default;
};

// A negative limit stands for none.
inline double LimitOf(double limit) {
  return limit < 0 ? std::numeric_limits<double>::infinity() : limit;
}

template <class F>
StepBatch BatchOf(const F& formula, const GradientFilter& filter) {
  StepBatch batch;
  batch.formula = Formula::Of<scalar::StepFormulas>(formula);
  batch.filter = filter;
  batch.trusts_master = true;
  return batch;
}

struct Rule {
  static constexpr std::array<const char*, 0> kStates{};

  double rescale_grad = 1;
  double clip_gradient = -1;
  bool lazy_update = true;

  template <class T>
  static void Declare(OpBuilder<T>& /*op*/) {}

 protected:
  GradientFilter ClipThenDecay(double wd) const {
    return {.scale = rescale_grad, .max_value = LimitOf(clip_gradient), .weight_decay = wd};
  }

  GradientFilter DecayThenClip(double wd) const {
    GradientFilter filter = ClipThenDecay(wd);
    filter.clips_decay = true;
    return filter;
  }

  Array Clipped(const Array& grad) const {
    if (clip_gradient < 0) return grad;
    return nd::Minimum(nd::Maximum(grad, -clip_gradient), clip_gradient);
  }

  static Array Root(const Array& x) { return nd::Sqrt(x); }

  // 0 for NaN.
  static Array Sign(const Array& x) { return nd::Where(nd::Equal(x, x), nd::Sign(x), 0.0); }
};

// What a running average that started from zero has gathered after t steps.
inline double BiasCorrection(double beta, int64_t t) {
  if (t < 1) Refuse("steps count from 1, but this one is {}", t);
  return 1 - scalar::WholePower(beta, t);
}

struct Sgd : Rule {
  StepBatch Batch(const Rates& rates) const {
    return BatchOf(scalar::SgdStep{rates.lr}, ClipThenDecay(rates.wd));
  }
};

struct WithMomentum : Rule {
  static constexpr std::array kStates = {"mom"};

  double momentum = 0;

  template <class T>
  static void Declare(OpBuilder<T>& op) {
    op.Optional("momentum", &T::momentum, "How much of itself the momentum keeps.");
  }
};

// MXNet's momentum includes -lr, so the filter applies that and the formula only adds.
template <bool kIsNesterov>
struct SgdWithMomentum : WithMomentum {
  StepBatch Batch(const Rates& rates) const {
    GradientFilter filter = ClipThenDecay(-rates.lr * rates.wd);
    filter.scale *= -rates.lr;
    if (clip_gradient >= 0 && rates.lr != 0) filter.max_value *= std::abs(rates.lr);
    return BatchOf(
        scalar::SgdMomentumStep{.lr = -1, .momentum = momentum, .gain = 1, .nesterov = kIsNesterov},
        filter);
  }
};

struct WithMoments : Rule {
  static constexpr std::array kStates = {"mean", "var"};

  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;

  template <class T>
  static void Declare(OpBuilder<T>& op) {
    op.Optional("beta1", &T::beta1, "The decay of the mean.")
        .Optional("beta2", &T::beta2, "The decay of the mean square.")
        .Optional("epsilon", &T::epsilon, "Keeps the divisor above zero.");
  }

 protected:
  // weight = shrink * weight - lr * mean / (root_correction * sqrt(var) + epsilon)
  scalar::AdamStep<false> AdamFormula(double lr, double shrink, double root_correction = 1) const {
    return {.lr = lr,
            .mean = scalar::Average::WithDecay(beta1),
            .square = scalar::Average::WithDecay(beta2),
            .root_correction = root_correction,
            .eps = epsilon,
            .shrink = shrink};
  }
};

// The caller corrects lr for the bias.
struct Adam : WithMoments {
  StepBatch Batch(const Rates& rates) const {
    return BatchOf(AdamFormula(rates.lr, 1), DecayThenClip(rates.wd));
  }
};

struct AdamW : WithMoments {
  const Array* scale = nullptr;
  double eta = 1;

  // A scale of zero, or one that is not finite, skips the step.
  void Step(const WeightUpdate& update, const Rates& rates) const {
    GradientFilter filter = ClipThenDecay(0);
    filter.scale = NumbersOf(*scale, 1, "rescale_grad")[0];
    if (filter.scale == 0 || !std::isfinite(filter.scale)) return;
    StepBatch batch = BatchOf(AdamFormula(eta * rates.lr, 1 - eta * rates.wd), filter);
    batch.weights = {update.AsStep()};
    TakeSteps({&batch, 1});
  }
};

template <bool kCentered>
struct RmsProp : Rule {
  static constexpr auto kStates = [] {
    if constexpr (kCentered) {
      return std::array{"n", "g", "delta"};
    } else {
      return std::array{"n"};
    }
  }();

  double gamma1 = 0.95;
  double gamma2 = 0.9;
  double epsilon = 1e-8;
  double clip_weights = -1;

  template <class T>
  static void Declare(OpBuilder<T>& op) {
    op.Optional("gamma1", &T::gamma1, "The decay of the averages.");
    if (kCentered) op.Optional("gamma2", &T::gamma2, "The decay of delta.");
    op.Optional("epsilon", &T::epsilon, "Added under the root.");
  }

  StepBatch Batch(const Rates& rates) const {
    return BatchOf(
        scalar::MxnetRmsPropStep<kCentered>{.lr = rates.lr,
                                            .average = scalar::Average::WithDecay(gamma1),
                                            .eps = epsilon,
                                            .momentum = gamma2,
                                            .max_weight = LimitOf(clip_weights)},
        DecayThenClip(rates.wd));
  }
};

struct SignSgd : Rule {
  static void Step(const WeightUpdate& update, const Rates& rates) {
    Copy(update.weight, (1 - rates.lr * rates.wd) * update.weight - rates.lr * Sign(update.grad));
  }
};

struct Signum : WithMomentum {
  double wd_lh = 0;

  void Step(const WeightUpdate& update, const Rates& rates) const {
    const Array& w = update.weight;
    const Array& mom = update.states[0];
    Copy(mom,
         momentum * mom - (1 - momentum) * (Clipped(rescale_grad * update.grad) + rates.wd * w));
    Copy(w, (1 - rates.lr * wd_lh) * w + rates.lr * Sign(mom));
  }
};

struct Ftrl : Rule {
  static constexpr std::array kStates = {"z", "n"};

  double lamda1 = 0.01;
  double beta = 1;

  template <class T>
  static void Declare(OpBuilder<T>& op) {
    op.Optional("lamda1", &T::lamda1, "The L1 penalty.")
        .Optional("beta", &T::beta, "Damps the first steps.");
  }

  void Step(const WeightUpdate& update, const Rates& rates) const {
    const Array& z = update.states[0];
    const Array& n = update.states[1];
    const Array g = Clipped(rescale_grad * update.grad);
    const Array old_root = Root(n);
    Copy(n, n + g * g);
    const Array root = Root(n);
    Copy(z, z + (g - (root - old_root) * update.weight / rates.lr));
    const Array shrunk = (Sign(z) * lamda1 - z) / ((beta + root) / rates.lr + rates.wd);
    Copy(update.weight, shrunk * nd::Less(lamda1, nd::Abs(z)));
  }
};

struct Ftml : WithMoments {
  static constexpr std::array kStates = {"d", "v", "z"};

  Ftml() { beta1 = 0.6; }

  void Step(const WeightUpdate& update, const Rates& rates) const {
    const auto& [d, v, z] = update.states;
    const Array& w = update.weight;
    const double inverse_rate = BiasCorrection(beta1, rates.t) / rates.lr;
    const Array g = Clipped(rescale_grad * update.grad + rates.wd * w);
    Copy(v, beta2 * v + (1 - beta2) * (g * g));
    const Array next_d = inverse_rate * (Root(v / BiasCorrection(beta2, rates.t)) + epsilon);
    Copy(z, beta1 * z + (1 - beta1) * g - (next_d - beta1 * d) * w);
    Copy(d, next_d);
    Copy(w, -z / d);
  }
};

// LAMB's first phase, whose "new weight" is the direction of the step.
struct LambDirection : WithMoments {
  bool bias_correction = true;

  LambDirection() { epsilon = 1e-6; }

  StepBatch Batch(const Rates& rates) const {
    const double of_mean = bias_correction ? BiasCorrection(beta1, rates.t) : 1;
    const double of_square = bias_correction ? BiasCorrection(beta2, rates.t) : 1;
    return BatchOf(AdamFormula(-1 / of_mean, rates.wd, 1 / std::sqrt(of_square)), ClipThenDecay(0));
  }
};

struct LambBounds {
  double lower_bound = -1;
  double upper_bound = -1;

  // The second phase: a step along the direction, scaled by the ratio of the norms.
  StepBatch Descent(double lr, double weight_norm, double direction_norm) const {
    const double bounded = std::min(std::max(weight_norm, lower_bound), LimitOf(upper_bound));
    const double ratio = bounded == 0 || direction_norm == 0 ? 1 : bounded / direction_norm;
    return BatchOf(scalar::SgdStep{lr * ratio}, {});
  }
};

struct LambDescent : Rule, LambBounds {
  const Array* r1 = nullptr;
  const Array* r2 = nullptr;

  StepBatch Batch(const Rates& rates) const {
    return Descent(rates.lr, NumbersOf(*r1, 1, "r1")[0], NumbersOf(*r2, 1, "r2")[0]);
  }
};

struct Lamb : LambDirection, LambBounds {
  void Step(const WeightUpdate& update, const Rates& rates) const {
    const auto norm = [](const Array& x) { return NumbersOf(nd::Norm(x), 1, "a norm")[0]; };
    const Array direction = CopyOf(update.weight);
    StepBatch batch = Batch(rates);
    batch.weights.emplace_back(update.AsStep()).weight = &direction;
    TakeSteps({&batch, 1});
    batch = Descent(rates.lr, norm(update.weight), norm(direction));
    batch.weights = {{.weight = &update.weight, .grad = &direction}};
    TakeSteps({&batch, 1});
  }
};

}  // namespace ndforge::mxnet
