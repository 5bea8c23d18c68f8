// The order of a real product, on every device. k is cut into blocks of kProductBlock terms. A
// block's sum is a chain of fused multiply-adds from zero, by rising index. The total starts at
// zero too, and the blocks' sums are added to it one by one. So it is never -0, and padding both
// factors with zeros changes nothing.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "backend/loop.h"
#include "base/dtype.h"
#include "base/inline.h"
#include "kernels/convert.h"

namespace ndforge {

// Long enough that adding the blocks costs next to nothing, and short enough that a product with
// few results still has a chain for each of a GPU's threads. The bits depend on it.
inline constexpr int64_t kProductBlock = 256;

// How a matrix lies in memory: its rows are contiguous, or if it is transposed its columns.
struct MatrixLayout {
  NDF_INLINE int64_t row_stride() const { return is_transposed ? 1 : leading; }
  NDF_INLINE int64_t col_stride() const { return is_transposed ? leading : 1; }
  NDF_INLINE int64_t OffsetOf(int64_t row, int64_t col) const {
    return row * row_stride() + col * col_stride();
  }
  NDF_INLINE MatrixLayout Transposed() const { return {!is_transposed, leading}; }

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
  // Over the first elements. All have one dtype, except that on the CPU any of a float32 product's
  // may be a 16-bit float.
  Loop batch;
  // Null, or n contiguous values that are added to each finished row. Only for real floats, and in
  // the type of the sums. A GPU takes none with 16-bit floats.
  const std::byte* bias = nullptr;
};

// Calls visitor.operator()<T>() with the type to multiply in. Integers wrap, whatever their sign.
template <class Visitor>
decltype(auto) VisitProductType(DType dtype, const Visitor& visitor) {
  return VisitDType(dtype, [&]<class T>() {
    using Type = std::conditional_t<std::is_integral_v<T>, WordOf<T>, T>;
    return visitor.template operator()<std::conditional_t<kIsHalf<T>, float, Type>>();
  });
}

// sum + a * b. For bool, that is `or` and `and`.
template <class T>
NDF_INLINE T AddProduct(T sum, T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::fma(a, b, sum);
  } else if constexpr (kIsComplex<T>) {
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

// total + sum. For bool, that is `or`.
template <class T>
NDF_INLINE T AddSum(T total, T sum) {
  if constexpr (kIsComplex<T>) {
    return {total.real + sum.real, total.imag + sum.imag};
  } else if constexpr (std::is_same_v<T, Bool>) {
    return static_cast<Bool>(static_cast<uint8_t>(total) | static_cast<uint8_t>(sum));
  } else {
    return static_cast<T>(total + sum);
  }
}

// One element of a product, from the start of its row of a and of its column of b.
template <class T>
NDF_INLINE T DotProduct(const T* a, int64_t a_stride, const T* b, int64_t b_stride, int64_t count) {
  T total{};
  for (int64_t first = 0; first < count; first += kProductBlock) {
    const int64_t end = count - first < kProductBlock ? count : first + kProductBlock;
    T sum{};
    for (int64_t i = first; i < end; ++i) sum = AddProduct(sum, a[i * a_stride], b[i * b_stride]);
    total = AddSum(total, sum);
  }
  return total;
}

}  // namespace ndforge
