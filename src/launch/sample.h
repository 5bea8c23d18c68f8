#pragma once

#include "backend/backend.h"
#include "core/array.h"
#include "core/generator.h"
#include "core/shard.h"
#include "kernels/formulas.h"

namespace ndforge {

// A formula from src/kernels/sampling-inl.h whose parameters have been checked and rounded.
struct Sampler {
  template <class S>
  Sampler(const S& sampler, DType sample_dtype, Rejection if_rejected = {})
      : formula(Formula::Of<scalar::Samplers>(sampler)),
        dtype(sample_dtype),
        rejection(if_rejected) {}

  Formula formula;
  DType dtype;  // That it gives. An integer goes into an output of its own size as it is.
  Rejection rejection;
};

// Fails if the stream has too few elements for this shape.
void CheckSampleShape(const Dims& shape);

// Fills a writable array from the next draw of `generator`, or of the default one if it is null.
// With a shard, which has been checked, it gets the elements that the full array would have there.
void Sample(const Sampler& sampler, const Array& out, Generator* generator,
            const Shard* shard = nullptr);

// Gives elements `begin` to `end` of a contiguous host array the samples from `first_index` on. The
// array has the sampler's dtype, which is float32 or float64. It is quick even for one element.
void SampleRun(const Sampler& sampler, Stream stream, int64_t first_index, const Array& out,
               int64_t begin, int64_t end);

}  // namespace ndforge
