// Runs optimizer formulas on many weights at once.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "backend/backend.h"
#include "core/array.h"
#include "kernels/step.h"

namespace ndforge {

// One weight and what goes with it. All have its shape and device, and any layout. The gradient has
// its dtype, and the rest its compute type.
struct WeightStep {
  const Array* weight = nullptr;
  const Array* grad = nullptr;
  const Array* master = nullptr;                  // For a 16-bit weight only.
  std::array<const Array*, kMaxStates> states{};  // As many as the formula has.
};

// Weights that take the same step.
struct StepBatch {
  Formula formula;  // One of StepFormulas.
  GradientFilter filter;
  // The norm is taken over the scaled gradients of all the batches that set this.
  bool clips_by_norm = false;
  // Whether a master copy counts even where it does not round to its weight.
  bool trusts_master = false;
  std::vector<WeightStep> weights;
};

// The layout in which a weight's other arrays need no copy.
Dims StepStrides(const Array& weight);

// The caller has checked that weights and states are writable, and that the states overlap nothing.
// Gradients may overlap weights. It fails, before it writes, if weights overlap each other or
// memory runs out.
void TakeSteps(std::span<const StepBatch> batches);

}  // namespace ndforge
