#include "autograd/gradient_sum.h"

#include "autograd/custom_function.h"
#include "core/views.h"
#include "launch/copy.h"
#include "launch/map.h"
#include "launch/reduce.h"

namespace ndforge {
namespace {

// Undoes broadcasting, or does it.
Array FitTo(Array grad, const Dims& shape, DType dtype, Device device) {
  AxisSet stretched;
  const int extra = grad.ndim() - shape.size();
  for (int axis = 0; axis < grad.ndim(); ++axis) {
    stretched[axis] = grad.shape()[axis] != 1 && (axis < extra || shape[axis - extra] == 1);
  }
  if (stretched.any()) {
    grad = Reduce(Reduction::Of<scalar::SumReduction>(ComputeType(grad.dtype())), grad, stretched);
  }
  while (grad.ndim() > shape.size()) grad = SelectAt(grad, 0, 0);
  if (grad.dtype() != dtype || grad.device() != device) grad = CopyOf(grad, dtype, device);
  if (grad.shape() != shape) grad = BroadcastTo(grad, shape);
  return grad;
}

// How a node's elements lie in their buffer. In an array with the same strides, each view of that
// buffer has its counterpart.
class Layout {
 public:
  explicit Layout(const Node& node) : base_(node.base), dtype_(node.dtype) {}

  Array Allocate(DType dtype, Device device, bool zeroes = false) const {
    const Extent extent = ExtentOf(base_.shape, base_.strides, dtype_);
    const Array buffer({(extent.end - extent.begin) / ItemSize(dtype_)}, dtype, device);
    if (zeroes) Fill(buffer, Scalar().As(dtype));
    return buffer.View(base_.shape, base_.strides, -extent.begin / ItemSize(dtype_));
  }

  // `whole` has the base's shape, here and below.
  Array Copied(const Array& whole) const {
    Array copy = Allocate(whole.dtype(), whole.device());
    Copy(copy, whole);
    return copy;
  }

  // A view of `whole` itself if that has the base's strides.
  Array Select(const Array& whole, const ViewGeometry& view) const {
    if (view == base_) return whole;
    const Array laid_out = HasStrides(whole, base_.strides)
                               ? whole
                               : WithGradientOf(whole, [&] { return Copied(whole); });
    return laid_out.View(view.shape, view.strides, (view.data - base_.data) / ItemSize(dtype_));
  }

 private:
  ViewGeometry base_;
  DType dtype_;
};

}  // namespace

void GradientSum::RecordTerm(const ViewGeometry& view, const Array& grad) {
  if (terms_ == nullptr) terms_ = Record::Create();
  term_views_.push_back(view);
  terms_->inputs.push_back({{NodeOf(grad), ViewGeometry(grad)}});
}

void GradientSum::Add(const ViewGeometry& view, Array grad) {
  const Node& node = *node_;
  if (IsRecording() && RequiresGrad(grad)) RecordTerm(view, grad);
  // A 16-bit sum of two terms is rounded once, but one of many would stop growing.
  if (kHalfTypes.Has(dtype_) && ++num_terms_ == 3) {
    dtype_ = ComputeType(dtype_);
    if (!sum_.is_none()) sum_ = CopyOf(sum_, dtype_, node.device);
  }
  grad = FitTo(std::move(grad), view.shape, dtype_, node.device);
  if (view == node.base) return AddToWhole(std::move(grad));

  // What a broadcast view repeats gets the sum of its copies.
  ViewGeometry distinct = view;
  distinct.shape = WithoutRepeats(view.shape, view.strides);
  grad = FitTo(std::move(grad), distinct.shape, dtype_, node.device);

  // A transpose or a reshape of the whole often needs no work at all.
  const Extent extent = ExtentOf(node.base.shape, node.base.strides, node.dtype);
  const bool is_all = grad.size() == node.base.size &&
                      grad.size() * ItemSize(node.dtype) == extent.end - extent.begin;
  if (is_all && HasStrides(grad, view.strides)) {
    grad = grad.View(node.base.shape, node.base.strides,
                     (node.base.data - view.data) / ItemSize(node.dtype));
    return AddToWhole(std::move(grad));
  }
  if (is_all && sum_.is_none()) return Copy(PartOf(distinct, true), grad);
  const Array part = PartOf(distinct);
  Map(scalar::AddFn(), part.dtype(), part, {part, grad});
}

void GradientSum::AddToWhole(Array grad) {
  std::swap(sum_, grad);
  if (grad.is_none()) return;
  if (!IsScratch()) std::swap(sum_, grad);
  const Array total = IsScratch() ? sum_ : Array(sum_.shape(), sum_.dtype(), sum_.device());
  Map(scalar::AddFn(), total.dtype(), total, {sum_, grad});
  sum_ = total;
}

Array GradientSum::PartOf(const ViewGeometry& view, bool will_be_filled) {
  const Layout layout(*node_);
  if (sum_.is_none()) {
    sum_ = layout.Allocate(dtype_, node_->device, !will_be_filled);
  } else if (!IsScratch() || !HasStrides(sum_, node_->base.strides)) {
    sum_ = layout.Copied(sum_);
  }
  return layout.Select(sum_, view);
}

Array GradientSum::Take() {
  Array sum = std::move(sum_);
  if (dtype_ != node_->grad_dtype()) sum = CopyOf(sum, node_->grad_dtype(), sum.device());
  if (terms_ == nullptr) return sum;
  terms_->backward = [layout = Layout(*node_), views = std::exchange(term_views_, {})](Vjp& vjp) {
    for (size_t i = 0; i < views.size(); ++i) {
      if (const InputGrad term = vjp.input(i)) term.Set(layout.Select(vjp.grad(), views[i]));
    }
  };
  return WithHistory(sum, Node::Kind::kComputed, kGradientName, std::move(terms_));
}

Array GradientSum::TakeDense() {
  if (terms_ != nullptr) return CopyPart(node_->base);
  const Dims strides = DenseStridesLike(sum_.shape(), node_->base.strides);
  const bool is_tight = sum_.bytes() == sum_.storage().bytes() && sum_.dtype() == node_->dtype;
  if (IsScratch() && is_tight && HasStrides(sum_, strides))
    return Take().View(node_->base.shape, strides);
  Array dense(sum_.shape(), strides, node_->dtype, sum_.device());
  Copy(dense, sum_);
  return dense;
}

Array GradientSum::TakePart(const ViewGeometry& view) {
  if (terms_ != nullptr) {
    const Layout layout(*node_);
    const auto clear = [layout, view](const Array& whole) {
      Array rest = layout.Copied(whole);
      Fill(layout.Select(rest, view), Scalar().As(rest.dtype()));
      return rest;
    };
    const Array sum = Take();
    Add(node_->base, LinearMap(clear, clear, sum));
    return layout.Select(sum, view);
  }
  const Array part = PartOf(view);
  Array taken = CopyOf(part, node_->grad_dtype(), part.device());
  Fill(part, Scalar().As(part.dtype()));
  return taken;
}

Array GradientSum::CopyPart(const ViewGeometry& view) {
  const Array sum = Take();
  Add(node_->base, sum);
  const Array part = Layout(*node_).Select(sum, view);
  return WithGradientOf(part, [&] {
    Array copy(view.shape, DenseStridesLike(view.shape, view.strides), node_->dtype, node_->device);
    Copy(copy, part);
    return copy;
  });
}

}  // namespace ndforge
