// Products of vectors and matrices.
#include "base/promotion.h"
#include "core/views.h"
#include "launch/copy.h"
#include "launch/matmul.h"
#include "ops/math/elementwise.h"
#include "ops/native_ops.h"

namespace ndforge {
namespace {

// All the leading axes as rows.
Array AsRows(const Array& x) {
  const int last = x.ndim() - 1;
  return nd::Reshape(x, {CountElements(Dims(x.shape().data(), last)), x.shape()[last]});
}

// The product of two arrays of matrices. It is column-major if `transposes`, so that the gradient
// of a transposed weight needs no copy to become the weight's.
Array MatrixProduct(const Array& a, const Array& b, bool transposes) {
  return transposes ? Transposed(nd::Matmul(Transposed(b), Transposed(a))) : nd::Matmul(a, b);
}

bool IsColumnMajor(const Array& x) {
  return x.ndim() > 1 && x.strides()[x.ndim() - 2] < x.strides()[x.ndim() - 1];
}

Array Times(Grad g, double factor) {
  if (factor == 0) return ZeroGradient(g);
  return factor == 1 ? g : AtLeastFloat32(g) * factor;
}

// The gradients of beta * c + alpha * matmul(a, b). There may be no c.
void MatmulGradient(Tape& tape, const Array& a, const Array& b, const Array* c = nullptr,
                    double alpha = 1, double beta = 1) {
  const auto backward = [alpha, beta, is_row = a.ndim() == 1, is_column = b.ndim() == 1,
                         is_shared = b.ndim() <= 2, turns_a = IsColumnMajor(a),
                         turns_b = IsColumnMajor(b)](Grad grad, InputGrad dc, InputGrad da,
                                                     InputGrad db, Value left, Value right) {
    if (dc) dc.Set(Times(grad, beta));
    Array g = alpha == 1 ? grad : AtLeastFloat32(grad) * alpha;
    if (is_column) g = InsertAxis(g, g.ndim());
    if (is_row) g = InsertAxis(g, g.ndim() - 1);
    if (da) da.Set(MatrixProduct(g, is_column ? InsertAxis(right, 0) : Transposed(right), turns_a));
    if (!db) return;
    // A batch that shares b sums its gradient in one product.
    const Array of_b = MatrixProduct(Transposed(is_shared || is_row ? AsRows(left) : left),
                                     is_shared ? AsRows(g) : g, turns_b);
    db.Set(is_column ? SelectAt(of_b, 1, 0) : of_b);
  };
  tape.SetBackward(std::array{c, &a, &b}, backward, OnlyFor(b, a), OnlyFor(a, b));
}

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
  void MultiplyInto(const Array& result, DType dtype, const Array* bias = nullptr) const {
    if (a->ndim() > 1 && b->ndim() > 1) return MultiplyMatrices(result, *a, *b, dtype, bias);
    Array c = b->ndim() == 1 ? InsertAxis(result, result.ndim()) : result;
    if (a->ndim() == 1) c = InsertAxis(c, c.ndim() - 1);
    MultiplyMatrices(c, a->ndim() == 1 ? InsertAxis(*a, 0) : *a,
                     b->ndim() == 1 ? InsertAxis(*b, 1) : *b, dtype, bias);
  }
};

struct MatmulOp : OfTwo {
  void Run(Output& out) const override {
    const DType dtype = Promoted();
    MultiplyInto(out.PrepareOrCast(ProductShape(), dtype, a->device()), dtype);
  }

  void Differentiate(Tape& tape) const override { MatmulGradient(tape, *a, *b); }
};

struct Dot : MatmulOp {
  void Run(Output& out) const override {
    if (a->ndim() == 0 || b->ndim() == 0) return out.Set(nd::Multiply(*a, *b, out.given()));
    if (a->ndim() == 1 || b->ndim() <= 2) return MatmulOp::Run(out);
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

  void Differentiate(Tape& tape) const override {
    if (a->ndim() == 0 || b->ndim() == 0) return MultiplyGradient(tape, *a, *b);
    if (a->ndim() == 1 || b->ndim() <= 2) return MatmulOp::Differentiate(tape);
    // It is the product of a's rows with those of b transposed.
    const Dims turned = Transposed(*b).shape();
    const Dims flat = {CountElements(Dims(a->shape().data(), a->ndim() - 1)),
                       CountElements(Dims(turned.data(), turned.size() - 1))};
    const auto backward = [flat, turned, shape = a->shape()](Grad grad, InputGrad da, InputGrad db,
                                                             Value left, Value right) {
      const Array g = nd::Reshape(grad, flat);
      if (da) da.Set(nd::Reshape(nd::Matmul(g, AsRows(Transposed(right))), shape));
      if (db) db.Set(Transposed(nd::Reshape(nd::Matmul(Transposed(g), AsRows(left)), turned)));
    };
    tape.SetBackward(Inputs(*a, *b), backward, OnlyFor(*b, *a), OnlyFor(*a, *b));
  }
};

struct Outer : OfTwo {
  void Run(Output& out) const override {
    out.Set(nd::Multiply(Reshaped(*a, {a->size(), 1}), Reshaped(*b, {b->size()}), out.given()));
  }

