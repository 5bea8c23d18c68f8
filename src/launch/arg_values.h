// The arguments that are made of other values. Their arrays are borrowed during the call.
#pragma once

#include <concepts>
#include <cstdint>
#include <variant>

#include "base/small_blocks.h"
#include "core/array.h"
#include "core/scalar.h"
#include "core/views.h"

namespace ndforge {

struct ArrayOrScalar {
  ArrayOrScalar() = default;
  ArrayOrScalar(const Array& value) : array(&value) {}
  ArrayOrScalar(const Scalar& value) : scalar(value) {}
  ArrayOrScalar(double value) : scalar(value) {}
  ArrayOrScalar(std::signed_integral auto value) : scalar(int64_t{value}) {}

  const Array* array = nullptr;
  Scalar scalar;  // Unless there is an array.
};

// As an argument: an array or a number.
using Term = const ArrayOrScalar&;

using Arrays = SmallVector<const Array*>;

struct NewAxis {};
struct Ellipsis {};

// What goes between Python's square brackets.
using IndexItem = std::variant<int64_t, Slice, NewAxis, Ellipsis, const Array*>;
using IndexKey = SmallVector<IndexItem>;

}  // namespace ndforge
