#pragma once

#include <variant>

#include "runtime/op.h"
#include "runtime/sample.h"

namespace ndforge {

// What to write into a weight: one value, a distribution, or a host array that broadcasts to it.
using Filler = std::variant<Element, Sampler, Array>;

void ApplyFiller(const Filler& filler, const Array& weight, Generator* generator);

// An op of the "init" family. Deciding is apart from writing, so that a whole model can be checked
// before any of it changes.
struct Initializer : Call {
  Generator* generator = nullptr;

  void Run(Output& out) const override;

  // Fails if a weight of this shape and dtype cannot be initialized so.
  virtual Filler Resolve(const Dims& shape, DType dtype) const = 0;
};

}  // namespace ndforge
