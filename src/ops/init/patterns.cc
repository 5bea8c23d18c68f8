// Initializers that write a fixed pattern. None of them builds the whole weight.
#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "core/views.h"
#include "launch/copy.h"
#include "ops/init/fillers.h"

namespace ndforge {
namespace {

// Repeats row-major values that span the weight's last axes.
Filler Repeated(const double* values, const Dims& shape, DType dtype) {
  const Array pattern = CopyOf(BorrowHost(values, shape, DType::kFloat64), dtype, Device());
  return [pattern](const Array& weight, const Shard& shard, Generator*) {
    CopyPart(weight, shard, pattern);
  };
}

// What a shard holds of the whole weight's rows from `begin` up to `end`.
Array RowsIn(const Array& weight, const Shard& shard, int64_t begin, int64_t end) {
  const auto local = [&](int64_t row) { return std::max<int64_t>(row - shard.offset[0], 0); };
  return SliceAxis(weight, 0, {.start = local(begin), .stop = local(end)});
}

// Zeros, but for `value` on the diagonal of each group of rows, at the centre of any further axes.
Filler Diagonals(const Element& value, int64_t group_rows) {
  return [=](const Array& weight, const Shard& shard, Generator*) {
    if (weight.size() == 0) return;
    Fill(weight, Scalar().As(weight.dtype()));
    Array matrix = weight;
    for (int axis = weight.ndim() - 1; axis >= 2; --axis) {
      const int64_t centre = shard.full_shape[axis] / 2 - shard.offset[axis];
      if (centre < 0 || centre >= weight.shape()[axis]) return;
      matrix = SelectAt(matrix, axis, centre);
    }
    const int64_t top = shard.offset[0];
    for (int64_t row = top - top % group_rows; row < top + weight.shape()[0]; row += group_rows) {
      const int64_t rows_above = std::max<int64_t>(top - row, 0);
      const Array group = RowsIn(matrix, shard, row, row + group_rows);
      Fill(Diagonal(group, rows_above - shard.offset[1]), value);
    }
  };
}

Element FloatElement(double value, DType dtype) {
  RequireDType(dtype, kFloatTypes, "the weight");
  return Scalar(value).As(dtype);
}

struct Identity : Initializer {
  double gain = 1;

  Filler Resolve(const Dims& shape, DType dtype) const override {
    if (shape.size() != 2) Refuse("the weight must be a matrix, but has shape {}", shape);
    return Diagonals(FloatElement(gain, dtype), shape[0]);
  }
};

struct Dirac : Initializer {
  int64_t groups = 1;

  Filler Resolve(const Dims& shape, DType dtype) const override {
    RequireNdim(shape, 3);
    if (groups < 1 || shape[0] % groups != 0) {
      Refuse("groups must be positive and divide the first size of shape {}, but is {}", shape,
             groups);
    }
    return Diagonals(Scalar(int64_t{1}).As(dtype), shape[0] / groups);
  }
};

struct LstmBias : Initializer {
  double forget_bias = 1;

  Filler Resolve(const Dims& shape, DType dtype) const override {
    if (shape.size() != 1 || shape[0] % 4 != 0) {
      Refuse("an LSTM's bias is a vector of four equal parts, but this has shape {}", shape);
    }
    const Element value = FloatElement(forget_bias, dtype);
    return [value, gate = shape[0] / 4](const Array& weight, const Shard& place, Generator*) {
      Fill(weight, Scalar().As(weight.dtype()));
      Fill(RowsIn(weight, place, gate, 2 * gate), value);
    };
  }
};

}  // namespace

Filler init::Bilinear::Resolve(const Dims& shape, DType dtype) const {
  RequireNdim(shape, 3);
  RequireDType(dtype, kFloatTypes, "the weight");
  if (CountElements(shape) == 0) return Everywhere(Scalar().As(dtype));
  const Dims window(shape.data() + 2, shape.size() - 2);
  std::vector<double> kernel = {1};
  for (const int64_t width : window) {
    const double centre = static_cast<double>(width - 1) / 2;
    const double reach = std::ceil(static_cast<double>(width) / 2);
    std::vector<double> product;
    for (const double outer : kernel) {
      for (int64_t x = 0; x < width; ++x) {
        product.push_back(outer * (1 - std::abs(static_cast<double>(x) - centre) / reach));
      }
    }
    kernel = std::move(product);
  }
  return Repeated(kernel.data(), window, dtype);
}

Filler init::LocBias::Resolve(const Dims& shape, DType dtype) const {
  constexpr std::array<double, 6> kIdentity = {1, 0, 0, 0, 1, 0};
  if (CountElements(shape) != std::ssize(kIdentity)) {
    Refuse("the bias of a 2-d affine transform has 6 elements, but this has shape {}", shape);
  }
  return Repeated(kIdentity.data(), shape, dtype);
}

void RegisterPatternInitializers(OpRegistry& ops) {
  ops.Add<Identity>("init.identity", "Fills a matrix with `gain` on its diagonal and 0 elsewhere.")
      .Optional("gain", &Identity::gain, "The value on the diagonal.", kFinite)
      .With(AsInitializer);

  ops.Add<Dirac>("init.dirac",
                 "Fills a convolution's weight so that it passes its inputs through.\n\n"
                 "For shape `(out, in, ...)`, each group's output `i` gets a 1 at input `i`, at "
                 "index `w // 2` of each further axis of width `w`. The rest is 0.")
      .Optional("groups", &Dirac::groups, "The convolution's groups, which must divide `out`.")
      .With(AsInitializer);

  ops.Add<LstmBias>("init.lstm_bias",
                    "Fills an LSTM's bias with zeros, but for its second quarter: the forget gate.")
      .Optional("forget_bias", &LstmBias::forget_bias, "The forget gate's bias.", kFinite)
      .With(AsInitializer);

  ops.Add<init::Bilinear>(
         "init.bilinear",
         "Fills a transposed convolution's weight so that it upsamples linearly.\n\n"
         "Along each axis after the first two, of width `w`, the kernel is "
         "`1 - abs(x - (w - 1) / 2) / ceil(w / 2)`. That is MXNet's kernel at widths 4, 5, "
         "8, 16 and so on. At 2, 3, 6 and 7 it is symmetric, where MXNet's is not.")
      .With(AsInitializer);

  ops.Add<init::LocBias>(
         "init.loc_bias",
         "Fills a spatial transformer's last bias with the identity, `[1, 0, 0, 0, 1, 0]`.")
      .With(AsInitializer);
}

}  // namespace ndforge
