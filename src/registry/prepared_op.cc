#include "registry/prepared_op.h"

#include <array>

#include "base/error.h"

using namespace ndforge;

namespace {

template <class Object>
void RetainIn(std::vector<Ref<Object>>& held, Object* handle) {
  if (handle == nullptr) return;
  handle->Retain();
  Ref<Object> reference(handle);
  held.push_back(std::move(reference));
}

NDFValue ValueOf(NDArrayHandle array) {
  return {.kind = array != nullptr ? NDF_VALUE_ARRAY : NDF_VALUE_DEFAULT,
          .count = 0,
          .as = {.array = array}};
}

}  // namespace

NDFPreparedOp::NDFPreparedOp(const Op& op, Values values) : op_(op) {
  for (int i = 0; i < op.info().num_args; ++i) {
    if (i < std::ssize(values) && values[i].kind != NDF_VALUE_DEFAULT) continue;
    const int type = op.arg(i).info.type;
    inputs_[i] = type == NDF_ARG_ARRAY || type == NDF_ARG_OPERAND || type == NDF_ARG_ARRAYS;
    if (inputs_[i]) positions_.push_back(i);
    num_lists_ += type == NDF_ARG_ARRAYS ? 1 : 0;
  }
  bound_ = op.Bind(values, inputs_);
  for (const NDFValue& value : values) Retain(value);
}

void NDFPreparedOp::Retain(const NDFValue& value) {
  if (value.kind == NDF_VALUE_ARRAY) RetainIn(arrays_, value.as.array);
  if (value.kind == NDF_VALUE_GENERATOR) RetainIn(generators_, value.as.generator);
  if (value.kind != NDF_VALUE_LIST) return;
  for (const NDFValue& item : std::span(value.as.items, value.count)) Retain(item);
}

void NDFPreparedOp::PlaceInputs(std::span<const NDArrayHandle> inputs,
                                std::span<NDFValue> values) const {
  if (inputs.size() > positions_.size()) {
    Refuse("{}: takes at most {} inputs, but was given {}", op_.name(), positions_.size(),
           inputs.size());
  }
  for (size_t i = 0; i < positions_.size(); ++i) {
    values[positions_[i]] = ValueOf(i < inputs.size() ? inputs[i] : nullptr);
  }
}

void NDFPreparedOp::PlaceLists(std::span<const NDArrayHandle> inputs, std::span<NDFValue> values,
                               SmallVector<NDFValue>& items) const {
  const size_t singles = positions_.size() - num_lists_;
  if (inputs.size() < singles || (inputs.size() - singles) % num_lists_ != 0) {
    Refuse("{}: takes {} inputs and {} lists of one length, but was given {} inputs", op_.name(),
           singles, num_lists_, inputs.size());
  }
  const size_t per_list = (inputs.size() - singles) / num_lists_;
  items.reserve(inputs.size());
  for (NDArrayHandle input : inputs) items.push_back(ValueOf(input));
  size_t next = 0;
  for (const int position : positions_) {
    if (op_.arg(position).info.type == NDF_ARG_ARRAYS) {
      values[position] = {.kind = NDF_VALUE_LIST,
                          .count = static_cast<int32_t>(per_list),
                          .as = {.items = items.data() + next}};
      next += per_list;
    } else {
      values[position] = items[next++];
    }
  }
}

void NDFPreparedOp::Run(std::span<const NDArrayHandle> inputs, std::span<NDArrayHandle> outputs,
                        bool records) const {
  const auto expect_outputs = [&](size_t count) {
    if (outputs.size() == count) return;
    Refuse("{}: has {} outputs, but was given {}", op_.name(), count, outputs.size());
  };
  std::array<NDFValue, kMaxArgs> room;
  const std::span values(room.data(), op_.info().num_args);
  SmallVector<NDFValue> items;
  num_lists_ == 0 ? PlaceInputs(inputs, values) : PlaceLists(inputs, values, items);
  Invocation invocation(values, records ? Recording::kIfEnabled : Recording::kOff);
  invocation.bound = bound_.get();
  invocation.skipped = ~inputs_;

  if (op_.info().result != NDF_RESULT_LIST) {
    expect_outputs(op_.info().result == NDF_RESULT_NONE ? 0 : 1);
    return op_.Invoke(invocation, outputs.data());
  }
  std::vector<Ref<NDFArray>> results = op_.InvokeList(invocation);
  expect_outputs(results.size());
  if (std::ranges::count(outputs, nullptr) != std::ssize(outputs)) {
    Refuse("{}: gives new arrays, so it cannot write into the outputs", op_.name());
  }
  for (size_t i = 0; i < results.size(); ++i) outputs[i] = results[i].release();
}
