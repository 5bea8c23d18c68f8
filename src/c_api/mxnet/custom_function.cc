// mx.autograd.Function: a step whose gradient comes from the caller.
//
// A node has one gradient, so the outputs' nodes all lead to one more, whose elements are theirs
// end to end.

#include "c_api/guard.h"
#include "c_api_mxnet.h"
#include "mxnet/modes.h"
#include "ops/algebra.h"

using namespace ndforge;

namespace {

constexpr const char* kName = "Function";

struct Form {
  explicit Form(const Array& x) : shape(x.shape()), dtype(x.dtype()), device(x.device()) {}

  Dims shape;
  DType dtype;
  Device device;
};

class Function {
 public:
  explicit Function(const MXCallbackList& list) {
    if (list.num_callbacks != 2)
      Refuse("there must be 2 callbacks, but there are {}", list.num_callbacks);
    for (int i = 0; i < 2; ++i) {
      callbacks_[i] = ListOf(list.callbacks, 2, "callbacks")[i];
      contexts_[i] = ListOf(list.contexts, 2, "contexts")[i];
      if (callbacks_[i] == nullptr) Refuse("a callback is NULL");
    }
  }
  Function(const Function&) = delete;
  Function& operator=(const Function&) = delete;
  ~Function() { reinterpret_cast<int (*)(void*)>(callbacks_[1])(contexts_[1]); }

  // Fills `input_grads`.
  void Differentiate(Grad joined) {
    if (creates_graph)
      Fail(NDF_UNSUPPORTED, "has no second derivative, so create_graph must be off");
    std::vector<Ref<NDFArray>> handles;
    handles.reserve(outputs.size() + inputs.size());
    int64_t start = 0;
    for (const auto& [shape, dtype, device] : outputs) {
      const int64_t stop = start + CountElements(shape);
      const Array part = SliceAxis(joined, 0, {std::exchange(start, stop), stop});
      handles.emplace_back(ToHandle(CopyOf(Reshaped(part, shape), dtype, device)));
    }
    input_grads.clear();
    for (const auto& [shape, dtype, device] : inputs) {
      handles.emplace_back(ToHandle(input_grads.emplace_back(Zeros(shape, dtype, device))));
    }
    const std::vector<int> overwrite(inputs.size(), 1);
    std::vector<NDArrayHandle> arrays;
    ReleaseInto(arrays, std::move(handles));
    using Backward = int (*)(int, int, NDArrayHandle*, const int*, int, void*);
    const bool was_recording = std::exchange(mxnet::modes.is_recording, false);
    const int has_succeeded = reinterpret_cast<Backward>(callbacks_[0])(
        static_cast<int>(outputs.size()), static_cast<int>(inputs.size()), arrays.data(),
        overwrite.data(), static_cast<int>(mxnet::modes.is_training), contexts_[0]);
    mxnet::modes.is_recording = was_recording;
    if (has_succeeded == 0) Refuse("its backward callback failed");
  }

  std::vector<Form> inputs;
  std::vector<Form> outputs;
  std::vector<Array> input_grads;

 private:
  std::array<void (*)(), 2> callbacks_{};
  std::array<void*, 2> contexts_{};
};

std::shared_ptr<Node> NodeFor(const Array& x, std::shared_ptr<Record> record) {
  auto node =
      std::make_shared<Node>(Node::Kind::kComputed, kName, ViewGeometry(x), x.dtype(), x.device());
  node->record = std::move(record);
  return node;
}

std::shared_ptr<Record> RecordTo(std::span<NDArrayHandle> inputs,
                                 const std::shared_ptr<Function>& function) {
  std::shared_ptr<Record> record = Record::Create();
  record->shares_work = true;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Array& x = ArrayOf(inputs[i], "an input");
    function->inputs.emplace_back(x);
    if (!RequiresGrad(x)) continue;
    const auto pull = [function, i, is_first = record->inputs.empty()](
                          Grad joined, const SavedArrays& /*saved*/) {
      if (is_first) function->Differentiate(joined);
      return std::move(function->input_grads[i]);
    };
    record->inputs.push_back({{NodeOf(x), ViewGeometry(x)}, pull});
  }
  return record;
}

}  // namespace

int MXCustomFunctionRecord(int num_inputs, NDArrayHandle* inputs, int num_outputs,
                           NDArrayHandle* outputs, MXCallbackList* callbacks) {
  return Guard([&] {
    const auto function = std::make_shared<Function>(Deref(callbacks, "callbacks"));
    std::shared_ptr<Record> record = RecordTo(ListOf(inputs, num_inputs, "inputs"), function);
    std::vector<Array> results;
    int64_t total = 0;
    for (NDArrayHandle output : ListOf(outputs, num_outputs, "outputs")) {
      if (std::ranges::count(ListOf(inputs, num_inputs, "inputs"), output) > 0) {
        Refuse("a Function cannot return one of its inputs; return a copy");
      }
      // A copy, unless it is contiguous, and in any case with a history of its own.
      const Array& result =
          results.emplace_back(Contiguous(ArrayOf(output, "an output")).Detached());
      function->outputs.emplace_back(result);
      total += result.size();
    }
    if (record->inputs.empty() || results.empty()) return;

    const Array joined({total}, DType::kFloat64, results[0].device());
    const std::shared_ptr<Node> hub = NodeFor(joined, std::move(record));
    int64_t start = 0;
    for (const Array& result : results) {
      const Array part = joined.View(result.shape(), RowMajorStrides(result.shape()), start);
      start += result.size();
      std::shared_ptr<Record> to_hub = Record::Create();
      to_hub->inputs.push_back({{hub, ViewGeometry(part)},
                                [](Grad grad, const SavedArrays& /*saved*/) { return grad; }});
      if (kFloatTypes.Has(result.dtype())) SetNode(result, NodeFor(result, std::move(to_hub)));
    }
    for (size_t i = 0; i < results.size(); ++i) outputs[i]->array = std::move(results[i]);
  });
}
