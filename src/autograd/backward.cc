#include "autograd/backward.h"

#include <map>

#include "autograd/custom_function.h"
#include "autograd/gradient_sum.h"
#include "autograd/graph.h"
#include "autograd/targets.h"
#include "autograd/vjp.h"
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

// Of two gradients that have one shape and dtype.
Array SumOf(const Array& a, const Array& b) {
  const auto backward = [](Grad g, InputGrad da, InputGrad db) {
    da.Set(g);
    db.Set(g);
  };
  return WithGradient([&](Tape& tape) { tape.SetBackward(Inputs(a, b), backward); },
                      [&] {
                        Array sum(a.shape(), DenseStridesLike(a.shape(), a.strides()), a.dtype(),
                                  a.device());
                        Map(scalar::AddFn(), sum.dtype(), sum, {a, b});
                        return sum;
                      });
}

class Pass final : GradientSink {
 public:
  // Without targets, it goes to every leaf.
  Pass(std::span<const Head> heads, AfterPass after, Targets* targets = nullptr)
      : after_(after), targets_(targets) {
    for (const Head& head : heads) Start(head);
  }

  // Latest first, so that a node's gradient is complete when its turn comes.
  std::vector<LeafGradient> Run() {
    std::vector<LeafGradient> leaves;
    while (!waiting_.empty() || !calls_.empty()) {
      if (!calls_.empty() &&
          (waiting_.empty() || calls_.begin()->first > waiting_.begin()->first)) {
        const auto entry = calls_.extract(calls_.begin());
        const auto& [record, op_name, grads] = entry.mapped();
        WithContext(op_name, [&] { RunBackward(record, op_name, grads); });
        for (const std::weak_ptr<Node>& result : record->results) Spend(result.lock(), *record);
        continue;
      }
      auto entry = waiting_.extract(waiting_.begin());
      GradientSum& sum = entry.mapped();
      const std::shared_ptr<Node>& node = sum.node();
      if (targets_ != nullptr) {
        targets_->Collect(sum);
        if (!targets_->LieBehind(*node)) continue;
      }
      if (node->kind == Node::Kind::kLeaf) {
        leaves.push_back({node, std::make_shared<const Array>(sum.TakeDense())});
      } else if (!node->is_detached) {
        WithContext(node->op_name, [&] { PassThrough(sum); });
      }
    }
    return leaves;
  }

  // For when nothing can fail any more.
  void FreeRecords() {
    for (const std::shared_ptr<Node>& node : spent_) {
      node->is_detached = after_ == AfterPass::kDetach;
      SetGuarded(node->record, {});
    }
  }

 private:
  // A call with several outputs, which waits until all their gradients are known.
  struct WaitingCall {
    std::shared_ptr<Record> record;
    const char* op_name = nullptr;
    SmallVector<Array> grads;
  };