  void Differentiate(Tape& tape) const override {
    const auto backward = [a_shape = a->shape(), b_shape = b->shape()](
                              Grad g, InputGrad da, InputGrad db, Value left, Value right) {
      const auto column = [](Value v) { return nd::Reshape(v, {v.size(), 1}); };
      if (da) da.Set(nd::Reshape(nd::Matmul(g, column(right)), a_shape));
      if (db) db.Set(nd::Reshape(nd::Matmul(Transposed(g), column(left)), b_shape));
    };
    tape.SetBackward(Inputs(*a, *b), backward, OnlyFor(*b, *a), OnlyFor(*a, *b));
  }
};

struct Addmm : MatmulOp {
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
    const Array& result = out.PrepareOrCast(shape, dtype, a->device());

    // The 16-bit floats are rounded once, at the end.
    const DType wide = ComputeType(dtype);
    if (kWideFloatTypes.Has(wide) && AddsBias()) return MultiplyInto(result, wide, c);
    const bool is_in_place = out.given() == nullptr && wide == dtype;
    const Array product = is_in_place ? result : Array(shape, wide, a->device());
    MultiplyInto(product, wide);
    if (beta.Equals(0) || beta.Equals(1)) {
      nd::Add(beta.Equals(0) ? ArrayOrScalar(Scalar(false)) : *c, product, &result, alpha);
    } else {
      nd::Add(Contiguous(*c, wide, c->device()) * beta, product, &result, alpha);
    }
  }

  void Differentiate(Tape& tape) const override {
    MatmulGradient(tape, *a, *b, c, alpha.ToDouble(), beta.ToDouble());
  }

 private:
  // Whether the product's kernel can add c, as one value for each column.
  bool AddsBias() const {
    return beta.Equals(1) && alpha.Equals(1) && a->size() > 0 && b->ndim() > 1 && c->ndim() == 1 &&
           c->size() == b->shape()[b->ndim() - 1];
  }
};

struct LinearOp : Call {
  const Array* x = nullptr;
  const Array* weight = nullptr;
  const Array* bias = nullptr;

  void Run(Output& out) const override {
    if (weight->ndim() != 2 || x->ndim() == 0 || x->shape()[x->ndim() - 1] != weight->shape()[1]) {
      Refuse("x must have shape (..., in) and weight (out, in), but they have {} and {}",
             x->shape(), weight->shape());
    }
    RequireSameDevice(*weight, "weight", *x, "x");
    if (bias != nullptr) {
      RequireSameDevice(*bias, "bias", *x, "x");
      if (bias->shape() != Dims{weight->shape()[0]}) {
        Refuse("bias must have shape ({},) to suit weight, but has shape {}", weight->shape()[0],
               bias->shape());
      }
    }
    const Array columns = Transposed(*weight);
    Addmm call;
    call.a = x;
    call.b = &columns;
    call.c = bias;
    bias != nullptr ? call.Run(out) : call.MatmulOp::Run(out);
  }

  void Differentiate(Tape& tape) const override {
    if (weight->ndim() == 2) MatmulGradient(tape, *x, Transposed(*weight), bias);
  }
};

template <class T>
void Factors(OpBuilder<T>& op) {
  op.Required("a", &T::a, "The left factor.").Required("b", &T::b, "The right factor.");
}

}  // namespace

Array nd::Matmul(const Array& a, const Array& b) {
  MatmulOp call;
  call.a = &a;
  call.b = &b;
  return Dispatch(call);
}

Array nd::Linear(const Array& x, const Array& weight, const Array* bias) {
  LinearOp call;
  call.x = &x;
  call.weight = &weight;
  call.bias = bias;
  return Dispatch(call);
}

void RegisterProductOps(OpRegistry& ops) {
  ops.Add<MatmulOp>(
         "linalg.matmul",
         "The matrix product over the last two axes. The others broadcast.\n\n"
         "A vector is a row on the left and a column on the right. The 16-bit floats are "
         "computed in float32, and integers wrap. Real floats are summed in one fixed order, so an "
         "element has the same bits on any machine, in any layout and in any batch. The exceptions "
         "are 16-bit floats on a GPU, and `NDFORGE_CUDA_PRODUCTS=cublas`.")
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

  ops.Add<LinearOp>("nn.linear", "`x @ weight.T + bias`.")
      .Required("x", &LinearOp::x, "The values, with the inputs along the last axis.")
      .Required("weight", &LinearOp::weight, "A matrix of shape (outputs, inputs).")
      .Optional("bias", &LinearOp::bias, "One value for each output.");
}

}  // namespace ndforge
