// What the ops of the "init" family are made from.
#pragma once

#include "ops/init/init.h"
#include "ops/native_ops.h"
#include "ops/random/random.h"

namespace ndforge {

Filler Everywhere(const Element& value);
Filler Sampled(const Sampler& sampler, const Dims& full_shape);

// Copies a shard's part of `whole`, which has the weight's last axes and repeats along the others.
void CopyPart(const Array& weight, const Shard& shard, const Array& whole);

void RequireNdim(const Dims& shape, int least);

template <class T>
void AsInitializer(OpBuilder<T>& op) {
  op.With(FromGeneratorAndShard).Result(NDF_RESULT_FILLED);
}

void RegisterOrthogonalInitializer(OpRegistry& ops);
void RegisterPatternInitializers(OpRegistry& ops);
void RegisterScaledInitializers(OpRegistry& ops);

}  // namespace ndforge