  void Start(const Head& head) {
    const Array& x = *head.array;
    const Edge edge{NodeOf(x), ViewGeometry(x)};
    if (edge.node == nullptr) {
      Refuse(
          "the array requires no gradient: none of its inputs had requires_grad, or it was "
          "computed while recording was off; a gradient has one only with create_graph, and "
          "unless it is constant");
    }
    if (edge.node->is_detached) RecordOf(*edge.node);
    if (head.grad == nullptr) {
      const Array one({}, x.dtype(), x.device());
      Fill(one, Scalar(true).As(x.dtype()));
      return Send(edge, one);
    }
    RequireSameShape(*head.grad, "the head gradient", x, "the array");
    RequireDType(head.grad->dtype(), kRealTypes, "the head gradient");
    Send(edge, *head.grad);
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

  bool Wants(const Node& node) const override {
    return targets_ == nullptr || targets_->Need(node);
  }

  void Send(const Edge& edge, Array grad) override {
    if (targets_ != nullptr) targets_->NoteUse(*edge.node, edge.view);
    waiting_.try_emplace(edge.node->order, edge.node).first->second.Add(edge.view, std::move(grad));
  }

  void RunBackward(const std::shared_ptr<Record>& record, const char* op_name,
                   std::span<const Array> grads) {
    Vjp vjp(record, op_name, grads, *this);
    for (size_t i = 0; i < record->inputs.size(); ++i) {
      if (vjp.input(i)) return record->backward(vjp);
    }
  }

  void Postpone(const Node& node, const std::shared_ptr<Record>& record, Array grad) {
    WaitingCall& call = calls_[record->order];
    if (call.record == nullptr)
      call = {record, node.op_name, SmallVector<Array>(record->num_outputs)};
    Array& total = call.grads[node.output];
    total = total.is_none() ? std::move(grad) : SumOf(total, grad);
  }

  void PassThrough(GradientSum& sum) {
    const Node& node = *sum.node();
    const std::shared_ptr<Record> record = RecordOf(node);
    const bool wrote_part = record->written && node.kind != Node::Kind::kSaved;
    Array grad = wrote_part ? sum.TakePart(*record->written) : sum.Take();
    if (wrote_part && record->previous != nullptr) {
      Send({record->previous, record->previous->base}, sum.Take());
    }
    if (record->num_outputs == 1) {
      RunBackward(record, node.op_name, {&grad, 1});
    } else {
      Postpone(node, record, std::move(grad));
    }
    Spend(sum.node(), *record);
  }

  void Spend(const std::shared_ptr<Node>& node, const Record& record) {
    const bool frees =
        after_ == AfterPass::kFreeSaved && (!record.saved.empty() || record.has_user_data);
    if (node != nullptr && (frees || after_ == AfterPass::kDetach)) spent_.push_back(node);
  }

  AfterPass after_;
  Targets* targets_;
  std::map<uint64_t, GradientSum, std::greater<>> waiting_;
  std::map<uint64_t, WaitingCall, std::greater<>> calls_;
  std::vector<std::shared_ptr<Node>> spent_;
};

GradMode ModeOf(PassOptions options) {
  return options.create_graph ? GradMode::kRecord : GradMode::kBypass;
}

void Accumulate(Node& leaf, const std::shared_ptr<const Array>& grad) {
  std::shared_ptr<const Array>
      total;  // It goes after the lock, since it may run a foreign deleter.
  const std::scoped_lock lock(leaf.accumulation);
  total = GetGuarded(leaf.grad);
  if (IsRecording() && !leaf.has_arrays) return;
  if (total == nullptr) return SetGuarded(leaf.grad, grad);
  if (leaf.accumulator != nullptr) return leaf.accumulator->Accumulate(*total, *grad);
  if (!IsRecording() && !RequiresGrad(*total)) {
    return Map(scalar::AddFn(), total->dtype(), *total, {*total, *grad});
  }
  // A graph may have saved the total, so that stays as it is.
  SetGuarded(leaf.grad, std::make_shared<const Array>(SumOf(*total, *grad)));
}

}  // namespace

std::vector<Array> GradientsOf(std::span<const Head> heads, std::span<const Array* const> inputs,
                               PassOptions options, IfUnused if_unused) {
  return WithContext("grad", [&] {
    const GradModeScope mode(ModeOf(options));
    Targets targets(inputs, heads);
    Pass pass(heads, options.after, &targets);
    pass.Run();
    std::vector<Array> gradients = targets.TakeGradients();
    const auto unused = std::ranges::find_if(gradients, &Array::is_none);
    if (unused != gradients.end() && if_unused == IfUnused::kRefuse) {
      Refuse("the outputs do not depend on input {}, so its gradient is 0; leave it out",
             unused - gradients.begin());
    }
    pass.FreeRecords();
    return gradients;
  });
}

void Backward(std::span<const Head> heads, PassOptions options) {
  const GradModeScope mode(ModeOf(options));
  const std::vector<LeafGradient> leaves = WithContext("backward", [&] {
    Pass pass(heads, options.after);
    std::vector<LeafGradient> found = pass.Run();
    pass.FreeRecords();
    return found;
  });
  for (const auto& [leaf, grad] : leaves) Accumulate(*leaf, grad);
}

}  // namespace ndforge
