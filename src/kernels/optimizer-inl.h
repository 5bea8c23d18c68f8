// Optimizer steps, with PyTorch's formulas. Each is one pass over the weight and its state.
// They use only correctly rounded operations, so a step gives the same bits on every device.

template <class V>
NDF_INLINE V WithWeightDecay(V grad, V weight, double decay) {
  // Skipped at 0, where an infinite weight would otherwise turn into NaN.
  return decay == 0 ? grad : Fma(weight, Like(weight, decay), grad);
}

struct SgdStep {
  static constexpr DTypeSet kTypes = kFloatTypes;
  static constexpr int kInputs = 2;

  double lr;
  double weight_decay;

  template <class V>
  NDF_INLINE V operator()(V weight, V grad) const {
    return Fma(WithWeightDecay(grad, weight, weight_decay), Like(weight, -lr), weight);
  }
};

struct SgdMomentumStep {
  static constexpr DTypeSet kTypes = kFloatTypes;
  static constexpr int kInputs = 3;

  double lr;
  double weight_decay;
  double momentum;
  bool nesterov;

  template <class V>
  NDF_INLINE std::array<V, 2> operator()(V weight, V grad, V velocity) const {
    grad = WithWeightDecay(grad, weight, weight_decay);
    velocity = Fma(velocity, Like(weight, momentum), grad);
    const V step = nesterov ? Fma(velocity, Like(weight, momentum), grad) : velocity;
    return {Fma(step, Like(weight, -lr), weight), velocity};
  }
};

using OptimizerFormulas = TypeList<SgdStep, SgdMomentumStep>;
