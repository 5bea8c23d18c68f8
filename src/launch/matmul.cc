#include "launch/matmul.h"

#include <algorithm>
#include <optional>

#include "backend/matmul.h"
#include "base/long_call.h"
#include "core/scalar.h"
#include "core/views.h"
#include "launch/copy.h"
#include "launch/loop_builder.h"
#include "launch/submit.h"

namespace ndforge {
namespace {

int64_t Rows(const Array& x) { return x.shape()[x.ndim() - 2]; }
int64_t Cols(const Array& x) { return x.shape()[x.ndim() - 1]; }

// Nothing if a backend cannot take the matrices as they lie, for a product in `dtype`.
std::optional<MatrixLayout> LayoutOf(const Array& x, DType dtype) {
  const bool is_cpu = x.device().is_cpu();
  // The CPU converts 16-bit floats as it goes, and cuBLAS reads a complex number whole.
  const auto alignment = static_cast<uintptr_t>(is_cpu ? 1 : ItemSize(dtype));
  if ((is_cpu ? ComputeType(x.dtype()) : x.dtype()) != dtype ||
      (reinterpret_cast<uintptr_t>(x.data()) & (alignment - 1)) != 0) {
    return std::nullopt;
  }
  for (const bool is_transposed : {false, true}) {
    const int inner = x.ndim() - (is_transposed ? 2 : 1);
    const int outer = x.ndim() - (is_transposed ? 1 : 2);
    const int64_t length = x.shape()[inner];
    const int64_t leading = x.shape()[outer] == 1 ? length : x.strides()[outer];
    if ((length == 1 || x.strides()[inner] == 1) && leading >= length) {
      return MatrixLayout{.is_transposed = is_transposed, .leading = leading};
    }
  }
  return std::nullopt;
}

// A copy that a backend can take. It leaves out the repeats of a broadcast batch.
Array Packed(const Array& x, DType dtype) {
  Dims shape = x.shape();
  for (int axis = 0; axis < x.ndim() - 2; ++axis) {
    if (x.strides()[axis] == 0) shape[axis] = 1;
  }
  return CopyOf(x.View(shape, x.strides()), dtype, x.device());
}

// All of x's matrices as one tall one, if its strides allow.
std::optional<Array> Stacked(const Array& x) {
  return ReshapeView(x, {x.size() / Cols(x), Cols(x)});
}

void Run(const Product& product, const Array& c, const Array& a, const Array& b,
         const Array* bias) {
  const Dims batch(c.shape().data(), c.ndim() - 2);
  MatmulTask task;
  task.product = product;
  if (bias != nullptr) task.bias = bias->data();
  LoopBuilder builder(task.batch, batch, CountElements(batch));
  for (const Array* x : {&c, &a, &b}) {
    Dims strides = Dims::Filled(batch.size(), 0);
    for (int axis = 0; axis < x->ndim() - 2; ++axis) {
      if (x->shape()[axis] == 1) continue;
      strides[axis + c.ndim() - x->ndim()] = x->strides()[axis] * ItemSize(x->dtype());
    }
    builder.Add(x->data(), x->dtype(), strides);
  }
  builder.Finish();
  // Many multiplications take the time of one element elsewhere.
  constexpr int64_t kMany = int64_t{1} << 20;
  AnnounceWork(std::min(c.size(), kMany) * std::min(product.k, kMany) / 8);
  Submit(&Backend::matmul, task, c);
}

}  // namespace

void MultiplyMatrices(const Array& c, const Array& a, const Array& b, DType dtype,
                      const Array* bias) {
  if (c.size() == 0) return;
  if (Cols(a) == 0) return Fill(c, Scalar(false).As(c.dtype()));
  if (bias != nullptr &&
      (bias->dtype() != dtype || !bias->is_contiguous() || c.MayOverlap(*bias))) {
    const Array copy = CopyOf(*bias, dtype, c.device());
    return MultiplyMatrices(c, a, b, dtype, &copy);
  }
  // cuBLAS widens 16-bit floats itself.
  const DType task_type = c.device().is_cpu() ? ComputeType(dtype) : dtype;
  const auto of_a = LayoutOf(a, task_type);
  if (!of_a) return MultiplyMatrices(c, Packed(a, task_type), b, dtype, bias);
  const auto of_b = LayoutOf(b, task_type);
  if (!of_b) return MultiplyMatrices(c, a, Packed(b, task_type), dtype, bias);
  const auto of_c = LayoutOf(c, task_type);
  if (!of_c || (of_c->is_transposed && bias != nullptr) || c.MayOverlap(a) || c.MayOverlap(b)) {
    const Array staged(c.shape(), task_type, c.device());
    MultiplyMatrices(staged, a, b, dtype, bias);
    return Copy(c, staged);
  }
  if (of_c->is_transposed)
    return MultiplyMatrices(Transposed(c), Transposed(b), Transposed(a), dtype);

  // One large product is faster than a batch that shares its right side.
  if (c.ndim() > 2 && b.ndim() == 2) {
    const auto tall_a = Stacked(a);
    const auto tall_c = Stacked(c);
    // Packed() may have left a with fewer matrices than c.
    if (tall_a && tall_c && Rows(*tall_a) == Rows(*tall_c)) {
      return MultiplyMatrices(*tall_c, *tall_a, b, dtype, bias);
    }
  }
  Run({.m = Rows(c), .n = Cols(c), .k = Cols(a), .a = *of_a, .b = *of_b, .c = *of_c}, c, a, b,
      bias);
}

}  // namespace ndforge
