#include "autograd/targets.h"

#include <algorithm>

#include "autograd/grad_mode.h"
#include "base/error.h"
#include "core/views.h"
#include "launch/copy.h"
#include "launch/map.h"
#include "launch/reduce.h"

namespace ndforge {
namespace {

// Calls visit(node) for each one to which `node` hands a gradient.
template <class Visit>
void ForEachSource(const Node& node, const Record& record, const Visit& visit) {
  if (record.previous != nullptr && node.kind != Node::Kind::kSaved) visit(record.previous);
  for (const Record::Input& input : record.inputs) {
    if (input.edge.node != nullptr) visit(input.edge.node);
  }
}

}  // namespace

Targets::Targets(std::span<const Array* const> inputs, std::span<const Head> heads)
    : inputs_(inputs), gradients_(inputs.size()) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    const std::shared_ptr<Node> node = NodeOf(*inputs[i]);
    if (node == nullptr) Refuse("input {} requires no gradient", i);
    if (inputs[i]->MayOverlapItself()) {
      Refuse("the elements of input {} overlap, as in a broadcast view; use a copy of it", i);
    }
    positions_.emplace(node->order, i);
    if (ViewGeometry(*inputs[i]) != node->base) uses_.try_emplace(node->order);
  }
  FindPaths(heads);
}

// A node depends only on earlier ones.
bool Targets::IsLaterThanAny(const Node& node) const {
  return !positions_.empty() && node.order > positions_.begin()->first;
}

// Anything earlier might be behind a result that was overwritten or freed. The pass will say so.
bool Targets::LieBehind(const Node& node) const {
  if (node.kind == Node::Kind::kOverwritten) return IsLaterThanAny(node);
  return on_the_way_.contains(node.order);
}

void Targets::FindPaths(std::span<const Head> heads) {
  std::map<uint64_t, std::shared_ptr<Node>> reached;
  std::vector<const Node*> unvisited;
  const auto reach = [&](const std::shared_ptr<Node>& node) {
    if (node == nullptr || !IsLaterThanAny(*node)) return;
    if (reached.emplace(node->order, node).second) unvisited.push_back(node.get());
  };
  for (const Head& head : heads) reach(NodeOf(*head.array));
  while (!unvisited.empty()) {
    const Node& node = *unvisited.back();
    unvisited.pop_back();
    if (const auto record = GetGuarded(node.record)) ForEachSource(node, *record, reach);
  }
  for (const auto& [order, node] : reached) {
    const std::shared_ptr<Record> record = GetGuarded(node->record);
    bool leads_on = record == nullptr && node->kind != Node::Kind::kLeaf;
    if (record != nullptr) {
      ForEachSource(*node, *record, [&](const auto& source) { leads_on |= Need(*source); });
    }
    if (leads_on) on_the_way_.insert(order);
  }
}

void Targets::NoteUse(const Node& node, const ViewGeometry& view) {
  const auto found = uses_.find(node.order);
  if (found == uses_.end()) return;
  std::vector<ViewGeometry>& views = found->second;
  if (std::ranges::find(views, view) == views.end()) views.push_back(view);
}

// Views have no nodes, so of two that hold an element, either or both may have come from the input.
void Targets::RequireOneWayTo(size_t position, const std::shared_ptr<Node>& node) const {
  const ViewGeometry input(*inputs_[position]);
  if (input == node->base || input.size == 0 || uses_.at(node->order).size() < 2) return;
  const GradModeScope unrecorded(GradMode::kBypass);
  const Array one({}, DType::kFloat32, node->device);
  Fill(one, Scalar(true).As(one.dtype()));
  GradientSum counts(node);
  for (ViewGeometry view : uses_.at(node->order)) {
    view.shape = WithoutRepeats(view.shape, view.strides);
    counts.Add(view, one);
  }
  const Array is_shared(input.shape, DType::kBool, node->device);
  Map(scalar::LessFn(), {DType::kFloat32, DType::kBool}, is_shared, {1, counts.CopyPart(input)});
  if (!IsAnyTrue(is_shared)) return;
  Refuse(
      "input {} is a view whose elements were used through several views, so its share of their "
      "gradient is unclear; compute the outputs from a copy of it, and ask for that",
      position);
}

void Targets::Collect(GradientSum& sum) {
  for (auto [at, end] = positions_.equal_range(sum.node()->order); at != end; ++at) {
    RequireOneWayTo(at->second, sum.node());
    gradients_[at->second] = sum.CopyPart(ViewGeometry(*inputs_[at->second]));
  }
}

}  // namespace ndforge
