#include "core/views.h"
#include "mxnet/operators/operators.h"

namespace ndforge::mxnet {
namespace {

struct OfFactors : Adapter {
  const Array* lhs = nullptr;
  const Array* rhs = nullptr;
  bool transpose_a = false;
  bool transpose_b = false;
  enum class Storage : uint8_t { kDense, kAny } forward_stype = Storage::kDense;

 protected:
  Array MatrixProduct() const {
    if (!transpose_a && !transpose_b) return nd::Matmul(*lhs, *rhs);
    return nd::Matmul(transpose_a ? Transposed(*lhs) : *lhs, transpose_b ? Transposed(*rhs) : *rhs);
  }
};

// A factor as a matrix whose columns run along its first or last axis. The others go into `rest`.
Array AsMatrix(const Array& x, bool sums_first, Dims& rest) {
  Dims others = x.shape();
  const int summed = NormalizeAxis(sums_first ? 0 : -1, x.ndim());
  others.erase(summed);
  for (const int64_t size : others) rest.push_back(size);
  const int64_t length = x.shape()[summed];
  if (sums_first) return Transposed(nd::Reshape(x, Dims{length, CountElements(others)}));
  return nd::Reshape(x, Dims{CountElements(others), length});
}

struct Dot : OfFactors {
  void Run(Output& out) const override {
    RequireDType(rhs->dtype(), {lhs->dtype()}, "rhs");
    if (lhs->ndim() == 2 && rhs->ndim() == 2) return Deliver(MatrixProduct(), out);
    Dims shape;
    const Array a = AsMatrix(*lhs, transpose_a, shape);
    const Array b = AsMatrix(*rhs, !transpose_b, shape);
    Deliver(nd::Reshape(nd::Matmul(a, Transposed(b)), shape), out);
  }
};

struct BatchDot : OfFactors {
  void Run(Output& out) const override {
    RequireDType(rhs->dtype(), {lhs->dtype()}, "rhs");
    const int batch_ndim = lhs->ndim() - 2;
    if (batch_ndim < 1 || rhs->ndim() != lhs->ndim() ||
        Dims(lhs->shape().data(), batch_ndim) != Dims(rhs->shape().data(), batch_ndim)) {
      Refuse("needs batches of matrices with the same leading axes, but has shapes {} and {}",
             lhs->shape(), rhs->shape());
    }
    Deliver(MatrixProduct(), out);
  }
};

template <class T>
void Factors(OpBuilder<T>& op) {
  op.Required("lhs", &T::lhs, "The left factor.")
      .Required("rhs", &T::rhs, "The right factor.")
      .Optional("transpose_a", &T::transpose_a, "Whether to transpose lhs.")
      .Optional("transpose_b", &T::transpose_b, "Whether to transpose rhs.")
      .Choice("forward_stype", &T::forward_stype, {"default", "None"},
              "Either gives a dense array.");
}

}  // namespace

void RegisterProducts(OpRegistry& ops) {
  ops.Add<Dot>("dot", "Sums products over the last axis of lhs and the first of rhs.")
      .With(Factors);
  ops.Add<BatchDot>("batch_dot", "The products of pairs of matrices.").With(Factors);
}

}  // namespace ndforge::mxnet
