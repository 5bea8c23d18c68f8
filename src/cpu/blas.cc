#include "cpu/blas.h"

#include <cblas.h>

#include <algorithm>
#include <new>
#include <utility>
#include <vector>

#include "base/arithmetic.h"
#include "cpu/blas_workspace.h"
#include "cpu/thread_pool.h"

// The linker sends OpenBLAS's calls here, so that it neither plans for threads nor sets them up,
// and keeps its kernels at exit for the threads that are still in them.
// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses the names.
extern "C" int __wrap_openblas_num_threads_env() { return 1; }
extern "C" int __wrap_omp_get_max_threads() { return 1; }
extern "C" int __wrap_blas_thread_init() { return 0; }
extern "C" void __wrap_gotoblas_dynamic_quit() {}
// NOLINTEND(bugprone-reserved-identifier)

// LAPACK. Its better known dgeqrf and dorgqr would bring in Fortran's runtime library.
extern "C" {
void dgeqrt3_(const blasint* m, const blasint* n, double* a, const blasint* lda, double* t,
              const blasint* ldt, blasint* info);
void dlarfb_(const char* side, const char* trans, const char* direct, const char* storev,
             const blasint* m, const blasint* n, const blasint* k, const double* v,
             const blasint* ldv, const double* t, const blasint* ldt, double* c, const blasint* ldc,
             double* work, const blasint* ldwork, size_t side_length, size_t trans_length,
             size_t direct_length, size_t storev_length);
}

