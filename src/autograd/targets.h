#pragma once

#include <map>
#include <set>
#include <span>
#include <vector>

#include "autograd/backward.h"
#include "autograd/gradient_sum.h"

namespace ndforge {

// The arrays whose gradients a caller has asked for, and the part of the graph that leads to them.
// Nodes are known by their order.
class Targets {
 public:
  Targets(std::span<const Array* const> inputs, std::span<const Head> heads);

  // Whether some target may be found by passing through the node, and whether it is that or one.
  bool LieBehind(const Node& node) const;
  bool Need(const Node& node) const { return LieBehind(node) || positions_.contains(node.order); }

  // The pass calls these for each gradient that it hands to a node, and then for their sum.
  void NoteUse(const Node& node, const ViewGeometry& view);
  void Collect(GradientSum& sum);

  // A none array for each input that the pass did not reach.
  std::vector<Array> TakeGradients() { return std::move(gradients_); }

 private:
  bool IsLaterThanAny(const Node& node) const;
  void FindPaths(std::span<const Head> heads);
  void RequireOneWayTo(size_t position, const std::shared_ptr<Node>& node) const;

  std::span<const Array* const> inputs_;
  std::multimap<uint64_t, size_t> positions_;  // In inputs_.
  std::set<uint64_t> on_the_way_;
  std::map<uint64_t, std::vector<ViewGeometry>> uses_;  // Of the nodes of which an input is a view.
  std::vector<Array> gradients_;
};

}  // namespace ndforge
