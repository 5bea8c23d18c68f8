#include "autograd/backward.h"

#include <map>
#include <set>

#include "autograd/gradient_sum.h"
#include "autograd/graph.h"
#include "autograd/higher_order.h"
#include "base/error.h"
#include "core/views.h"
#include "launch/copy.h"
#include "launch/map.h"
#include "launch/output.h"

namespace ndforge {
namespace {

struct LeafGradient {
  std::shared_ptr<Node> leaf;
  std::shared_ptr<const Array> grad;  // Shares memory with nothing else.
};

// Calls visit(node) for each one to which `node` hands a gradient.
template <class Visit>
void ForEachSource(const Node& node, const Record& record, const Visit& visit) {
  if (record.previous != nullptr && node.kind != Node::Kind::kSaved) visit(record.previous);
  for (const Record::Input& input : record.inputs) {
    if (input.output == node.output) visit(input.edge.node);
  }
}

// The arrays whose gradients a caller has asked for, and the part of the graph that leads to them.
// Nodes are known by their order.
class Targets {
 public:
  Targets(std::span<const Array* const> inputs, std::span<const Head> heads)
      : inputs_(inputs), gradients_(inputs.size()) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      const std::shared_ptr<Node> node = NodeOf(*inputs[i]);
      if (node == nullptr) Refuse("input {} requires no gradient", i);
      if (inputs[i]->MayOverlapItself()) {
        Refuse("the elements of input {} overlap, as in a broadcast view; use a copy of it", i);
      }
      positions_.emplace(node->order, i);
    }
    FindPaths(heads);
  }

  // Anything earlier might be behind a result that was overwritten. The pass will say so.
  bool LieBehind(const Node& node) const {
    return node.kind == Node::Kind::kOverwritten ? IsLater(node) : on_the_way_.contains(node.order);
  }
  bool Need(const Node& node) const { return LieBehind(node) || positions_.contains(node.order); }

  void Collect(GradientSum& sum) {
    for (auto [at, end] = positions_.equal_range(sum.node()->order); at != end; ++at) {
      gradients_[at->second] = sum.CopyPart(ViewGeometry(*inputs_[at->second]));
    }
  }

  std::vector<Array> TakeGradients() { return std::move(gradients_); }

 private:
  // Than some target. A node depends only on earlier ones.
  bool IsLater(const Node& node) const {
    return !positions_.empty() && node.order > positions_.begin()->first;
  }

  void FindPaths(std::span<const Head> heads) {
    std::map<uint64_t, std::shared_ptr<Node>> reached;
    std::vector<const Node*> unvisited;
    const auto reach = [&](const std::shared_ptr<Node>& node) {
      if (node == nullptr || !IsLater(*node)) return;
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
      bool leads_on = record == nullptr && node->kind != Node::Kind::kLeaf;  // As if overwritten.
      if (record != nullptr) {
        ForEachSource(*node, *record, [&](const auto& source) { leads_on |= Need(*source); });
      }
      if (leads_on) on_the_way_.insert(order);
    }
  }

  std::span<const Array* const> inputs_;
  std::multimap<uint64_t, size_t> positions_;  // In inputs_.
  std::set<uint64_t> on_the_way_;
  std::vector<Array> gradients_;
};

class Pass {
 public:
  // Without targets, it goes to every leaf.
  Pass(std::span<const Head> heads, AfterPass after, Targets* targets = nullptr)
      : after_(after), targets_(targets) {
    for (const Head& head : heads) Start(head);
  }

  // Latest first, so that a node's gradient is complete when its turn comes.
  std::vector<LeafGradient> Run() {
    std::vector<LeafGradient> leaves;
    while (!waiting_.empty()) {
      auto entry = waiting_.extract(waiting_.begin());
      GradientSum& sum = entry.mapped();
      const std::shared_ptr<Node>& node = sum.node();
      if (targets_ != nullptr) {
        targets_->Collect(sum);
        if (!targets_->LieBehind(*node)) continue;
      }
      if (node->kind == Node::Kind::kLeaf) {
        leaves.push_back({node, std::make_shared<const Array>(sum.TakeDense())});
      } else if (!node->is_forgotten) {
        WithContext(node->op_name, [&] { PassThrough(sum); });
      }
    }
    return leaves;
  }

