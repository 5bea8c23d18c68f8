// Functions that are not in the registry, and bring their own gradient.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "autograd/tape.h"

namespace ndforge {

// What errors call a step of a gradient that is no op.
inline constexpr const char* kGradientName = "a gradient";

Array RunAndRecord(const std::function<void(Tape&)>& differentiate,
                   const std::function<Array()>& run);

// Gives run(), which may use any kernel. differentiate(tape) states its gradient, as an op does.
template <class Differentiate, class Run>
Array WithGradient(const Differentiate& differentiate, const Run& run) {
  return IsRecording() ? RunAndRecord(std::cref(differentiate), std::cref(run)) : run();
}

// Gives run(), whose gradient is that of x: it is x, laid out or rounded in another way.
template <class Run>
Array WithGradientOf(const Array& x, const Run& run) {
  return WithGradient([&](Tape& tape) { tape.SetBackward(x, kIdentity); }, run);
}

// Gives fused(), which may use any kernel. Its derivatives are those of plain(), which is the same
// function in ops.
template <class Run, class Plain>
Array Fused(const Run& fused, const Plain& plain) {
  return IsRecording() ? WithGradientOf(plain(), fused) : fused();
}

// Gives map(x, constants...), which is linear in x. Its gradient is transpose(grad, constants...).
template <class Map, class Transpose, class... Constants>
Array LinearMap(const Map& map, const Transpose& transpose, const Array& x,
                const Constants&... constants) {
  const auto differentiate = [&](Tape& tape) {
    const auto backward = [map, transpose](Grad grad, const Constants&... saved) {
      // NOLINTNEXTLINE(readability-suspicious-call-argument): they do change places.
      return LinearMap(transpose, map, grad, saved...);
    };
    tape.SetBackward(x, backward, constants...);
  };
  return WithGradient(differentiate, [&]() -> Array { return map(x, constants...); });
}

// An array without its memory.
struct Form {
  explicit Form(const Array& x) : shape(x.shape()), dtype(x.dtype()), device(x.device()) {}

  Dims shape;
  DType dtype;
  Device device;
};

// What a user's backward function is given.
struct BackwardCall {
  std::span<const Array> grads;  // One for each output. They may be overwritten.
  std::span<const Array> saved;
  std::span<const Form> inputs;
  std::span<const int> is_wanted;  // For each input.
};

// A call of a user's function, which has run without being recorded.
struct FunctionCall {
  // Gives a gradient for each input, or a none array for 0.
  using Backward = std::function<std::vector<Array>(const BackwardCall&)>;

  std::string name;
  std::span<const Array* const> inputs;
  std::span<const Array* const> outputs;
  std::span<const Array* const> saved;
  Backward backward;
};

// Gives the outputs, with the call as their history if it `records`.
std::vector<Array> RecordFunction(const FunctionCall& call, bool records);

}  // namespace ndforge
