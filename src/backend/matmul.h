#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "backend/loop.h"
#include "base/dtype.h"
#include "base/inline.h"
#include "kernels/convert.h"

namespace ndforge {

// How a matrix lies in memory, as BLAS wants to hear it.
struct MatrixLayout {
  NDF_INLINE int64_t row_stride() const { return is_transposed ? 1 : leading; }
  NDF_INLINE int64_t col_stride() const { return is_transposed ? leading : 1; }
  NDF_INLINE int64_t OffsetOf(int64_t row, int64_t col) const {
    return row * row_stride() + col * col_stride();
  }

  bool is_transposed;
  int64_t leading;  // In elements, from one row to the next, or one column if it is transposed.
};

// c = a @ b, where a is m by k and b is k by n, for each index of a batch. No size is 0, and c
// overlaps neither input.
struct Product {
  int64_t m;
  int64_t n;
  int64_t k;
  MatrixLayout a;
  MatrixLayout b;
  MatrixLayout c;  // Never transposed.
};

struct MatmulTask {
  static constexpr int kC = 0;
  static constexpr int kA = 1;
  static constexpr int kB = 2;
  static constexpr int kOperands = 3;

  DType dtype() const { return batch.operands[kC].dtype; }

  Product product;
  Loop batch;  // Over the first elements. All have one dtype, a 16-bit float only on a GPU.
};

// Calls visitor.operator()<T>() with the type to multiply in. Integers wrap, whatever their sign.
template <class Visitor>
decltype(auto) VisitProductType(DType dtype, const Visitor& visitor) {
  return VisitDType(dtype, [&]<class T>() {
    using Type = std::conditional_t<std::is_integral_v<T>, WordOf<T>, T>;
    return visitor.template operator()<std::conditional_t<kIsHalf<T>, float, Type>>();
  });
}

template <class T>
inline constexpr bool kIsBlasType = std::is_floating_point_v<T> || kIsComplex<T>;

// sum + a * b. For bool, that is `or` and `and`.
template <class T>
NDF_INLINE T AddProduct(T sum, T a, T b) {
  if constexpr (kIsComplex<T>) {
    return {sum.real + (a.real * b.real - a.imag * b.imag),
            sum.imag + (a.real * b.imag + a.imag * b.real)};
  } else if constexpr (std::is_same_v<T, Bool>) {
    const auto bit = [](Bool x) { return static_cast<uint8_t>(x != Bool{}); };
    return static_cast<Bool>(static_cast<uint8_t>(sum) | (bit(a) & bit(b)));
  } else {
    // Small integers must not become `int`, whose overflow is undefined.
    return static_cast<T>(sum + static_cast<std::common_type_t<T, unsigned>>(a) * b);
  }
}

// One element of a product, from the start of its row of a and of its column of b.
template <class T>
NDF_INLINE T DotProduct(const T* a, int64_t a_stride, const T* b, int64_t b_stride, int64_t count) {
  T sum{};
  for (int64_t i = 0; i < count; ++i) sum = AddProduct(sum, a[i * a_stride], b[i * b_stride]);
  return sum;
}

}  // namespace ndforge
