// The optimizer operators. They update states in place and the weight only through the output, and
// are never recorded.

#include "mxnet/operators/operators.h"
#include "mxnet/operators/tuples.h"
#include "mxnet/operators/update_rules.h"

namespace ndforge::mxnet {
namespace {

template <class R>
constexpr bool kIsFused = !requires { &R::Step; };

template <class R>
void Apply(const R& rule, std::span<const WeightUpdate> updates, std::span<const Rates> rates) {
  WeightUpdate::RequireApart(updates);
  if constexpr (kIsFused<R>) {
    // Neighbours with the same rates share a pass.
    std::vector<StepBatch> batches;
    for (size_t i = 0; i < updates.size(); ++i) {
      if (i == 0 || rates[i] != rates[i - 1]) batches.push_back(rule.Batch(rates[i]));
      batches.back().weights.push_back(updates[i].AsStep());
    }
    TakeSteps(batches);
  } else {
    for (size_t i = 0; i < updates.size(); ++i) rule.Step(updates[i], rates[i]);
  }
}

template <class R>
struct OfOne : Adapter, UpdateInputs, Rates, R {
  void Run(Output& out) const override { RunOn(*this, out); }

 protected:
  void RunOn(const UpdateInputs& inputs, Output& out) const {
    const WeightUpdate update(inputs, R::kStates, out.given() != nullptr ? *out.given() : Array(),
                              kIsFused<R>);
    Apply<R>(*this, {&update, 1}, {static_cast<const Rates*>(this), 1});
    out.Set(update.Finish());
  }
};

// Its result is float32, and it only reads the master copy.
struct MixedLambDirection : OfOne<LambDirection> {
  void Run(Output& out) const override {
    RequireDType(master->dtype(), {DType::kFloat32}, "weight32");
    RequireSameShape(*master, "weight32", *weight, "weight");
    RequireDType(grad->dtype(), {weight->dtype()}, "grad");
    const Array wide = nd::AsType(*grad, DType::kFloat32);
    RunOn(
        {.weight = master, .grad = &wide, .first_state = first_state, .second_state = second_state},
        out);
  }
};

// Takes each weight's arrays in turn, and then `extra` more.
template <class R, bool kIsMixed>
struct OfMany : Adapter, R {
  Arrays data;
  int64_t count = 1;

 protected:
  static constexpr int64_t kPerWeight = 2 + std::ssize(R::kStates) + int64_t{kIsMixed};

  void CheckCount(int64_t extra) const {
    const int64_t own = std::ssize(data) - extra;
    if (count < 1 || own % kPerWeight != 0 || own / kPerWeight != count) {
      Refuse("takes {} inputs for each of {} weights and {} more, but was given {}", kPerWeight,
             count, extra, data.size());
    }
  }

  void RequireOneEach(size_t size, const char* name) const {
    if (std::cmp_not_equal(size, count))
      Refuse("{} has {} values for {} weights", name, size, count);
  }

  std::vector<Rates> RatesFrom(const Floats& lrs, const Floats& wds) const {
    RequireOneEach(lrs.size(), "the list of learning rates");
    RequireOneEach(wds.size(), "wds");
    std::vector<Rates> rates(count);
    for (int64_t i = 0; i < count; ++i) rates[i] = {.lr = lrs[i], .wd = wds[i]};
    return rates;
  }

  void RunAt(std::span<const Rates> rates, Output& out) const {
    RequireOutputCount(out, count);
    std::vector<WeightUpdate> updates;
    updates.reserve(count);
    for (int64_t i = 0; i < count; ++i) {
      int64_t next = i * kPerWeight;
      UpdateInputs inputs{.weight = data[next++], .grad = data[next++]};
      for (size_t k = 0; k < R::kStates.size(); ++k) inputs.*kStateMembers[k] = data[next++];
      if (kIsMixed) inputs.master = data[next];
      updates.emplace_back(inputs, R::kStates,
                           out.given_list().empty() ? Array() : out.given_list()[i], kIsFused<R>);
    }
    Apply<R>(*this, updates, rates);
    for (const WeightUpdate& update : updates) out.Append(update.Finish());
  }
};

template <class R, bool kIsMixed>
struct WithListedRates : OfMany<R, kIsMixed> {
  Floats lrs;
  Floats wds;

  void Run(Output& out) const override {
    this->CheckCount(0);
    this->RunAt(this->RatesFrom(lrs, wds), out);
  }
};

// The last two inputs hold the rates.
template <class R, bool kIsMixed>
struct WithPreloadedRates : OfMany<R, kIsMixed> {
  void Run(Output& out) const override {
    this->CheckCount(2);
    const Arrays& all = this->data;
    this->RunAt(this->RatesFrom(NumbersOf(*all[all.size() - 2], this->count, "lrs"),
                                NumbersOf(*all[all.size() - 1], this->count, "wds")),
                out);
  }
};

template <bool kIsMixed>
struct ManyLamb : WithListedRates<Lamb, kIsMixed> {
  MaybeInts step_count;

