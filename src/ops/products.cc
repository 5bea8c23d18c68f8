// Products of vectors and matrices.
#include "base/promotion.h"
#include "core/views.h"
#include "ops/math.h"
#include "ops/native_ops.h"
#include "runtime/copy.h"
#include "runtime/matmul.h"

namespace ndforge {
namespace {

struct OfTwo : Call {
  const Array* a = nullptr;
  const Array* b = nullptr;

 protected:
  DType Promoted() const { return PromoteTypes(a->dtype(), b->dtype()); }

  // Checks what every product that sums needs.
  void CheckInnerSizes() const {
    RequireSameDevice(*b, "b", *a, "a");
    if (a->ndim() == 0 || b->ndim() == 0) {
      Refuse("takes no 0-d arrays, but a has shape {} and b has shape {}", a->shape(), b->shape());
    }
    if (a->shape()[a->ndim() - 1] != b->shape()[std::max(b->ndim() - 2, 0)]) {
      Refuse("inner sizes must match, but a has shape {} and b has shape {}", a->shape(),
             b->shape());
    }
  }

  // Checks the operands too.
  Dims ProductShape() const {
    CheckInnerSizes();
    Dims shape;
    if (a->ndim() > 2 || b->ndim() > 2) {
      const auto batch_of = [](const Array& x) {
        return Dims(x.shape().data(), std::max(x.ndim() - 2, 0));
      };
      try {
        shape = BroadcastShapes(batch_of(*a), batch_of(*b));
      } catch (const Error&) {
        Refuse("leading axes must broadcast, but a has shape {} and b has shape {}", a->shape(),
               b->shape());
      }
    }
    if (a->ndim() > 1) shape.push_back(a->shape()[a->ndim() - 2]);
    if (b->ndim() > 1) shape.push_back(b->shape()[b->ndim() - 1]);
    return shape;
  }

  // A vector is a row on the left, and a column on the right.
  void MultiplyInto(const Array& result, DType dtype) const {
    if (a->ndim() > 1 && b->ndim() > 1) return MultiplyMatrices(result, *a, *b, dtype);
    Array c = b->ndim() == 1 ? InsertAxis(result, result.ndim()) : result;
    if (a->ndim() == 1) c = InsertAxis(c, c.ndim() - 1);
    MultiplyMatrices(c, a->ndim() == 1 ? InsertAxis(*a, 0) : *a,
                     b->ndim() == 1 ? InsertAxis(*b, 1) : *b, dtype);
  }
};

struct Matmul : OfTwo {
  void Run(Output& out) const override {
    const DType dtype = Promoted();
    MultiplyInto(out.PrepareOrCast(ProductShape(), dtype, a->device()), dtype);
  }
};

struct Dot : Matmul {
  void Run(Output& out) const override {
    if (a->ndim() == 0 || b->ndim() == 0) return Multiply(*a, *b, out);
    if (a->ndim() == 1 || b->ndim() <= 2) return Matmul::Run(out);
    CheckInnerSizes();
    // Each row of a meets each matrix of b.
    Dims shape(a->shape().data(), a->ndim() - 1);
    Array rows = *a;
    for (int axis = 0; axis < b->ndim(); ++axis) {
      if (axis == b->ndim() - 2) continue;
      shape.push_back(b->shape()[axis]);
      rows = InsertAxis(rows, rows.ndim() - 1);
    }
    const Array& result = out.PrepareOrCast(shape, Promoted(), a->device());
    MultiplyMatrices(InsertAxis(result, result.ndim() - 1), rows, *b, Promoted());
  }
};

struct Outer : OfTwo {
  void Run(Output& out) const override {
    Multiply(Reshaped(*a, {a->size(), 1}), Reshaped(*b, {b->size()}), out);
  }
};

struct Addmm : OfTwo {
  const Array* c = nullptr;
  Scalar beta{int64_t{1}};
  Scalar alpha{int64_t{1}};

  void Run(Output& out) const override {
    const Dims shape = ProductShape();
    RequireSameDevice(*c, "c", *a, "a");
    if (!BroadcastsTo(c->shape(), shape)) {
      Refuse("c has shape {}, which does not broadcast to the product's shape {}", c->shape(),
             shape);
    }
    DType dtype = PromoteTypes(Promoted(), c->dtype());
    for (const Scalar& factor : {beta, alpha}) {
      const bool is_plain = kIntegerTypes.Has(factor.DefaultDType()) && factor.Equals(1);
      if (!is_plain) dtype = PromoteWithScalar(dtype, factor.DefaultDType());
    }
    Array result = out.PrepareOrCast(shape, dtype, a->device());
    Output prepared(result);

    // The 16-bit floats are rounded once, at the end.
    const DType wide = ComputeType(dtype);
    const bool is_in_place = out.given() == nullptr && wide == dtype;
    const Array product = is_in_place ? result : Array(shape, wide, a->device());
    MultiplyInto(product, wide);
    if (beta.Equals(0)) return Add(Scalar(false), product, alpha, prepared);
    if (beta.Equals(1)) return Add(*c, product, alpha, prepared);
    const Array widened = Contiguous(*c, wide, c->device());
    Add(Computed([&](Output& scaled) { Multiply(widened, beta, scaled); }), product, alpha,
        prepared);
  }
};

template <class T>
void Factors(OpBuilder<T>& op) {
  op.Required("a", &T::a, "The left factor.").Required("b", &T::b, "The right factor.");
}

}  // namespace

void RegisterProductOps(OpRegistry& ops) {
  ops.Add<Matmul>("linalg.matmul",
                  "The matrix product over the last two axes. The others broadcast.\n\n"
                  "A vector is a row on the left and a column on the right. The 16-bit floats are "
                  "computed in float32, and integers wrap. The bits do not depend on the number of "
                  "threads, but floats may differ in rounding between machines and layouts.")
      .With(Factors);

  ops.Add<Dot>("linalg.dot",
               "The sum of products over the last axis of `a` and the second to last, or only, "
               "axis of `b`.\n\n"
               "For vectors and matrices it is `matmul`, and with a 0-d array it is `multiply`.")
      .With(Factors);

  ops.Add<Outer>("linalg.outer", "The matrix of every element of `a` times every element of `b`.")
      .With(Factors);

  ops.Add<Addmm>("linalg.addmm", "`beta * c + alpha * (a @ b)`.")
      .Required("c", &Addmm::c, "The values to add. They broadcast to the product's shape.")
      .With(Factors)
      .Optional("beta", &Addmm::beta, "The factor of `c`. If it is 0, `c` is not read.")
      .Optional("alpha", &Addmm::alpha, "The factor of the product.");
}

}  // namespace ndforge
