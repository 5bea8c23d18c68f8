#include "autograd/gradient_sum.h"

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

}  // namespace

void GradientSum::Add(const ViewGeometry& view, Array grad) {
  const Node& node = *node_;
  // A 16-bit sum of two terms is rounded once, but one of many would stop growing.
  if (kHalfTypes.Has(dtype_) && ++num_terms_ == 3) {
    dtype_ = ComputeType(dtype_);
    if (!sum_.is_none()) sum_ = CopyOf(sum_, dtype_, node.device);
  }
  grad = FitTo(std::move(grad), view.shape, dtype_, node.device);
  if (view == node.base) return AddToWhole(std::move(grad));

  // What a broadcast view repeats gets the sum of its copies.
  ViewGeometry distinct = view;
  for (int axis = 0; axis < view.shape.size(); ++axis) {
    if (view.strides[axis] == 0 && view.shape[axis] > 1) distinct.shape[axis] = 1;
  }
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
  const Node& node = *node_;
  const int64_t item_size = ItemSize(node.dtype);
  const Extent extent = ExtentOf(node.base.shape, node.base.strides, node.dtype);
  const int64_t span = (extent.end - extent.begin) / item_size;
  if (sum_.is_none() || !IsScratch() || !HasStrides(sum_, node.base.strides)) {
    const Array buffer({span}, dtype_, node.device);
    if (sum_.is_none() && !will_be_filled) Fill(buffer, Scalar().As(buffer.dtype()));
    const Array laid_out =
        buffer.View(node.base.shape, node.base.strides, -extent.begin / item_size);
    if (!sum_.is_none()) Copy(laid_out, sum_);
    sum_ = laid_out;
  }
  return sum_.View(view.shape, view.strides, (view.data - node.base.data) / item_size);
}

Array GradientSum::Take() {
  Array sum = std::move(sum_);
  if (dtype_ != node_->grad_dtype()) sum = CopyOf(sum, node_->grad_dtype(), sum.device());
  return sum;
}

Array GradientSum::TakeDense() {
  const Dims strides = DenseStridesLike(sum_.shape(), node_->base.strides);
  const bool is_tight = sum_.bytes() == sum_.storage().bytes() && sum_.dtype() == node_->dtype;
  if (IsScratch() && is_tight && HasStrides(sum_, strides))
    return Take().View(node_->base.shape, strides);
  Array dense(sum_.shape(), strides, node_->dtype, sum_.device());
  Copy(dense, sum_);
  return dense;
}

Array GradientSum::TakePart(const ViewGeometry& view) {
  const Array part = PartOf(view);
  Array taken = CopyOf(part, node_->grad_dtype(), part.device());
  Fill(part, Scalar().As(part.dtype()));
  return taken;
}

}  // namespace ndforge
