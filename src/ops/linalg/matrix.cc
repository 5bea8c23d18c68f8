// Diagonals and triangles.
#include <algorithm>

#include "autograd/custom_function.h"
#include "core/views.h"
#include "launch/copy.h"
#include "launch/map.h"
#include "ops/native_ops.h"
#include "ops/ops.h"

namespace ndforge {
namespace {

// Zeros, with the values in part(zeros), which is a view.
template <class Part>
Array Embedded(const Array& values, const Dims& shape, const Part& part) {
  return WithGradient([&](Tape& tape) { tape.SetBackward(values, part); },
                      [&] {
                        Array result = nd::Zeros(shape, values.dtype(), values.device());
                        Copy(part(result), values);
                        return result;
                      });
}

struct DiagonalView : Call {
  const Array* x = nullptr;
  int64_t offset = 0;
  int64_t axis1 = 0;
  int64_t axis2 = 1;

  void Run(Output& out) const override { out.Set(ViewOf(*x)); }

 protected:
  Array ViewOf(const Array& matrix) const {
    if (matrix.ndim() < 2)
      Refuse("x must have 2 or more dimensions, but has shape {}", matrix.shape());
    return Diagonal(matrix, offset, NormalizeAxis(axis1, matrix.ndim()),
                    NormalizeAxis(axis2, matrix.ndim()));
  }
};

struct Trace : DiagonalView {
  void Run(Output& out) const override {
    out.Set(nd::Sum(ViewOf(*x), Dims{-1}, false, out.given()));
  }

  void Differentiate(Tape& tape) const override {
    tape.SetBackward(*x, [call = *this, shape = x->shape()](Grad g) {
      return Embedded(InsertAxis(g, g.ndim()), shape,
                      [call](Value all) { return call.ViewOf(all); });
    });
  }
};

struct AtDiagonal : Call {
  const Array* x = nullptr;
  int64_t k = 0;
};

struct DiagOp : AtDiagonal {
  void Run(Output& out) const override {
    if (x->ndim() == 2) {
      const Array diagonal = Diagonal(*x, k);
      return Copy(out.PrepareOrCast(diagonal.shape(), x->dtype(), x->device()), diagonal);
    }
    if (x->ndim() != 1) Refuse("x must have 1 or 2 dimensions, but has shape {}", x->shape());
    int64_t side = 0;
    if (k < 0 ? __builtin_sub_overflow(x->size(), k, &side)
              : __builtin_add_overflow(x->size(), k, &side)) {
      Refuse("k is {}, so the result's size overflows 64 bits", k);
    }
    const Array& result = out.PrepareOrCast({side, side}, x->dtype(), x->device());
    const Array values = result.MayOverlap(*x) ? CopyOf(*x) : *x;
    Fill(result, Scalar(false).As(result.dtype()));
    Copy(Diagonal(result, k), values);
  }

  void Differentiate(Tape& tape) const override {
    tape.SetBackward(*x, [offset = k, shape = x->shape()](Grad g) {
      const auto diagonal = [offset](Value all) { return Diagonal(all, offset); };
      return shape.size() == 1 ? diagonal(g) : Embedded(g, shape, diagonal);
    });
  }
};

template <bool kIsUpper>
struct Triangle : AtDiagonal {
  void Run(Output& out) const override {
    if (x->ndim() == 0) Refuse("x must have 1 or more dimensions, but has shape ()");
    const int64_t cols = x->shape()[x->ndim() - 1];
    const int64_t rows = x->ndim() == 1 ? cols : x->shape()[x->ndim() - 2];
    if (x->size() == 0) {
      out.PrepareOrCast(BroadcastShapes(x->shape(), {rows, cols}), x->dtype(), x->device());
      return;
    }
    // The mask has one value per diagonal, so each of its rows is the one before, shifted.
    // With x's dtype, it is read where it lies.
    const DType dtype = x->dtype();
    const Array diagonals({rows + cols - 1}, dtype, x->device());
    const int64_t first_upper = std::clamp(k, -rows, cols) + rows - (kIsUpper ? 1 : 0);
    Fill(diagonals, Scalar(!kIsUpper).As(dtype));
    Fill(SliceAxis(diagonals, 0, {std::max<int64_t>(first_upper, 0), std::nullopt}),
         Scalar(kIsUpper).As(dtype));
    const Array mask = diagonals.View({rows, cols}, {-1, 1}, rows - 1);
    const Array& result =
        out.PrepareOrCast(BroadcastShapes(x->shape(), mask.shape()), dtype, x->device());
    Map(scalar::WhereFn(), dtype, result, {mask, *x, Scalar(false)});
  }

  void Differentiate(Tape& tape) const override {
    tape.SetBackward(*x, [call = *this](Grad g) {
      Triangle of_grad = call;
      of_grad.x = &g;
      return Dispatch(of_grad);
    });
  }
};

template <class T>
void OffsetAndAxes(OpBuilder<T>& op) {
  op.Required("x", &T::x, "An array of 2 or more dimensions.")
      .Optional("offset", &T::offset, "0 is the main diagonal, and positive ones lie above it.")
      .Optional("axis1", &T::axis1, "The axis that counts rows.")
      .Optional("axis2", &T::axis2, "The axis that counts columns.");
}

template <class T>
void MatricesAndK(OpBuilder<T>& op) {
  op.Required("x", &T::x,
              "Matrices in the last two axes. A vector stands for every row of a square one.")
      .Optional("k", &T::k,
                "The last diagonal kept: 0 is the main one, and positive ones lie above it.");
}

}  // namespace

Array nd::Diag(const Array& x, int64_t k) {
  DiagOp call;
  call.x = &x;
  call.k = k;
  return Dispatch(call);
}

Array nd::Diagonal(const Array& x, int64_t offset, int64_t axis1, int64_t axis2) {
  DiagonalView call;
  call.x = &x;
  call.offset = offset;
  call.axis1 = axis1;
  call.axis2 = axis2;
  return Dispatch(call);
}

void RegisterMatrixOps(OpRegistry& ops) {
  ops.Add<DiagonalView>("linalg.diagonal", "A view of a diagonal, as the last axis.")
      .With(OffsetAndAxes)
      .Result(NDF_RESULT_NEW);

  ops.Add<Trace>("linalg.trace", "The sum along a diagonal, in the dtype that `sum` gives.")
      .With(OffsetAndAxes);

  ops.Add<DiagOp>("linalg.diag",
                  "A matrix with a vector on its diagonal, or a copy of a matrix's diagonal.")
      .Required("x", &DiagOp::x, "A vector or a matrix.")
      .Optional("k", &DiagOp::k,
                "The diagonal: 0 is the main one, and positive ones lie above it.");

  ops.Add<Triangle<false>>("linalg.tril", "The lower triangle: zeros above a diagonal.")
      .With(MatricesAndK);

  ops.Add<Triangle<true>>("linalg.triu", "The upper triangle: zeros below a diagonal.")
      .With(MatricesAndK);
}

}  // namespace ndforge
