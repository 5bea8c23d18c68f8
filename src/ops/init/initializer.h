#pragma once

#include <functional>
#include <optional>

#include "launch/sample.h"
#include "registry/op.h"

namespace ndforge {

// Writes the part of a weight that a shard names. Everything has been checked before.
using Filler = std::function<void(const Array& weight, const Shard& shard, Generator* generator)>;

// An op of the "init" family. Deciding is apart from writing, so that a whole model can be checked
// before any of it changes.
struct Initializer : Call {
  Generator* generator = nullptr;
  std::optional<Shard> shard;

  void Run(Output& out) const override;

  // Fails if a whole weight of this shape and dtype cannot be initialized so.
  virtual Filler Resolve(const Dims& full_shape, DType dtype) const = 0;

  // The same for a weight that is stored as (in, out / groups, ...), which only fans depend on.
  virtual Filler ResolveTransposed(const Dims& full_shape, int64_t /*groups*/, DType dtype) const {
    return Resolve(full_shape, dtype);
  }
};

}  // namespace ndforge