  void Run(Output& out) const override {
    this->CheckCount(0);
    this->RequireOneEach(step_count.size(), "step_count");
    std::vector<Rates> rates = this->RatesFrom(this->lrs, this->wds);
    for (size_t i = 0; i < rates.size(); ++i) {
      rates[i].t = step_count[i].value.value_or(0);
      this->Batch(rates[i]);  // Refuses a bad count before any weight is written.
    }
    this->RunAt(rates, out);
  }
};

// Arguments, which Python also takes by position.

template <class T>
void WeightAndStates(OpBuilder<T>& op) {
  op.Required("weight", &T::weight, "The weight, which changes only if it is also the output.")
      .Required("grad", &T::grad, "Its gradient.");
  for (size_t k = 0; const char* name : T::kStates) {
    op.Required(name, kStateMembers[k++], "A state, which is updated in place.").Written();
  }
}

template <class T>
void Master(OpBuilder<T>& op) {
  op.Required("weight32", &T::master, "The weight's float32 copy, from which the step starts.");
}

template <class T>
void RateAndOwnSettings(OpBuilder<T>& op) {
  op.Required("lr", &T::lr, "The learning rate.").With(T::Declare);
}

template <class T>
void Decay(OpBuilder<T>& op) {
  op.Optional("wd", &T::wd, "The weight decay.");
}

template <class T>
void Rescale(OpBuilder<T>& op) {
  op.Optional("rescale_grad", &T::rescale_grad, "A factor for the gradient.");
}

constexpr const char* kClipDoc = "The greatest size of a gradient's element, unless negative.";

template <class T>
void Clip(OpBuilder<T>& op) {
  op.Optional("clip_gradient", &T::clip_gradient, kClipDoc, kNotNaN);
}

template <class T>
void Lazy(OpBuilder<T>& op) {
  op.Optional("lazy_update", &T::lazy_update, "Ignored: it is for sparse gradients.");
}

template <class T>
void ClipWeights(OpBuilder<T>& op) {
  op.Optional("clip_weights", &T::clip_weights,
              "The greatest size of a new weight's element, unless negative.", kNotNaN);
}

template <class T>
void StepNumber(OpBuilder<T>& op) {
  op.Required("t", &T::t, "The number of this step, from 1.");
}

template <class T>
void CorrectsBias(OpBuilder<T>& op) {
  op.Optional("bias_correction", &T::bias_correction, "Whether to allow for the zero start.");
}

template <class T>
void NormBounds(OpBuilder<T>& op) {
  op.Optional("lower_bound", &T::lower_bound, "The least weight norm to use, unless negative.")
      .Optional("upper_bound", &T::upper_bound, "The greatest, unless negative.");
}

template <class T>
void ManyWeights(OpBuilder<T>& op) {
  op.Required("data", &T::data,
              "Each weight, followed by its gradient, states and any float32 copy.")
      .Result(NDF_RESULT_LIST);
}

template <class T>
void WeightCount(OpBuilder<T>& op) {
  op.With(T::Declare).With(Rescale).With(Clip).Optional("num_weights", &T::count, "How many.");
}

template <class T, bool kIsMixed>
OpBuilder<T> AddWithInputs(OpRegistry& ops, const char* name, const char* doc) {
  OpBuilder<T> op = ops.Add<T>(name, doc);
  op.With(WeightAndStates);
  if (kIsMixed) op.With(Master);
  return op;
}

template <class R, bool kIsMixed = false>
OpBuilder<OfOne<R>> AddUsual(OpRegistry& ops, const char* name, const char* doc) {
  auto op = AddWithInputs<OfOne<R>, kIsMixed>(ops, name, doc);
  op.With(RateAndOwnSettings).With(Decay).With(Rescale).With(Clip);
  return op;
}

template <class R, bool kIsMixed>
void AddSgd(OpRegistry& ops, const char* one, const char* many, const char* preloaded) {
  using Listed = WithListedRates<R, kIsMixed>;
  AddUsual<R, kIsMixed>(ops, one, "A step of gradient descent.").With(Lazy);
  ops.Add<Listed>(many, "A step of gradient descent for many weights.")
      .With(ManyWeights)
      .Required("lrs", &Listed::lrs, "Each weight's learning rate.")
      .Required("wds", &Listed::wds, "Each weight's decay.")
      .With(WeightCount);
  ops.Add<WithPreloadedRates<R, kIsMixed>>(
         preloaded,
         "A step of gradient descent for many weights. The last two inputs are lrs and wds.")
      .With(ManyWeights)
      .With(WeightCount);
}

template <bool kIsMixed>
void AddAdamW(OpRegistry& ops, const char* name) {
  AddWithInputs<OfOne<AdamW>, kIsMixed>(ops, name, "A step of Adam with decoupled decay.")
      .Required("rescale_grad", &AdamW::scale,
                "One factor for the gradient. If it is 0 or not finite, there is no step.")
      .With(RateAndOwnSettings)
      .With(Decay)
      .Required("eta", &AdamW::eta, "A factor for the whole step.")
      .With(Clip);
}

template <bool kIsMixed>
void AddLamb(OpRegistry& ops, const char* first, const char* second, const char* many) {
  using First = std::conditional_t<kIsMixed, MixedLambDirection, OfOne<LambDirection>>;
  AddWithInputs<First, kIsMixed>(ops, first, "Updates LAMB's states, and gives the direction.")
      .With(First::Declare)
      .With(StepNumber)
      .With(CorrectsBias)
      .With(Decay)
      .With(Rescale)
      .With(Clip);

  using Second = OfOne<LambDescent>;
  auto op = ops.Add<Second>(second, "Takes LAMB's step along a direction.");
  op.Required("weight", &Second::weight, "The weight.")
      .Required("g", &Second::grad, "The direction.")
      .Required("r1", &Second::r1, "The weight's norm.")
      .Required("r2", &Second::r2, "The direction's norm.");
  if (kIsMixed) op.With(Master);
  op.With(RateAndOwnSettings).With(NormBounds);

  using Many = ManyLamb<kIsMixed>;
  ops.Add<Many>(many, "A step of LAMB for many weights.")
      .With(ManyWeights)
      .Required("learning_rates", &Many::lrs, "Each weight's learning rate.")
      .With(Many::Declare)
      .Required("wds", &Many::wds, "Each weight's decay.")
      .With(Rescale)
      .With(NormBounds)
      .With(Clip)
      .With(CorrectsBias)
      .Required("step_count", &Many::step_count, "The number of each weight's step, from 1.")
      .Optional("num_tensors", &Many::count, "How many weights.");
}

}  // namespace

void RegisterOptimizers(OpRegistry& ops) {
  using Momentum = SgdWithMomentum<false>;
  using Nesterov = SgdWithMomentum<true>;
  AddSgd<Sgd, false>(ops, "sgd_update", "multi_sgd_update", "preloaded_multi_sgd_update");
  AddSgd<Sgd, true>(ops, "mp_sgd_update", "multi_mp_sgd_update", "preloaded_multi_mp_sgd_update");
  AddSgd<Momentum, false>(ops, "sgd_mom_update", "multi_sgd_mom_update",
                          "preloaded_multi_sgd_mom_update");
  AddSgd<Momentum, true>(ops, "mp_sgd_mom_update", "multi_mp_sgd_mom_update",
                         "preloaded_multi_mp_sgd_mom_update");
  AddUsual<Nesterov>(ops, "nag_mom_update", "A step with Nesterov's momentum.");
  AddUsual<Nesterov, true>(ops, "mp_nag_mom_update", "A step with Nesterov's momentum.");

  AddUsual<Adam>(ops, "adam_update", "A step of Adam, with no bias correction.").With(Lazy);
  AddAdamW<false>(ops, "_adamw_update");
  AddAdamW<true>(ops, "_mp_adamw_update");
  AddLamb<false>(ops, "lamb_update_phase1", "lamb_update_phase2", "_multi_lamb_update");
  AddLamb<true>(ops, "mp_lamb_update_phase1", "mp_lamb_update_phase2", "_multi_mp_lamb_update");

  AddUsual<RmsProp<false>>(ops, "rmsprop_update", "A step of RMSProp.").With(ClipWeights);
  AddUsual<RmsProp<true>>(ops, "rmspropalex_update", "A step of centered RMSProp, with momentum.")
      .With(ClipWeights);

  AddUsual<SignSgd>(ops, "signsgd_update", "A step against the gradient's sign.");
  AddUsual<Signum>(ops, "signum_update", "A step along the momentum's sign.")
      .Optional("wd_lh", &Signum::wd_lh, "A decay that bypasses the momentum.");
  AddUsual<Ftrl>(ops, "ftrl_update", "A step of Follow the Regularized Leader.");
  AddWithInputs<OfOne<Ftml>, false>(ops, "ftml_update", "A step of Follow the Moving Leader.")
      .With(RateAndOwnSettings)
      .With(StepNumber)
      .With(Decay)
      .With(Rescale)
      .Optional("clip_grad", &Ftml::clip_gradient, kClipDoc, kNotNaN);
}

}  // namespace ndforge::mxnet
