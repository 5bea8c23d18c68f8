// A blocked Householder QR, whose every sum is a product of gemm.h. So its bits are the same on
// every machine, and any change to the steps here changes those of `init.orthogonal`.
//
// A panel's reflectors are the rows of V. Together they are I + V' S V, with S upper triangular.
#include "cpu/householder.h"

#include <algorithm>
#include <cmath>
#include <new>
#include <vector>

#include "cpu/gemm.h"

namespace ndforge::cpu {
namespace {

constexpr int64_t kPanel = 64;
static_assert(kPanel <= kProductBlock, "an update adds to its result in place");

Matrix RowMajor(double* data, int64_t stride) {
  return {reinterpret_cast<std::byte*>(data), DType::kFloat64, {false, stride}};
}

Matrix Transposed(const Matrix& x) { return {x.data, x.dtype, x.layout.Transposed()}; }

void MultiplyOrThrow(const Gemm<double>& gemm) {
  if (!Multiply(gemm).ok()) throw std::bad_alloc();
}

class Reflectors {
 public:
  Reflectors(int64_t count, int64_t length, double* a)
      : length_(length),
        a_(a),
        width_(std::min(count, kPanel)),
        s_(count * width_),
        work_(2 * count * width_),
        is_negative_(count) {}

  // Whether R's diagonal is, at that row.
  bool is_negative(int64_t row) const { return is_negative_[row]; }

  // Turns these rows of a, within one panel, into their reflectors.
  void Factor(int64_t first, int64_t count) {
    if (count == 1) return FactorRow(first);
    const int64_t upper = count / 2;
    const int64_t lower = count - upper;
    const int64_t middle = first + upper;
    Factor(first, upper);
    Apply(first, upper, a_ + middle * length_, lower, false);
    Factor(middle, lower);
    // S's corner is S1 (V1 V2') S2.
    const Matrix overlaps = Work(0, lower);
    const Matrix half = Work(1, lower);
    MultiplyOrThrow({upper,
                     lower,
                     length_ - middle,
                     {V(first, middle)},
                     {Transposed(V(middle, middle))},
                     overlaps});
    MultiplyOrThrow({upper, lower, upper, {S(first, first)}, {overlaps}, half});
    MultiplyOrThrow({upper, lower, lower, {half}, {S(middle, middle)}, S(first, middle)});
  }

  // Reflects rows by `count` reflectors from `first` on, in that order or else in reverse.
  void Apply(int64_t first, int64_t count, double* data, int64_t rows, bool reverses) {
    if (rows == 0) return;
    const int64_t length = length_ - first;
    const Matrix x = RowMajor(data + first, length_);
    const Matrix v = V(first, first);
    const Matrix s = reverses ? Transposed(S(first, first)) : S(first, first);
    const Matrix overlaps = Work(0, count);
    const Matrix weights = Work(1, count);
    MultiplyOrThrow({rows, count, length, {x}, {Transposed(v)}, overlaps});
    MultiplyOrThrow({rows, count, count, {overlaps}, {s}, weights});
    MultiplyOrThrow({rows, length, count, {weights}, {v}, x, {data + first, length_, 1}});
  }

 private:
  Matrix V(int64_t row, int64_t col) const { return RowMajor(a_ + row * length_ + col, length_); }
  Matrix S(int64_t row, int64_t col) { return RowMajor(&s_[row * width_ + col % kPanel], width_); }
  Matrix Work(size_t half, int64_t cols) { return RowMajor(&work_[half * work_.size() / 2], cols); }

  void FactorRow(int64_t row) {
    double* x = a_ + row * length_;
    double squares = 0;
    MultiplyOrThrow(
        {1, 1, length_ - row, {V(row, row)}, {Transposed(V(row, row))}, RowMajor(&squares, 1)});
    // Of the two choices, this one does not cancel.
    const double diagonal = -std::copysign(std::sqrt(squares), x[row]);
    is_negative_[row] = diagonal < 0;
    if (squares > 0) {
      const double head = x[row] - diagonal;
      s_[row * width_ + row % kPanel] = head / diagonal;
      const double inverse = 1 / head;
      for (int64_t i = row + 1; i < length_; ++i) x[i] *= inverse;
    }
    // The rest of R is not needed, so V can be an ordinary matrix.
    std::fill(x + row / kPanel * kPanel, x + row, 0.0);
    x[row] = 1;
  }

  int64_t length_;
  double* a_;
  int64_t width_;
  std::vector<double> s_;
  std::vector<double> work_;
  std::vector<bool> is_negative_;
};

}  // namespace

void Orthonormalize(int64_t count, int64_t length, double scale, double* a, double* q) {
  Reflectors reflectors(count, length, a);
  for (int64_t first = 0; first < count; first += kPanel) {
    const int64_t end = std::min(first + kPanel, count);
    reflectors.Factor(first, end - first);
    reflectors.Apply(first, end - first, a + end * length, count - end, false);
  }
  std::fill_n(q, count * length, 0.0);
  for (int64_t i = 0; i < count; ++i)
    q[i * length + i] = reflectors.is_negative(i) ? -scale : scale;
  // From the last panel to the first, each changes only the corner where it starts.
  for (int64_t first = (count - 1) / kPanel * kPanel; first >= 0; first -= kPanel) {
    reflectors.Apply(first, std::min(kPanel, count - first), q + first * length, count - first,
                     true);
  }
}

}  // namespace ndforge::cpu
