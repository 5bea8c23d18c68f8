#include "launch/copy.h"
#include "launch/orthonormalize.h"
#include "ops/init/fillers.h"

namespace ndforge {
namespace {

// A float64 matrix on the host whose longer axis is contiguous.
Array TallInMemory(int64_t rows, int64_t cols) {
  const Dims strides = rows >= cols ? Dims{1, rows} : Dims{cols, 1};
  return {{rows, cols}, strides, DType::kFloat64, Device()};
}

struct Orthogonal : Initializer {
  double gain = 1;

  Filler Resolve(const Dims& shape, DType dtype) const override {
    RequireNdim(shape, 2);
    RequireDType(dtype, kFloatTypes, "the weight");
    CheckSampleShape(shape);
    const int64_t rows = shape[0];
    const int64_t cols = CountElements(Dims(shape.data() + 1, shape.size() - 1));
    return [rows, cols, scale = gain](const Array& weight, const Shard& place, Generator* source) {
      const Sampler normal = NormalSampler(0, 1, DType::kFloat64);
      if (weight.device().is_meta()) return;
      // An empty shard has nothing to factor, but takes its draw as the others do.
      if (weight.size() == 0) return Sample(normal, TallInMemory(1, 1), source);
      const Array noise = TallInMemory(rows, cols);
      const Array q = TallInMemory(rows, cols);
      Sample(normal, noise, source);
      Orthonormalize(noise, scale, q);
      CopyPart(weight, place, Reshaped(q, place.full_shape));
    };
  }
};

}  // namespace

void RegisterOrthogonalInitializer(OpRegistry& ops) {
  ops.Add<Orthogonal>(
         "init.orthogonal",
         "Fills a weight with a uniformly random orthogonal matrix, times `gain`.\n\n"
         "The axes after the first count as one. The rows or the columns, whichever are fewer, are "
         "orthonormal. A shard costs as much as the whole weight.")
      .Optional("gain", &Orthogonal::gain, "What the matrix is multiplied by.", kFinite)
      .With(AsInitializer);
}

}  // namespace ndforge