  // For when nothing can fail any more.
  void FreeRecords() {
    for (const std::shared_ptr<Node>& node : spent_) {
      node->is_forgotten = after_ == AfterPass::kForget;
      SetGuarded(node->record, {});
    }
  }

 private:
  void Start(const Head& head) {
    const Array& x = *head.array;
    const Edge edge{NodeOf(x), ViewGeometry(x)};
    if (edge.node == nullptr) {
      Refuse(
          "the array requires no gradient: none of its inputs had requires_grad, or it was "
          "computed while recording was off");
    }
    if (edge.node->is_forgotten) RecordOf(*edge.node);
    if (head.grad == nullptr) {
      const Array one({}, x.dtype(), x.device());
      Fill(one, Scalar(true).As(x.dtype()));
      return SumFor(edge.node).Add(edge.view, one);
    }
    RequireSameShape(*head.grad, "the head gradient", x, "the array");
    RequireDType(head.grad->dtype(), kRealTypes, "the head gradient");
    SumFor(edge.node).Add(edge.view, *head.grad);
  }

  static std::shared_ptr<Record> RecordOf(const Node& node) {
    if (node.kind == Node::Kind::kOverwritten) {
      Refuse(
          "its result was overwritten without being recorded, and then used; write to a copy, or "
          "detach the result before using it");
    }
    std::shared_ptr<Record> record = GetGuarded(node.record);
    if (record == nullptr) {
      Refuse("an earlier backward pass freed the values that it saved; give that one retain_graph");
    }
    return record;
  }

  GradientSum& SumFor(const std::shared_ptr<Node>& node) {
    return waiting_.try_emplace(node->order, node).first->second;
  }

  void PassThrough(GradientSum& sum) {
    const Node& node = *sum.node();
    const std::shared_ptr<Record> record = RecordOf(node);
    const bool wrote_part = record->written && node.kind != Node::Kind::kSaved;
    const Array grad = wrote_part ? sum.TakePart(*record->written) : sum.Take();
    if (wrote_part && record->previous != nullptr) {
      SumFor(record->previous).Add(record->previous->base, sum.Take());
    }
    const SavedArrays saved(record, node.op_name);
    for (const Record::Input& input : record->inputs) {
      const Edge& edge = input.edge;
      const bool is_wanted =
          targets_ == nullptr || record->shares_work || targets_->Need(*edge.node);
      if (input.output != node.output || !is_wanted) continue;
      SumFor(edge.node).Add(edge.view, input.gradient(grad, saved));
    }
    const bool frees = after_ == AfterPass::kFreeSaved && !record->saved.empty();
    if (frees || after_ == AfterPass::kForget) spent_.push_back(sum.node());
  }

  AfterPass after_;
  Targets* targets_;
  std::map<uint64_t, GradientSum, std::greater<>> waiting_;
  std::vector<std::shared_ptr<Node>> spent_;
};

}  // namespace

std::vector<Array> GradientsOf(std::span<const Head> heads, std::span<const Array* const> inputs,
                               GradOptions options) {
  return WithContext("grad", [&] {
    const GraphMode mode(options.create_graph);
    Targets targets(inputs, heads);
    Pass pass(heads, options.after, &targets);
    pass.Run();
    std::vector<Array> gradients = targets.TakeGradients();
    const auto unused = std::ranges::find_if(gradients, &Array::is_none);
    if (unused != gradients.end() && !options.allow_unused) {
      Refuse("the outputs do not depend on input {}", unused - gradients.begin());
    }
    pass.FreeRecords();
    return gradients;
  });
}

void Backward(std::span<const Head> heads, AfterPass after) {
  const std::vector<LeafGradient> leaves = WithContext("backward", [&] {
    const GraphMode mode(false);
    Pass pass(heads, after);
    std::vector<LeafGradient> found = pass.Run();
    pass.FreeRecords();
    return found;
  });
  for (const auto& [leaf, grad] : leaves) {
    std::unique_lock lock(leaf->accumulation);
    leaf->is_fresh = true;
    const std::shared_ptr<const Array> total = GetGuarded(leaf->grad);
    if (total == nullptr) {
      SetGuarded(leaf->grad, grad);
      continue;
    }
    leaf->accumulates ? Map(scalar::AddFn(), total->dtype(), *total, {*total, *grad})
                      : Copy(*total, *grad);
    lock.unlock();  // Before `total` goes, which may run another library's deleter.
  }
}

}  // namespace ndforge
