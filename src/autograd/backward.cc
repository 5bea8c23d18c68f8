#include "autograd/backward.h"

#include <map>

#include "autograd/gradient_sum.h"
#include "autograd/graph.h"
#include "autograd/higher_order.h"
#include "autograd/targets.h"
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
      return Send(edge.node, edge.view, one);
    }
    RequireSameShape(*head.grad, "the head gradient", x, "the array");
    RequireDType(head.grad->dtype(), kRealTypes, "the head gradient");
    Send(edge.node, edge.view, *head.grad);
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

  void Send(const std::shared_ptr<Node>& node, const ViewGeometry& view, Array grad) {
    if (targets_ != nullptr) targets_->NoteUse(*node, view);
    waiting_.try_emplace(node->order, node).first->second.Add(view, std::move(grad));
  }

  void PassThrough(GradientSum& sum) {
    const Node& node = *sum.node();
    const std::shared_ptr<Record> record = RecordOf(node);
    const bool wrote_part = record->written && node.kind != Node::Kind::kSaved;
    const Array grad = wrote_part ? sum.TakePart(*record->written) : sum.Take();
    if (wrote_part && record->previous != nullptr) {
      Send(record->previous, record->previous->base, sum.Take());
    }
    const SavedArrays saved(record, node.op_name);
    for (const Record::Input& input : record->inputs) {
      const Edge& edge = input.edge;
      const bool is_wanted =
          targets_ == nullptr || record->shares_work || targets_->Need(*edge.node);
      if (input.output != node.output || !is_wanted) continue;
      Send(edge.node, edge.view, input.gradient(grad, saved));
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
      Refuse("the outputs do not depend on input {}, so its gradient is 0; leave it out",
             unused - gradients.begin());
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
