#include <algorithm>

#include "autograd/backward.h"
#include "c_api/guard.h"
#include "c_api/text_calls.h"
#include "c_api_mxnet.h"
#include "mxnet/modes.h"
#include "ops/algebra.h"

using namespace ndforge;

namespace {

enum Request : uint8_t { kNothing = 0, kOverwrite = 1, kAdd = 3 };

Array Marked(const Array& variable, mx_uint request, const Array& grad) {
  if (request == kNothing) return variable.Detached();
  if (request != kOverwrite && request != kAdd)
    Refuse("a request must be 0, 1 or 3, but is {}", request);
  Array leaf = AsLeaf(variable);
  SetGrad(leaf, grad);
  NodeOf(leaf)->accumulates = request == kAdd;
  return leaf;
}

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
                                        std::span<const Head> heads, GradOptions options) {
  std::vector<const Array*> leaves;
  for (NDArrayHandle variable : variables) {
    leaves.push_back(&ArrayOf(variable, "a variable"));
    if (!IsLeaf(*leaves.back())) Refuse("each variable must have been marked as one");
  }
  std::vector<Ref<NDFArray>> grads;
  grads.reserve(leaves.size());
  for (const Array& grad : GradientsOf(heads, leaves, options)) {
    const Array& x = *leaves[grads.size()];
    const GraphMode mode(options.create_graph);
    grads.emplace_back(ToHandle(grad.is_none() ? Zeros(x.shape(), x.dtype(), x.device())
                                               : Recorded([&](Tape& tape) { tape.PassTo(grad); },
                                                          [&] { return Contiguous(grad); })));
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
      leaves[i] = Marked(ArrayOf(variable_list[i], "a variable"), request_list[i],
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
    const AfterPass after = retain_graph != 0 ? AfterPass::kRetain : AfterPass::kForget;
    const std::vector<Head> starts = HeadsOf(num_heads, heads, head_grads);
    if (num_variables == 0) return Backward(starts, after);
    Deref(storage_types, "storage_types") = DenseTypes(num_variables);
    NDArrayHandle*& result = Deref(grads, "grads");
    const GradOptions options{
        .after = after, .create_graph = create_graph != 0, .allow_unused = true};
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
    const Array& x = ArrayOf(array, "array");
    if (!IsLeaf(x)) Refuse("the array has not been marked as a variable");
    NodeOf(x)->is_fresh = is_fresh != 0;
  });
}

int MXNDArrayGetGradState(NDArrayHandle array, int* out) {
  return Guard([&] {
    const Array& x = ArrayOf(array, "array");
    Deref(out, "out") = static_cast<int>(IsLeaf(x) && NodeOf(x)->is_fresh);
  });
}
