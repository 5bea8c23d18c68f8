// What MXNet's optimizer operators share: checking a weight's arrays, and writing them.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "launch/step.h"

namespace ndforge::mxnet {

// As an operator takes them. Only the mixed-precision forms have a master copy.
struct UpdateInputs {
  const Array* weight = nullptr;
  const Array* grad = nullptr;
  const Array* first_state = nullptr;
  const Array* second_state = nullptr;
  const Array* third_state = nullptr;
  const Array* master = nullptr;
};

inline constexpr std::array kStateMembers = {
    &UpdateInputs::first_state, &UpdateInputs::second_state, &UpdateInputs::third_state};

// A rule updates `weight` and `states` in place. They are the caller's own arrays where the dtypes
// allow, and else copies.
class WeightUpdate {
 public:
  // Checks, and writes nothing. `target` is the caller's output, or none. A fused rule can work on
  // a 16-bit weight directly.
  WeightUpdate(const UpdateInputs& inputs, std::span<const char* const> state_names, Array target,
               bool is_fused);

  WeightStep AsStep() const;

  // Writes any copies back, and gives the new weight.
  Array Finish() const;

  // Fails if two of the arrays to be written share memory.
  static void RequireApart(std::span<const WeightUpdate> updates);

  Array weight;
  Array grad;
  std::array<Array, kMaxStates> states;

 private:
  void CheckState(const Array& state, const char* name, DType dtype) const;

  UpdateInputs inputs_;
  Array target_;
};

// An array's values, which waits for a device.
std::vector<double> NumbersOf(const Array& x, int64_t count, const char* name);

}  // namespace ndforge::mxnet
