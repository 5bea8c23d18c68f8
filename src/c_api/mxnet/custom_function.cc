// mx.autograd.Function: a step whose gradient comes from the caller.

#include "autograd/custom_function.h"

#include <algorithm>

#include "c_api/guard.h"
#include "c_api_mxnet.h"
#include "launch/copy.h"
#include "mxnet/modes.h"
#include "ops/ops.h"

using namespace ndforge;

namespace {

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

  // The callback fills arrays that it is given.
  std::vector<Array> Backward(std::span<const Array> grads, std::span<const Form> inputs) const {
    if (IsRecording())
      Fail(NDF_UNSUPPORTED, "has no second derivative, so create_graph must be off");
    std::vector<Array> input_grads;
    for (const auto& [shape, dtype, device] : inputs) {
      input_grads.push_back(nd::Zeros(shape, dtype, device));
    }
    std::vector<Ref<NDFArray>> handles = ToHandles(grads);
    std::ranges::move(ToHandles(input_grads), std::back_inserter(handles));
    const std::vector<int> overwrite(inputs.size(), 1);
    std::vector<NDArrayHandle> arrays;
    ReleaseInto(arrays, std::move(handles));
    using Callback = int (*)(int, int, NDArrayHandle*, const int*, int, void*);
    const bool was_recording = std::exchange(mxnet::modes.is_recording, false);
    const int has_succeeded = reinterpret_cast<Callback>(callbacks_[0])(
        static_cast<int>(grads.size()), static_cast<int>(inputs.size()), arrays.data(),
        overwrite.data(), static_cast<int>(mxnet::modes.is_training), contexts_[0]);
    mxnet::modes.is_recording = was_recording;
    if (has_succeeded == 0) Refuse("its backward callback failed");
    return input_grads;
  }

 private:
  std::array<void (*)(), 2> callbacks_{};
  std::array<void*, 2> contexts_{};
};

}  // namespace

int MXCustomFunctionRecord(int num_inputs, NDArrayHandle* inputs, int num_outputs,
                           NDArrayHandle* outputs, MXCallbackList* callbacks) {
  return Guard([&] {
    const auto function = std::make_shared<Function>(Deref(callbacks, "callbacks"));
    const auto input_list = ListOf(inputs, num_inputs, "inputs");
    const auto input_arrays = ArraysOf(input_list, "an input");
    std::vector<Array> values;
    for (NDArrayHandle output : ListOf(outputs, num_outputs, "outputs")) {
      if (std::ranges::count(input_list, output) > 0) {
        Refuse("a Function cannot return one of its inputs; return a copy");
      }
      values.push_back(Contiguous(ArrayOf(output, "an output")));
    }
    std::vector<const Array*> output_arrays(values.size());
    std::ranges::transform(values, output_arrays.begin(), [](const Array& x) { return &x; });
    const auto backward = [function](const BackwardCall& call) {
      return function->Backward(call.grads, call.inputs);
    };
    std::vector<Array> results =
        RecordFunction({"Function", input_arrays, output_arrays, {}, backward}, true);
    for (size_t i = 0; i < results.size(); ++i) outputs[i]->array = std::move(results[i]);
  });
}
