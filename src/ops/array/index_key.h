// NumPy's rules for what goes between square brackets.
#pragma once

#include <optional>

#include "launch/arg_values.h"
#include "launch/indices.h"
#include "launch/pick.h"

namespace ndforge {

// What a key selects from an array. Making one checks every index.
class Indexed {
 public:
  Indexed(const Array& x, const IndexKey& key);

  const Dims& shape() const { return shape_; }

  // Whether the key has no arrays, so that View() rather than Selected() applies.
  bool is_view() const { return !picks_; }
  Array View() const { return x_.View(shape_, strides_, offset_); }
  Selection Selected() const;

 private:
  void AddAxis(int64_t size, int64_t stride) {
    shape_.push_back(size);
    strides_.push_back(stride);
  }

  const Array& x_;
  Dims shape_;
  Dims strides_;
  int64_t offset_ = 0;
  std::optional<Picks> picks_;
  int first_axis_ = 0;
};

// Checks indices into one of x's axes.
Picks PicksAlong(const Array& x, int axis, const Array& indices,
                 Negatives negatives = Negatives::kFromBack);

}  // namespace ndforge
