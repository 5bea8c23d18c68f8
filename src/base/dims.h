#pragma once

#include <algorithm>
#include <array>
#include <bitset>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>

#include "c_api.h"

namespace ndforge {

inline constexpr int kMaxNdim = NDF_MAX_NDIM;

// Fails if an array could not have that many dimensions.
void CheckNdim(int64_t ndim);

// One integer per axis: a shape, strides or a list of axes. It never allocates, and touches only
// the entries in use.
class Dims {
 public:
  Dims() {}  // NOLINT(modernize-use-equals-default): `= default` would let Dims{} zero all entries.
  Dims(std::initializer_list<int64_t> values) : Dims(values.begin(), std::ssize(values)) {}
  Dims(const Dims& other) { *this = other; }

  template <class Integer>
  Dims(const Integer* values, int64_t count) {
    if (count < 0 || count > kMaxNdim) CheckNdim(count);
    size_ = static_cast<int>(count);
    for (int i = 0; i < size_; ++i) values_[i] = values[i];
  }

  static Dims Filled(int count, int64_t value) {
    Dims dims;
    for (int i = 0; i < count; ++i) dims.push_back(value);
    return dims;
  }

  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): copying onto itself is harmless.
  Dims& operator=(const Dims& other) {
    size_ = other.size_;
    for (int i = 0; i < size_; ++i) values_[i] = other.values_[i];
    return *this;
  }

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  const int64_t* data() const { return values_.data(); }
  int64_t* begin() { return values_.data(); }
  int64_t* end() { return begin() + size_; }
  const int64_t* begin() const { return data(); }
  const int64_t* end() const { return data() + size_; }
  int64_t& operator[](int64_t axis) { return values_[axis]; }
  int64_t operator[](int64_t axis) const { return values_[axis]; }

  void push_back(int64_t value) {
    if (size_ == kMaxNdim) CheckNdim(size_ + 1);
    values_[size_++] = value;
  }

  void erase(int axis) {
    std::copy(begin() + axis + 1, end(), begin() + axis);
    --size_;
  }

  bool operator==(const Dims& other) const {
    if (size_ != other.size_) return false;
    for (int i = 0; i < size_; ++i) {
      if (values_[i] != other.values_[i]) return false;
    }
    return true;
  }

 private:
  int size_ = 0;
  std::array<int64_t, kMaxNdim> values_;
};

// Fails if a size is negative, or if the bytes would not fit in 63 bits.
int64_t CountElements(const Dims& shape, int64_t item_size = 1);

Dims RowMajorStrides(const Dims& shape);

// Strides with no gaps, whose axes lie in memory in the same order as those of `model`.
Dims DenseStridesLike(const Dims& shape, const Dims& model);

// The shape that NumPy's rules stretch both to. Fails, showing both, if there is none.
Dims BroadcastShapes(const Dims& a, const Dims& b);

// Maps an axis that may count from the end into [0, ndim).
int NormalizeAxis(int64_t axis, int ndim);

using AxisSet = std::bitset<kMaxNdim>;

// Fails if an axis is out of range or repeated.
AxisSet NormalizeAxes(const Dims& axes, int ndim);

// As a Python tuple.
std::string format_as(const Dims& dims);

}  // namespace ndforge
