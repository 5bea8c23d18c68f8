#include "autograd/backward.h"
#include "autograd/gradients.h"
#include "c_api/guard.h"
#include "registry/handles.h"

using namespace ndforge;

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
  return Guard([&] {
    const Head head{.array = &ArrayOf(array, "array"),
                    .grad = head_grad != nullptr ? &ArrayOf(head_grad, "head_grad") : nullptr};
    if (head.grad == nullptr && head.array->size() != 1) {
      Refuse("backward: an array of shape {} needs a head gradient; or reduce it to one element",
             head.array->shape());
    }
    Backward({&head, 1}, retain_graph != 0 ? AfterPass::kRetain : AfterPass::kFreeSaved);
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
