#include <algorithm>

#include "autograd/backward.h"
#include "c_api/guard.h"
#include "c_api/text_calls.h"
#include "c_api_mxnet.h"
#include "mxnet/modes.h"
#include "mxnet/variable.h"
#include "ops/ops.h"

using namespace ndforge;

namespace {

// Constants add nothing. If there are only constants, the engine's error says so.
std::vector<Head> HeadsOf(mx_uint count, NDArrayHandle* arrays, NDArrayHandle* grads) {
  std::vector<Head> heads;
  for (NDArrayHandle array : ListOf(arrays, count, "heads")) {
    NDArrayHandle grad = grads != nullptr ? grads[heads.size()] : nullptr;
    heads.push_back(
        {&ArrayOf(array, "a head"), grad != nullptr ? &ArrayOf(grad, "a head gradient") : nullptr});
  }
  const auto is_constant = [](const Head& head) { return !RequiresGrad(*head.array); };
  if (!std::ranges::all_of(heads, is_constant)) std::erase_if(heads, is_constant);
  return heads;
}

std::vector<Ref<NDFArray>> GradientsFor(std::span<NDArrayHandle> variables,
                                        std::span<const Head> heads, PassOptions options) {
  std::vector<const Array*> leaves;
  for (NDArrayHandle variable : variables) {
    leaves.push_back(&ArrayOf(variable, "a variable"));
    if (!IsLeaf(*leaves.back())) Refuse("each variable must have been marked as one");
  }
  std::vector<Ref<NDFArray>> grads;
  grads.reserve(leaves.size());
  for (const Array& grad : GradientsOf(heads, leaves, options, IfUnused::kGiveNone)) {
    const Array& x = *leaves[grads.size()];
    const GradModeScope mode(options.create_graph ? GradMode::kRecord : GradMode::kBypass);
    grads.emplace_back(ToHandle(grad.is_none() ? nd::Zeros(x.shape(), x.dtype(), x.device())
                                               : nd::Contiguous(grad)));
  }
  return grads;
}

}  // namespace

int MXAutogradSetIsRecording(int is_on, int* previous) {
  return SetFlag(mxnet::modes.is_recording, is_on, previous);
}

int MXAutogradSetIsTraining(int is_on, int* previous) {
  return SetFlag(mxnet::modes.is_training, is_on, previous);
}

int MXAutogradIsRecording(bool* out) {
  return Catch([&] { Deref(out, "out") = mxnet::modes.is_recording; });
}

int MXAutogradIsTraining(bool* out) {
  return Catch([&] { Deref(out, "out") = mxnet::modes.is_training; });
}

int MXAutogradMarkVariables(mx_uint count, NDArrayHandle* variables, mx_uint* requests,
                            NDArrayHandle* grads) {
  return Guard([&] {
    const auto variable_list = ListOf(variables, count, "variables");
    const auto request_list = ListOf(requests, count, "requests");
    const auto grad_list = ListOf(grads, count, "grads");
    std::vector<Array> leaves(count);
    for (size_t i = 0; i < leaves.size(); ++i) {
      leaves[i] = mxnet::Variable::Mark(ArrayOf(variable_list[i], "a variable"), request_list[i],
                                        ArrayOf(grad_list[i], "a gradient"));
    }
    for (size_t i = 0; i < leaves.size(); ++i) variables[i]->array = std::move(leaves[i]);
  });
}

int MXAutogradBackwardEx(mx_uint num_heads, NDArrayHandle* heads, NDArrayHandle* head_grads,
                         mx_uint num_variables, NDArrayHandle* variables, int retain_graph,
                         int create_graph, int /*is_training*/, NDArrayHandle** grads,
                         int** storage_types) {
  return Guard([&] {
    thread_local Scratch<std::vector<NDArrayHandle>> scratch;
    if (create_graph != 0 && num_variables == 0) {
      Fail(NDF_UNSUPPORTED, "create_graph needs variables, whose gradients are then returned");
    }
    const PassOptions options{retain_graph != 0 ? AfterPass::kRetain : AfterPass::kDetach,
                              create_graph != 0};
    const std::vector<Head> starts = HeadsOf(num_heads, heads, head_grads);
    if (num_variables == 0) return Backward(starts, options);
    Deref(storage_types, "storage_types") = DenseTypes(num_variables);
    NDArrayHandle*& result = Deref(grads, "grads");
    const auto leaves = ListOf(variables, num_variables, "variables");
    result = ReleaseInto(*scratch, GradientsFor(leaves, starts, options)).data();
  });
}

int MXAutogradBackward(mx_uint num_heads, NDArrayHandle* heads, NDArrayHandle* head_grads,
                       int retain_graph) {
  return MXAutogradBackwardEx(num_heads, heads, head_grads, 0, nullptr, retain_graph, 0, 1, nullptr,
                              nullptr);
}

int MXNDArraySetGradState(NDArrayHandle array, int is_fresh) {
  return Guard([&] {
    auto* variable = mxnet::Variable::Of(ArrayOf(array, "array"));
    if (variable == nullptr) Refuse("the array has not been marked as a variable");
    variable->is_fresh = is_fresh != 0;
  });
}

int MXNDArrayGetGradState(NDArrayHandle array, int* out) {
  return Guard([&] {
    const auto* variable = mxnet::Variable::Of(ArrayOf(array, "array"));
    Deref(out, "out") = static_cast<int>(variable != nullptr && variable->is_fresh);
  });
}
