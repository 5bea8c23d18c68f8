// The rows of a and c are taken as real ones, of twice the length. Each element x + iy of b then
// becomes the square ((x, y), (-y, x)).
#include "cpu/complex_gemm.h"

#include "backend/matmul.h"
#include "cpu/gemm.h"

namespace ndforge::cpu {
namespace {

// The context is the complex matrix's layout. An element takes kHeight rows.
template <class T, int kHeight>
void GatherParts(const Factor<T>& factor, Window window, T* to, MatrixLayout to_layout) {
  const MatrixLayout layout = *static_cast<const MatrixLayout*>(factor.context);
  const int64_t step = 2 * layout.col_stride();
  for (int64_t i = 0; i < window.rows; ++i) {
    const int64_t row = window.row + i;
    const int64_t swaps = row % kHeight;
    const T* from = reinterpret_cast<const T*>(factor.data) + 2 * layout.OffsetOf(row / kHeight, 0);
    for (int64_t j = 0; j < window.cols; ++j) {
      const int64_t col = window.col + j;
      const T part = from[(col >> 1) * step + ((col & 1) ^ swaps)];
      to[to_layout.OffsetOf(i, j)] = swaps > (col & 1) ? -part : part;
    }
  }
}

}  // namespace

template <class T>
Status MultiplyComplex(const MatmulTask& task) noexcept {
  const Product& p = task.product;
  const auto real = [&](int k, int64_t leading = 0) {
    return Matrix{task.batch.operands[k].data, kDTypeOf<T>, {false, 2 * leading}};
  };
  const Gemm<T> gemm{.m = p.m,
                     .n = 2 * p.n,
                     .k = 2 * p.k,
                     .a = p.a.is_transposed
                              ? Factor<T>{real(MatmulTask::kA), GatherParts<T, 1>, &p.a}
                              : Factor<T>{real(MatmulTask::kA, p.a.leading)},
                     .b = {real(MatmulTask::kB), GatherParts<T, 2>, &p.b},
                     .c = real(MatmulTask::kC, p.c.leading)};
  return Multiply(gemm, &task.batch);
}

template Status MultiplyComplex<float>(const MatmulTask&) noexcept;
template Status MultiplyComplex<double>(const MatmulTask&) noexcept;

}  // namespace ndforge::cpu
