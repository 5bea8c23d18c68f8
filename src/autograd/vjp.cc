#include "autograd/vjp.h"

namespace ndforge {
namespace {

const Array kNone;

}  // namespace

const Array& Vjp::saved(int index) {
  if (index < 0 || record_->saved[index] == nullptr) return kNone;
  const SavedValue& value = *record_->saved[index];
  return IsRecording() ? Reconnected(value) : value.Get();
}

const Array& Vjp::Reconnected(const SavedValue& value) {
  const Array& values = value.Get();
  if (value.output >= 0 && value.output < record_->num_outputs && kFloatTypes.Has(values.dtype())) {
    return reconnected_.emplace_front(
        WithHistory(values, Node::Kind::kSaved, op_name_, record_, value.output));
  }
  for (const auto& [edge, argument] : record_->inputs) {
    if (edge.node != nullptr && argument == value.argument) {
      return reconnected_.emplace_front(WithHistory(values, op_name_, edge));
    }
  }
  return values;
}

}  // namespace ndforge
