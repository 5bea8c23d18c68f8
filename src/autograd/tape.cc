#include "autograd/tape.h"

#include <algorithm>

#include "base/error.h"
#include "launch/copy.h"

namespace ndforge {
namespace {

bool FillsItsStorage(const Array& x) {
  return x.bytes() == x.storage().bytes() && !x.MayOverlapItself();
}

// A layout that holds every view of x's buffer.
ViewGeometry BaseOf(const Array& x) {
  return ViewGeometry(FillsItsStorage(x) ? x : x.WholeStorage());
}

}  // namespace

Record& Tape::record() {
  if (record_ == nullptr) record_ = Record::Create();
  return *record_;
}

bool Tape::SetInputs(std::span<const Array* const> inputs, int num_outputs) {
  const auto has_history = [](const Array* x) { return x != nullptr && RequiresGrad(*x); };
  if (std::ranges::none_of(inputs, has_history)) return false;
  record().num_outputs = num_outputs;
  record_->inputs.reserve(inputs.size());
  for (const Array* x : inputs) {
    record_->inputs.push_back({x != nullptr ? Edge{NodeOf(*x), ViewGeometry(*x)} : Edge(), x});
  }
  return true;
}

void Tape::SetBackward(std::span<const Array* const> inputs, int num_outputs,
                       std::function<void(Vjp&)> backward) {
  if (SetInputs(inputs, num_outputs)) record_->backward = std::move(backward);
}

int Tape::Save(const Array& x) {
  const bool will_be_overwritten =
      !target_.is_none() && target_.storage().SharesVersion(x.storage());
  const bool has_history = RequiresGrad(x);
  const DType dtype = kIntegerTypes.Has(x.dtype()) && has_history ? DType::kFloat64 : x.dtype();
  record().saved.push_back(will_be_overwritten || dtype != x.dtype()
                               ? SavedValue::Of(CopyOf(x, dtype, x.device()))
                               : SavedValue::Of(x));
  if (has_history) record_->saved.back()->argument = &x;
  return static_cast<int>(record_->saved.size()) - 1;
}

int Tape::Save(OpOutput value) {
  record().saved.emplace_back();
  return promised_.emplace_back(record_->saved.size() - 1, value).first;
}

Tape::OperandSlot Tape::Save(const ArrayOrScalar& x) {
  return OperandSlot(x.array != nullptr ? Save(*x.array) : kNotSaved, x.scalar);
}

Tape::KeySlot Tape::Save(const IndexKey& key) {
  const auto first_index = static_cast<int>(record().saved.size());
  for (const IndexItem& item : key) {
    if (const auto* array = std::get_if<const Array*>(&item)) Save((*array)->Detached());
  }
  return {key, first_index};
}

ArrayOrScalar Tape::Load(const OperandSlot& slot, Vjp& vjp) {
  return slot.index == kNotSaved ? ArrayOrScalar(slot.number) : vjp.saved(slot.index);
}

IndexKey Tape::Load(const KeySlot& slot, Vjp& vjp) {
  IndexKey key = slot.key;
  int index = slot.first_index;
  for (IndexItem& item : key) {
    if (std::holds_alternative<const Array*>(item)) item = &vjp.saved(index++);
  }
  return key;
}

bool Tape::CanCarryGradient(DType dtype) const {
  const auto is_integer = [](const Record::Input& input) {
    return input.edge.node != nullptr && kIntegerTypes.Has(input.edge.node->dtype);
  };
  return kFloatTypes.Has(dtype) || (kIntegerTypes.Has(dtype) && has_inputs() &&
                                    std::ranges::any_of(record_->inputs, is_integer));
}

// Better to fail than to cut a gradient off silently.
void Tape::CheckResult(DType dtype) const {
  constexpr std::string_view kFix = "detach the inputs, or turn recording off";
  if (is_forbidden_ && kInexactTypes.Has(dtype)) Fail(NDF_UNSUPPORTED, "has no gradient; {}", kFix);
  if (has_inputs() && kComplexTypes.Has(dtype)) {
    Fail(NDF_UNSUPPORTED, "complex arrays have no gradients; {}", kFix);
  }
}

void Tape::CheckTarget(const Node* previous) const {
  CheckResult(target_.dtype());
  if (!has_inputs() || previous == nullptr || previous->kind != Node::Kind::kLeaf) return;
  Refuse(
      "cannot record a write into a leaf that requires a gradient; update it in a no-grad scope, "
      "or write to a copy");
}

void Tape::SaveOutput(OpOutput which, const Array& value) {
  for (const auto& [index, promised] : promised_) {
    if (promised != which) continue;
    const bool is_pending = which == kResult && !target_.is_none();
    record_->saved[index] =
        SavedValue::Of(value, is_pending ? SavedValue::When::kAfterWrite : SavedValue::When::kNow);
    record_->saved[index]->output = which.index;
  }
}

std::shared_ptr<Node> Tape::NodeFor(const char* op_name, const Array& result, const Node* previous,
                                    int output) {
  SaveOutput({output}, result);
  auto node = std::allocate_shared<Node>(SmallAllocator<Node>(), Node::Kind::kComputed, op_name,
                                         previous != nullptr ? previous->base : BaseOf(result),
                                         result.dtype(), result.device());
  if (node->base != ViewGeometry(result)) record().written.emplace(result);
  if (!std::exchange(has_node_, true)) record_->order = node->order;
  node->record = record_;
  node->output = output;
  MakeRoomForNode(result);
  return node;
}

std::optional<std::shared_ptr<Node>> Tape::NodeAfterWrite(const char* op_name,
                                                          std::shared_ptr<Node> previous) {
  if (previous != nullptr ? previous->kind == Node::Kind::kLeaf : !has_inputs()) return {};
  if (FillsItsStorage(target_)) return has_inputs() ? NodeFor(op_name, target_, nullptr) : nullptr;
  record().written.emplace(target_);
  record_->previous = std::move(previous);
  return NodeFor(op_name, target_, record_->previous.get());
}

void Tape::RecordNew(const char* op_name, Output& out, bool records) {
  const std::span<Array> results = out.new_results();
  for (int output = 0; output < std::ssize(results); ++output) {
    Array& result = results[output];
    if (RequiresGrad(result)) {  // It is a view.
      if (!records) result = result.Detached();
      continue;
    }
    CheckResult(result.dtype());
    if (!has_inputs()) continue;
    if (output >= record_->num_outputs || !CanCarryGradient(result.dtype())) {
      SaveOutput({output}, result);
      continue;
    }
    // A record can tell which elements it wrote for one result only.
    if (results.size() > 1 && !FillsItsStorage(result)) result = CopyOf(result);
    std::shared_ptr<Node> node = NodeFor(op_name, result, nullptr, output);
    if (results.size() > 1) record_->results.push_back(node);
    SetNode(result, std::move(node));
  }
}

void Tape::BeforeRun(const char* op_name, Output& out, bool records) {
  if (!target_.is_none()) {
    std::shared_ptr<Node> previous = NodeOf(target_);
    CheckTarget(previous.get());
    // A write that is not recorded leaves the history out of date, which backward reports.
    if (records && (CanCarryGradient(target_.dtype()) || previous != nullptr)) {
      next_ = NodeAfterWrite(op_name, std::move(previous));
    }
  }
  if (!promised_.empty()) out.SaveIn(*this);
}

void Tape::AfterRun(const char* op_name, Output& out, bool records) {
  // The call has written what it promised, and so raised those versions.
  for (const auto& [index, promised] : promised_) {
    const std::shared_ptr<SavedValue>& saved = record_->saved[index];
    if (saved != nullptr) saved->Refresh(promised == kResult ? &target_ : nullptr);
  }
  if (target_.is_none()) return RecordNew(op_name, out, records);
  if (next_) SetNode(target_, std::move(*next_));
}

}  // namespace ndforge
