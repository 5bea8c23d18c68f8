// The steps of a gradient, which are recorded when it is to be differentiated in turn. A gradient
// must compute through these, or through ops/algebra.h, which is built on them. At other times
// they just run.
#pragma once

#include <functional>
#include <utility>

#include "autograd/tape.h"

namespace ndforge {

// What errors call a recorded step of a gradient.
inline constexpr const char* kGradientName = "a gradient";

// Sets `creates_graph` while it lives.
class GraphMode {
 public:
  explicit GraphMode(bool creates) : previous_(std::exchange(creates_graph, creates)) {}
  ~GraphMode() { creates_graph = previous_; }
  GraphMode(const GraphMode&) = delete;
  GraphMode& operator=(const GraphMode&) = delete;

 private:
  bool previous_;
};

Array RunAndRecord(const std::function<void(Tape&)>& differentiate,
                   const std::function<Array()>& run);

// Gives run(), which may use any kernel. differentiate(tape) states its gradient, as an op does.
template <class Differentiate, class Run>
Array Recorded(const Differentiate& differentiate, const Run& run) {
  return creates_graph ? RunAndRecord(std::cref(differentiate), std::cref(run)) : run();
}

// Gives map(x, constants...), which is linear in x. Its gradient is transpose(grad, constants...).
template <class Map, class Transpose, class... Constants>
Array LinearMap(const Map& map, const Transpose& transpose, const Array& x,
                const Constants&... constants) {
  const auto differentiate = [&](Tape& tape) {
    const auto gradient = [map, transpose](Grad grad, const Constants&... saved) {
      // NOLINTNEXTLINE(readability-suspicious-call-argument): they do change places.
      return LinearMap(transpose, map, grad, saved...);
    };
    tape.Pull(x, gradient, constants...);
  };
  return Recorded(differentiate, [&]() -> Array { return map(x, constants...); });
}

// Gives fused(), which may use any kernel. Its derivatives are those of plain(), which is the same
// function in recorded steps.
template <class Run, class Plain>
Array Fused(const Run& fused, const Plain& plain) {
  if (!creates_graph) return fused();
  const Array steps = plain();
  return Recorded([&](Tape& tape) { tape.PassTo(steps); }, fused);
}

}  // namespace ndforge
