#include "autograd/tape.h"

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

void Tape::PassTo(const ArrayOrScalar& input) {
  Pull(input, [](const Array& grad) { return grad; });
}

void Tape::AddInput(const Array& input, decltype(Record::Input::gradient) gradient) {
  record().inputs.push_back(
      {{NodeOf(input), ViewGeometry(input)}, std::move(gradient), output_, &input});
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

int Tape::Save(Produced value) {
  record().saved.emplace_back();
  return promised_.emplace_back(record_->saved.size() - 1, value).first;
}

Tape::OperandSlot Tape::Save(const ArrayOrScalar& x) {
  return {x.array != nullptr ? Save(*x.array) : -1, x.scalar};
}

Tape::KeySlot Tape::Save(const IndexKey& key) {
  const auto first_index = static_cast<int>(record().saved.size());
  for (const IndexItem& item : key) {
    if (const auto* array = std::get_if<const Array*>(&item)) Save((*array)->Detached());
  }
  return {key, first_index};
}

const Array& Tape::Load(int index, const SavedArrays& saved) { return saved[index]; }

ArrayOrScalar Tape::Load(const OperandSlot& slot, const SavedArrays& saved) {
  return slot.index < 0 ? ArrayOrScalar(slot.number) : Load(slot.index, saved);
}

IndexKey Tape::Load(const KeySlot& slot, const SavedArrays& saved) {
  IndexKey key = slot.key;
  int index = slot.first_index;
  for (IndexItem& item : key) {
    if (std::holds_alternative<const Array*>(item)) item = &Load(index++, saved);
  }
  return key;
}

bool Tape::CanCarryGradient(DType dtype) const {
  const auto is_integer = [](const Record::Input& input) {
    return kIntegerTypes.Has(input.edge.node->dtype);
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

void Tape::Fulfil(Produced which, const Array& value) {
  for (const auto& [index, promised] : promised_) {
    if (promised.which != which.which) continue;
    const bool is_pending = which.which == kResult.which && !target_.is_none();
    record_->saved[index] =
        SavedValue::Of(value, is_pending ? SavedValue::When::kAfterWrite : SavedValue::When::kNow);
    record_->saved[index]->output = promised.output;
  }
}

std::shared_ptr<Node> Tape::NodeFor(const char* op_name, const Array& result,
                                    const Node* previous) {
  Fulfil(kResult, result);
  auto node = std::allocate_shared<Node>(SmallAllocator<Node>(), Node::Kind::kComputed, op_name,
                                         previous != nullptr ? previous->base : BaseOf(result),
                                         result.dtype(), result.device());
  if (node->base != ViewGeometry(result)) record().written.emplace(result);
  node->record = record_;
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
  out.ForEachNew([&](Array& result) {
    if (RequiresGrad(result)) {  // It is a view.
      if (!records) result = result.Detached();
      return;
    }
    CheckResult(result.dtype());
    if (!has_inputs() || !CanCarryGradient(result.dtype())) return;
    SetNode(result, NodeFor(op_name, result, nullptr));
    record_ = nullptr;
  });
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
  if (!promised_.empty()) out.KeepIn(*this);
}

void Tape::AfterRun(const char* op_name, Output& out, bool records) {
  // The call has written what it promised, and so raised those versions.
  for (const auto& [index, promised] : promised_) {
    const std::shared_ptr<SavedValue>& saved = record_->saved[index];
    if (saved != nullptr) saved->Refresh(promised.which == kResult.which ? &target_ : nullptr);
  }
  if (target_.is_none()) return RecordNew(op_name, out, records);
  if (next_) SetNode(target_, std::move(*next_));
}

}  // namespace ndforge
