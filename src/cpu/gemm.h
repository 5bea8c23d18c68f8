// Products of float32 or float64 matrices, in the order that backend/matmul.h defines.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backend/backend.h"
#include "backend/matmul.h"

namespace ndforge::cpu {

// A rectangle of a matrix.
struct Window {
  int64_t row;
  int64_t col;
  int64_t rows;
  int64_t cols;
};

// A matrix in memory. Its dtype is that of the sums, or with float32 sums may be a 16-bit float.
struct Matrix {
  std::byte* At(int64_t row, int64_t col) const {
    return data + layout.OffsetOf(row, col) * ItemSize(dtype);
  }

  std::byte* data;
  DType dtype;
  MatrixLayout layout;
};

// An input of a product. With `gather` it need not exist in memory, as the patches of a convolution
// do not: its layout is left empty, and `data` and `context` mean what `gather` takes them to.
template <class T>
struct Factor : Matrix {
  // Writes the window's elements to `to`. Several threads may call it at once.
  void (*gather)(const Factor& factor, Window window, T* to, MatrixLayout to_layout) = nullptr;
  const void* context = nullptr;
};

// What is done to a finished total before it leaves its register.
template <class T>
struct Epilogue {
  Epilogue From(int64_t row, int64_t col) const {
    if (addend == nullptr) return *this;
    return {addend + row * row_stride + col * col_stride, row_stride, col_stride};
  }

  // Null, or a matrix to add. It may be c itself if k is at most one block.
  const T* addend = nullptr;
  int64_t row_stride = 0;
  int64_t col_stride = 0;  // 0 or 1.
};

// c = epilogue(a @ b), summed in T. No size is 0, and c overlaps neither factor.
template <class T>
struct Gemm {
  int64_t m;
  int64_t n;
  int64_t k;
  Factor<T> a;
  Factor<T> b;
  Matrix c;
  Epilogue<T> epilogue{};
};

// Runs the product, or with a MatmulTask's batch as `loop` one at each of its offsets. It fails
// only for lack of memory, and has then written nothing.
template <class T>
Status Multiply(const Gemm<T>& gemm, const Loop* loop = nullptr) noexcept;

}  // namespace ndforge::cpu
