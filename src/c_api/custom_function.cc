#include "autograd/custom_function.h"

#include <algorithm>
#include <memory>

#include "c_api/guard.h"
#include "registry/handles.h"

using namespace ndforge;

namespace {

std::vector<Array> CallBack(NDFBackwardCallback backward, void* context,
                            const BackwardCall& arguments) {
  const auto& [grads, saved, inputs, is_wanted] = arguments;
  std::vector<Ref<NDFArray>> given = ToHandles(grads);
  std::ranges::move(ToHandles(saved), std::back_inserter(given));
  std::vector<NDArrayHandle> returned(inputs.size());
  std::vector<Ref<NDFArray>> owned;
  owned.reserve(returned.size());
  std::vector<NDArrayHandle> handles;
  ReleaseInto(handles, std::move(given));
  const NDFBackwardCall call{.num_outputs = static_cast<int>(grads.size()),
                             .num_saved = static_cast<int>(saved.size()),
                             .num_inputs = static_cast<int>(inputs.size()),
                             .grad_outputs = handles.data(),
                             .saved = handles.data() + grads.size(),
                             .needs_grad = is_wanted.data(),
                             .grad_inputs = returned.data()};
  int status = 0;
  {
    const bool was_enabled = std::exchange(GradEnabled(), IsRecording());
    const GradModeScope outside(GradMode::kBypass);
    status = backward(context, &call);
    GradEnabled() = was_enabled;
  }
  // Nothing may throw until each handle that came back has an owner.
  for (NDArrayHandle grad : returned) {
    if (grad != nullptr && grad->kind == NDFArray::kKind) owned.emplace_back(grad);
  }
  if (status != 0) Refuse("its backward function failed");
  std::vector<Array> results(returned.size());
  for (size_t i = 0; i < returned.size(); ++i) {
    if (returned[i] != nullptr) results[i] = ArrayOf(returned[i], "a gradient");
  }
  return results;
}

}  // namespace

int NDFRecordFunction(const NDFFunctionCall* call, NDArrayHandle* results) {
  return Guard([&] {
    const NDFFunctionCall& given = Deref(call, "call");
    const std::shared_ptr<void> context(given.context, [release = given.release](void* held) {
      if (release != nullptr) release(held);
    });
    const std::span<NDArrayHandle> slots = ListOf(results, given.num_outputs, "results");
    if (given.backward == nullptr) Refuse("backward is NULL");
    const auto inputs = ArraysOf(ListOf(given.inputs, given.num_inputs, "inputs"), "an input");
    const auto outputs = ArraysOf(ListOf(given.outputs, given.num_outputs, "outputs"), "an output");
    const auto saved = ArraysOf(ListOf(given.saved, given.num_saved, "saved"), "a saved array");
    std::ranges::fill(slots, nullptr);
    const auto backward = [context, callback = given.backward](const BackwardCall& arguments) {
      return CallBack(callback, context.get(), arguments);
    };
    const FunctionCall function{std::string(TextOf(given.name, "name")), inputs, outputs, saved,
                                backward};
    std::vector<Ref<NDFArray>> handles = ToHandles(RecordFunction(function, GradEnabled()));
    for (size_t i = 0; i < slots.size(); ++i) slots[i] = handles[i].release();
  });
}
