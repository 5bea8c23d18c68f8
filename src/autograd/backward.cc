#include "autograd/backward.h"

#include <map>

#include "autograd/gradient_sum.h"
#include "autograd/graph.h"
#include "base/error.h"
#include "core/views.h"
#include "launch/copy.h"
#include "launch/map.h"
#include "launch/output.h"

namespace ndforge {
namespace {

class Pass {
 public:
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

  // Latest first, so that a node's gradient is complete when its turn comes.
  std::vector<LeafGradient> Finish(AfterPass after) {
    std::vector<LeafGradient> leaves;
    std::vector<std::shared_ptr<Node>> spent;
    while (!waiting_.empty()) {
      auto entry = waiting_.extract(waiting_.begin());
      GradientSum& sum = entry.mapped();
      const std::shared_ptr<Node>& node = sum.node();
      if (node->kind == Node::Kind::kLeaf) {
        leaves.push_back({node, std::make_shared<const Array>(sum.TakeDense())});
        continue;
      }
      if (node->is_forgotten) continue;
      WithContext(node->op_name, [&] {
        const std::shared_ptr<Record> record = RecordOf(*node);
        PassThrough(*record, sum);
        const bool frees = after == AfterPass::kFreeSaved && !record->saved.empty();
        if (frees || after == AfterPass::kForget) spent.push_back(node);
      });
    }
    for (const std::shared_ptr<Node>& node : spent) {
      node->is_forgotten = after == AfterPass::kForget;
      SetGuarded(node->record, {});
    }
    return leaves;
  }

 private:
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

  void PassThrough(const Record& record, GradientSum& sum) {
    const Array grad = record.written ? sum.TakePart(*record.written) : sum.Take();
    if (record.previous != nullptr) SumFor(record.previous).Add(record.previous->base, sum.Take());
    for (const auto& [edge, gradient] : record.inputs) {
      SumFor(edge.node).Add(edge.view, gradient(grad, record.saved));
    }
  }

  std::map<uint64_t, GradientSum, std::greater<>> waiting_;
};

}  // namespace

std::vector<LeafGradient> GradientsOf(std::span<const Head> heads, AfterPass after) {
  return WithContext("backward", [&] {
    Pass pass;
    for (const Head& head : heads) pass.Start(head);
    return pass.Finish(after);
  });
}

void Backward(std::span<const Head> heads, AfterPass after) {
  for (const auto& [leaf, grad] : GradientsOf(heads, after)) {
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
