#include <algorithm>
#include <vector>

#include "autograd/backward.h"
#include "autograd/gradients.h"
#include "c_api/guard.h"
#include "registry/handles.h"

using namespace ndforge;

namespace {

Head HeadOf(NDArrayHandle array, NDArrayHandle weights, std::string_view caller) {
  const Head head{.array = &ArrayOf(array, "array"),
                  .grad = weights != nullptr ? &ArrayOf(weights, "head_grad") : nullptr};
  if (head.grad == nullptr && head.array->size() != 1) {
    Refuse("{}: an array of shape {} needs a head gradient; or reduce it to one element", caller,
           head.array->shape());
  }
  return head;
}

PassOptions OptionsOf(int retain_graph, bool create_graph) {
  return {retain_graph != 0 ? AfterPass::kRetain : AfterPass::kFreeSaved, create_graph};
}

int RunBackward(NDArrayHandle array, NDArrayHandle head_grad, PassOptions options) {
  return Guard([&] {
    const Head head = HeadOf(array, head_grad, "backward");
    Backward({&head, 1}, options);
  });
}

}  // namespace

int NDFSetGradEnabled(int enabled, int* previous) {
  return SetFlag(GradEnabled(), enabled, previous);
}

int NDFGetGradEnabled(int* out) {
  return Catch([&] { Deref(out, "out") = static_cast<int>(GradEnabled()); });
}

int NDFArraySetRequiresGrad(NDArrayHandle array, int requires_grad) {
  return Guard([&] {
    const Array& x = ArrayOf(array, "array");
    if (RequiresGrad(x) == (requires_grad != 0)) return;
    if (requires_grad == 0 && !IsLeaf(x)) {
      Refuse("only a leaf can stop requiring a gradient; detach a computed array or a view");
    }
    if (requires_grad == 0) {
      auto leaf = std::make_unique<Array>(x);
      array->array = x.Detached();
      array->frozen_leaf = std::move(leaf);
      return;
    }
    RequireDifferentiable(x.dtype());
    array->array = IsLeaf(array->leaf()) ? array->leaf() : AsLeaf(x);
    array->frozen_leaf = nullptr;
  });
}

int NDFArrayGetRequiresGrad(NDArrayHandle array, int* requires_grad, int* is_leaf) {
  return Catch([&] {
    const Array& x = FromHandle(array, "array").array;
    if (requires_grad != nullptr)
      *requires_grad = static_cast<int>(!x.is_none() && RequiresGrad(x));
    if (is_leaf != nullptr) *is_leaf = static_cast<int>(!x.is_none() && IsLeaf(x));
  });
}

int MXNDArrayDetach(NDArrayHandle array, NDArrayHandle* out) {
  return Guard([&] {
    NDArrayHandle& result = ClearOutput(out);
    result = ToHandle(ArrayOf(array, "array").Detached());
  });
}

int NDFBackward(NDArrayHandle array, NDArrayHandle head_grad, int retain_graph) {
  return RunBackward(array, head_grad, OptionsOf(retain_graph, false));
}

int NDFRecordBackward(NDArrayHandle array, NDArrayHandle head_grad, int retain_graph) {
  return RunBackward(array, head_grad, OptionsOf(retain_graph, true));
}

int NDFGrad(int num_outputs, const NDArrayHandle* outputs, const NDArrayHandle* grad_outputs,
            int num_inputs, const NDArrayHandle* inputs, int create_graph, int retain_graph,
            NDArrayHandle* grads) {
  return Guard([&] {
    const std::span<NDArrayHandle> results = ListOf(grads, num_inputs, "grads");
    std::ranges::fill(results, nullptr);
    std::vector<Head> heads;
    for (NDArrayHandle output : ListOf(outputs, num_outputs, "outputs")) {
      heads.push_back(
          HeadOf(output, grad_outputs != nullptr ? grad_outputs[heads.size()] : nullptr, "grad"));
    }
    std::vector<const Array*> arrays;
    std::vector<Ref<NDFArray>> handles;  // They come first, so that nothing can fail afterwards.
    for (NDArrayHandle input : ListOf(inputs, num_inputs, "inputs")) {
      arrays.push_back(&ArrayOf(input, "an input"));
      handles.push_back(Ref<NDFArray>(new NDFArray));
    }
    std::vector<Array> gradients =
        GradientsOf(heads, arrays, OptionsOf(retain_graph, create_graph != 0), IfUnused::kRefuse);
    for (size_t i = 0; i < results.size(); ++i) {
      handles[i]->array = std::move(gradients[i]);
      results[i] = handles[i].release();
    }
  });
}

int MXNDArrayGetGrad(NDArrayHandle array, NDArrayHandle* out) {
  return Guard([&] {
    NDArrayHandle& result = ClearOutput(out);
    const Array& x = FromHandle(array, "array").leaf();
    Array grad = x.is_none() ? Array() : GradOf(x);
    if (!grad.is_none()) result = ToHandle(std::move(grad));
  });
}

int NDFArraySetGrad(NDArrayHandle array, NDArrayHandle grad) {
  return Guard([&] {
    ArrayOf(array, "array");
    const Array& leaf = array->leaf();
    grad == nullptr ? ClearGrad(leaf) : SetGrad(leaf, ArrayOf(grad, "grad"));
  });
}
