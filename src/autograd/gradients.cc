#include "autograd/gradients.h"

#include "autograd/graph.h"
#include "base/error.h"
#include "launch/output.h"

namespace ndforge {
namespace {

std::shared_ptr<Node> LeafNodeOf(const Array& x) {
  std::shared_ptr<Node> node = NodeOf(x);
  const bool is_leaf =
      node != nullptr && node->kind == Node::Kind::kLeaf && node->base == ViewGeometry(x);
  return is_leaf ? node : nullptr;
}

}  // namespace

bool& GradEnabled() {
  thread_local bool is_enabled = true;
  return is_enabled;
}

bool IsLeaf(const Array& x) { return LeafNodeOf(x) != nullptr; }

bool ViewsLeaf(const Array& x) {
  const std::shared_ptr<Node> node = NodeOf(x);
  return node != nullptr && node->kind == Node::Kind::kLeaf;
}

void RequireDifferentiable(DType dtype) {
  RequireDType(dtype, kFloatTypes, "an array that requires a gradient");
}

Array AsLeaf(const Array& x) {
  RequireDType(x.dtype(), kRealNumberTypes, "an array that requires a gradient");
  if (x.MayOverlapItself()) {
    Refuse("an array whose elements overlap, as in a broadcast view, cannot be a leaf; copy it");
  }
  Array leaf = x.Detached();
  SetNode(leaf,
          std::make_shared<Node>(Node::Kind::kLeaf, "", ViewGeometry(leaf), x.dtype(), x.device()));
  return leaf;
}

std::shared_ptr<const Array> PeekGrad(const Array& leaf) {
  const std::shared_ptr<Node> node = LeafNodeOf(leaf);
  return node != nullptr ? GetGuarded(node->grad) : nullptr;
}

Array GradOf(const Array& leaf) {
  // Whatever the caller records into it must not become the leaf's own history.
  const std::shared_ptr<const Array> grad = PeekGrad(leaf);
  if (grad == nullptr) return {};
  const std::shared_ptr<Node> node = NodeOf(*grad);
  return node == nullptr ? grad->Detached()
                         : WithHistory(*grad, node->op_name, {node, ViewGeometry(*grad)});
}

void SetGrad(const Array& leaf, const Array& grad) {
  const std::shared_ptr<Node> node = LeafNodeOf(leaf);
  if (node == nullptr) Refuse("only a leaf has a gradient; set requires_grad first");
  RequireSameShape(grad, "the gradient", leaf, "the leaf");
  RequireSameDevice(grad, "the gradient", leaf, "the leaf");
  RequireDType(grad.dtype(), {leaf.dtype()}, "the gradient");
  RequireWritable(grad, "the gradient");
  SetGuarded(node->grad, std::make_shared<const Array>(grad.Detached()));
}

void ClearGrad(const Array& leaf) {
  if (const std::shared_ptr<Node> node = LeafNodeOf(leaf)) SetGuarded(node->grad, {});
}

}  // namespace ndforge
