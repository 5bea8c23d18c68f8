#include "autograd/saved_arrays.h"

#include "launch/copy.h"

namespace ndforge {

Array WithHistory(const Array& values, Node::Kind kind, const char* op_name,
                  std::shared_ptr<Record> record, int output) {
  Array result = values.MayOverlapItself() ? CopyOf(values) : values.Detached();
  auto node =
      std::make_shared<Node>(kind, op_name, ViewGeometry(result), result.dtype(), result.device());
  node->record = std::move(record);
  node->output = output;
  SetNode(result, std::move(node));
  return result;
}

const Array& SavedArrays::Reconnected(const SavedValue& saved) const {
  const Array& values = saved.Get();
  for (const Record::Input& input : record_->inputs) {
    if (input.output == saved.output) {
      return reconnected_.emplace_front(
          WithHistory(values, Node::Kind::kSaved, op_name_, record_, saved.output));
    }
    if (input.argument == saved.argument) {
      std::shared_ptr<Record> identity = Record::Create();
      identity->inputs.push_back(
          {input.edge, [](const Array& g, const SavedArrays&) { return g; }});
      return reconnected_.emplace_front(
          WithHistory(values, Node::Kind::kComputed, op_name_, std::move(identity)));
    }
  }
  return values;
}

}  // namespace ndforge
