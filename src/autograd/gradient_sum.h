#pragma once

#include <memory>
#include <vector>

#include "autograd/graph.h"

namespace ndforge {

// Collects a node's gradient from those of the views that were used. This stands in for the
// gradient of every op that makes a view. In a recorded pass, the sum is one recorded step.
class GradientSum {
 public:
  explicit GradientSum(std::shared_ptr<Node> node)
      : node_(std::move(node)), dtype_(node_->grad_dtype()) {}

  const std::shared_ptr<Node>& node() const { return node_; }

  // `grad` is converted to the node's dtype and device, and summed or stretched to the view's
  // shape.
  void Add(const ViewGeometry& view, Array grad);

  // The sum, which has the shape of the node's base, and may share memory with anything.
  Array Take();

  // Its values in memory of their own, with its axes in the order of the base's.
  Array TakeDense();

  // Moves one view's elements out, and leaves zeros in their place.
  Array TakePart(const ViewGeometry& view);

  // Copies them, and leaves the sum as it is.
  Array CopyPart(const ViewGeometry& view);

 private:
  void RecordTerm(const ViewGeometry& view, const Array& grad);
  void AddToWhole(Array grad);
  bool IsScratch() const { return sum_.storage().IsUnshared() && !sum_.MayOverlapItself(); }

  // Makes the sum writable and gives it the base's strides, and views it as `view` does the base.
  Array PartOf(const ViewGeometry& view, bool will_be_filled = false);

  std::shared_ptr<Node> node_;
  DType dtype_;  // Of the sum.
  int num_terms_ = 0;
  Array sum_;
  std::shared_ptr<Record> terms_;  // Those that have a history, if there are any.
  std::vector<ViewGeometry> term_views_;
};

}  // namespace ndforge