namespace ndforge::cpu {
namespace {

template <class T>
struct Routines;

template <>
struct Routines<float> {
  static constexpr auto kGemm = cblas_sgemm;
  static constexpr auto kGemv = cblas_sgemv;
  static constexpr auto kDot = cblas_sdot;
};

template <>
struct Routines<double> {
  static constexpr auto kGemm = cblas_dgemm;
  static constexpr auto kGemv = cblas_dgemv;
  static constexpr auto kDot = cblas_ddot;
};

template <>
struct Routines<Complex<float>> {
  static constexpr auto kGemm = cblas_cgemm;
  static constexpr auto kGemv = cblas_cgemv;
  static constexpr auto kDot = cblas_cdotu_sub;
};

template <>
struct Routines<Complex<double>> {
  static constexpr auto kGemm = cblas_zgemm;
  static constexpr auto kGemv = cblas_zgemv;
  static constexpr auto kDot = cblas_zdotu_sub;
};

// Complex factors go by address.
template <class T, int kValue>
auto Factor() {
  if constexpr (kIsComplex<T>) {
    static constexpr T kFactor{kValue, 0};
    return &kFactor;
  } else {
    return T{kValue};
  }
}

blasint Narrow(int64_t value) { return static_cast<blasint>(value); }

CBLAS_TRANSPOSE Flag(bool is_transposed) { return is_transposed ? CblasTrans : CblasNoTrans; }

// y = matrix @ x, for a matrix of `rows` by `cols`.
template <class T>
void Gemv(const T* matrix, MatrixLayout layout, int64_t rows, int64_t cols, const T* x,
          int64_t x_stride, T* y, int64_t y_stride) {
  // Some versions scale y by beta even if that is 0, which would keep a NaN.
  for (int64_t i = 0; i < rows; ++i) y[i * y_stride] = T{};
  if (layout.is_transposed) std::swap(rows, cols);
  Routines<T>::kGemv(CblasRowMajor, Flag(layout.is_transposed), Narrow(rows), Narrow(cols),
                     Factor<T, 1>(), matrix, Narrow(layout.leading), x, Narrow(x_stride),
                     Factor<T, 1>(), y, Narrow(y_stride));
}

}  // namespace

template <class T>
bool MultiplyWithBlas(const Product& product, const T* a, const T* b, T* c) noexcept {
  const auto& [m, n, k, of_a, of_b, of_c] = product;
  // gemv adds both sizes and a margin in an int, to size a buffer on the stack.
  const int64_t sizes = std::max(m, n) + k + 64;
  if (!std::in_range<blasint>(std::max({sizes, of_a.leading, of_b.leading, of_c.leading}))) {
    return false;
  }
  // The AVX-512 kernels for small float32 products reach 16 rows of c by 32-bit offsets.
  if (std::is_same_v<T, float> && m > 1 && n > 1 && !std::in_range<int32_t>(16 * of_c.leading)) {
    for (int64_t row = 0; row < m; ++row) {
      const Product one = {.m = 1, .n = n, .k = k, .a = of_a, .b = of_b, .c = of_c};
      if (!MultiplyWithBlas(one, a + of_a.OffsetOf(row, 0), b, c + of_c.OffsetOf(row, 0))) {
        return false;
      }
    }
    return true;
  }
  const BlasWorkspace workspace;
  if (m == 1 && n == 1) {
    const blasint a_stride = Narrow(of_a.col_stride());
    const blasint b_stride = Narrow(of_b.row_stride());
    if constexpr (kIsComplex<T>) {
      Routines<T>::kDot(Narrow(k), a, a_stride, b, b_stride, c);
    } else {
      *c = Routines<T>::kDot(Narrow(k), a, a_stride, b, b_stride);
    }
  } else if (n == 1) {
    Gemv(a, of_a, m, k, b, of_b.row_stride(), c, of_c.leading);
  } else if (m == 1) {
    Gemv(b, {!of_b.is_transposed, of_b.leading}, n, k, a, of_a.col_stride(), c, 1);
  } else {
    Routines<T>::kGemm(CblasRowMajor, Flag(of_a.is_transposed), Flag(of_b.is_transposed), Narrow(m),
                       Narrow(n), Narrow(k), Factor<T, 1>(), a, Narrow(of_a.leading), b,
                       Narrow(of_b.leading), Factor<T, 0>(), c, Narrow(of_c.leading));
  }
  return true;
}

template bool MultiplyWithBlas(const Product&, const float*, const float*, float*) noexcept;
template bool MultiplyWithBlas(const Product&, const double*, const double*, double*) noexcept;
template bool MultiplyWithBlas(const Product&, const Complex<float>*, const Complex<float>*,
                               Complex<float>*) noexcept;
template bool MultiplyWithBlas(const Product&, const Complex<double>*, const Complex<double>*,
                               Complex<double>*) noexcept;

void Orthonormalize(int64_t m, int64_t n, double scale, double* a, double* q) {
  constexpr int64_t kPanel = 64;
  // Threads share strips of columns. The width is fixed, so the rounding is too.
  constexpr int64_t kStrip = 192;
  const blasint rows = Narrow(m);
  const blasint block = Narrow(std::min(n, kPanel));
  std::vector<double> t(block * n);
  std::vector<double> work(block * n);
  if (!ReserveBlasWorkspace()) throw std::bad_alloc();
  // Applies the reflectors of the panel at `first` to the columns of `matrix` from `start` on.
  const auto reflect = [&](const char* transposes, int64_t first, double* matrix, int64_t start) {
    const blasint height = Narrow(m - first);
    const blasint count = Narrow(std::min(kPanel, n - first));
    ParallelFor(DivideUp(n - start, kStrip), 1, [&](int64_t begin, int64_t end) {
      for (int64_t col = start + begin * kStrip; begin < end; ++begin, col += kStrip) {
        const blasint width = Narrow(std::min(kStrip, n - col));
        const BlasWorkspace workspace;
        dlarfb_("L", transposes, "F", "C", &height, &width, &count, a + first * m + first, &rows,
                &t[first * block], &block, matrix + col * m + first, &rows, &work[col * block],
                &width, 1, 1, 1, 1);
      }
    });
  };

  for (int64_t first = 0; first < n; first += kPanel) {
    const blasint height = Narrow(m - first);
    const blasint count = Narrow(std::min(kPanel, n - first));
    blasint bad_argument = 0;  // The only failure that it knows.
    {
      const BlasWorkspace workspace;
      dgeqrt3_(&height, &count, a + first * m + first, &rows, &t[first * block], &block,
               &bad_argument);
    }
    reflect("T", first, a, first + count);
  }
  std::fill_n(q, m * n, 0.0);
  for (int64_t i = 0; i < n; ++i) q[i * m + i] = a[i * m + i] < 0 ? -scale : scale;
  // From the last panel to the first, each changes only the corner where it starts.
  for (int64_t first = (n - 1) / kPanel * kPanel; first >= 0; first -= kPanel) {
    reflect("N", first, q, first);
  }
}

}  // namespace ndforge::cpu
