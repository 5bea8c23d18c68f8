// One thread's share of a product: how its operands pass through the caches to the kernels.
#pragma once

#include <cstdint>

#include "cpu/gemm.h"
#include "cpu/gemm_kernel.h"

namespace ndforge::cpu {

// Copies the start of a matrix, between any dtypes and layouts.
void CopyMatrix(const Matrix& to, const Matrix& from, int64_t rows, int64_t cols);

// All give the same bits.
enum class GemmMethod : uint8_t {
  kPanels,   // b is packed, and every row of a passes it.
  kSlices,   // For few rows and a row-major b, which is read once, several of its rows at a time.
  kFewRows,  // For few rows and a transposed b, which is read once.
};

// Multiplies the parts of one product, or of a batch of like ones.
template <class T>
class PartMultiplier {
 public:
  PartMultiplier(const GemmKernels<T>& kernels, const Gemm<T>& gemm);

  // The size of the largest part that suits the caches.
  int64_t max_rows() const;
  int64_t max_cols() const { return max_cols_; }
  // A part's width is best a multiple of this.
  int64_t col_unit() const;

  // Prepares for parts of at most this size. Gives the elements of workspace that each needs.
  int64_t Reserve(int64_t rows, int64_t cols);

  void Run(const Gemm<T>& gemm, Window part, T* workspace) const;

 private:
  class Part;

  void RunWith(GemmMethod method, const Gemm<T>& gemm, Window part, T* workspace) const;

  const GemmKernels<T>& kernels_;
  GemmMethod method_ = GemmMethod::kPanels;
  int64_t k_;
  bool is_staged_;  // Whether totals are kept in the workspace, as c has another dtype or layout.
  bool tries_pairs_;
  int64_t max_cols_;
  int64_t col_unit_;   // The method takes whole ones, and leaves other columns to panels.
  int64_t depth_ = 0;  // How much of k is packed at once. A multiple of the block.
  // Where these start in the workspace, after the packed b.
  int64_t packed_a_ = 0;
  int64_t chains_ = 0;
  int64_t staged_ = 0;
};

}  // namespace ndforge::cpu
