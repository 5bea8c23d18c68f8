#pragma once

#include <optional>
#include <string_view>

#include "core/array.h"

namespace ndforge {

// Fails if the array is read-only, or if two of its indices may name one element.
void RequireWritable(const Array& array, std::string_view what);

// Fails unless `array` has the same shape, or device, as `model`.
void RequireSameShape(const Array& array, std::string_view what, const Array& model,
                      std::string_view model_name);
void RequireSameDevice(const Array& array, std::string_view what, const Array& model,
                       std::string_view model_name);

// Where an op's result goes: into the caller's array, or else into a new one.
class Output {
 public:
  // A none array means that the caller gave nothing.
  explicit Output(Array& slot) : slot_(slot), is_given_(!slot.is_none()) {}

  // The caller's array, or null.
  const Array* given() const { return is_given_ ? &slot_ : nullptr; }

  // Checks the caller's array against these, or allocates one.
  const Array& Prepare(const Dims& shape, DType dtype, Device device);

  // The caller's array, which the op cannot do without.
  const Array& Require() const;

  // For an op whose result is always new.
  void Set(Array result) { slot_ = std::move(result); }

 private:
  Array& slot_;
  bool is_given_;
};

}  // namespace ndforge
