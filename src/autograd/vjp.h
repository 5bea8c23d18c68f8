// What a backward function works with. It computes a vector-Jacobian product: from the gradients
// of a call's outputs, those of its inputs.
#pragma once

#include <forward_list>
#include <memory>
#include <span>

#include "autograd/grad_mode.h"
#include "autograd/graph.h"

namespace ndforge {

// The part of a backward pass that takes gradients.
class GradientSink {
 public:
  virtual bool Wants(const Node& node) const = 0;
  virtual void Send(const Edge& edge, Array grad) = 0;

 protected:
  ~GradientSink() = default;
};

// Where the gradient of one input goes.
class InputGrad {
 public:
  InputGrad(GradientSink& sink, const Edge& edge) : sink_(sink), edge_(edge) {}

  // Whether it is worth computing.
  explicit operator bool() const { return edge_.node != nullptr && sink_.Wants(*edge_.node); }

  // `grad` is summed or stretched to the input's shape, and converted to its dtype and device. An
  // input that gets none has the gradient 0.
  void Set(Array grad) const {
    if (*this) sink_.Send(edge_, std::move(grad));
  }

 private:
  GradientSink& sink_;
  const Edge& edge_;
};

class Vjp {
 public:
  Vjp(const std::shared_ptr<Record>& record, const char* op_name, std::span<const Array> grads,
      GradientSink& sink)
      : record_(record), op_name_(op_name), grads_(grads), sink_(sink) {}

  // Of several outputs, one that no gradient has reached has a none array.
  const Array& grad(int output = 0) const { return grads_[output]; }

  InputGrad input(size_t position) const { return {sink_, record_->inputs[position].edge}; }

  // Fails if it has been overwritten. It has its history back if this pass is recorded. It is a
  // none array if the index is negative, or if the call did not save it.
  const Array& saved(int index);

 private:
  const Array& Reconnected(const SavedValue& value);

  const std::shared_ptr<Record>& record_;
  const char* op_name_;
  std::span<const Array> grads_;
  GradientSink& sink_;
  std::forward_list<Array> reconnected_;
};

}  // namespace ndforge
