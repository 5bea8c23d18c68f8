#include "launch/sample.h"

#include "base/error.h"
#include "core/views.h"
#include "launch/loop_builder.h"
#include "launch/submit.h"

namespace ndforge {

void CheckSampleShape(const Dims& shape) {
  if (CountElements(shape) > kMaxSampleElements) {
    Refuse("shape {} is too large: one draw has at most 2^48 elements", shape);
  }
}

namespace {

void SampleParts(const Sampler& sampler, const Array& out, Generator* generator,
                 const Shard* shard) {
  Shard of_parts = shard != nullptr ? *shard : Shard::Whole(out.shape());
  of_parts.full_shape.push_back(2);
  of_parts.offset.push_back(0);
  CheckSampleShape(of_parts.full_shape);
  Sample(sampler, AsPairs(out), generator, &of_parts);
}

void SampleFrom(Stream stream, const Sampler& sampler, const Array& out, const Shard* shard) {
  SampleTask task;
  task.sampler = sampler.formula;
  task.dtype = sampler.dtype;
  task.rejection = sampler.rejection;
  task.first_index = 0;
  task.stream = stream;
  if (out.size() == 0) return;

  LoopBuilder builder(task.loop, out.shape(), out.size());
  const Dims steps = RowMajorStrides(shard != nullptr ? shard->full_shape : out.shape());
  for (int axis = 0; shard != nullptr && axis < out.ndim(); ++axis)
    task.first_index += shard->offset[axis] * steps[axis];
  builder.AddCounter(steps);
  builder.Add(out);
  builder.Finish();
  if (kUnsignedTypes.Has(sampler.dtype) && ItemSize(sampler.dtype) == ItemSize(out.dtype())) {
    task.loop.operands[SampleTask::kOutput].dtype = sampler.dtype;
  }
  // A shard one column wide has lost the axis along which the stream's elements are consecutive.
  if (Loop& loop = task.loop;
      loop.size > 1 && loop.operands[SampleTask::kIndex].strides[loop.ndim - 1] != 1) {
    loop.shape[loop.ndim] = 1;
    loop.operands[SampleTask::kIndex].strides[loop.ndim] = 1;
    loop.operands[SampleTask::kOutput].strides[loop.ndim++] = ItemSize(out.dtype());
  }
  Submit(&Backend::sample, task, out);
}

// The bits of one element.
template <class S, class T>
WordOf<T> SampleAt(const Sampler& sampler, Stream stream, int64_t index) {
  using Pair = std::array<WordOf<T>, 2>;
  constexpr int64_t kPerBlock = kElementsPerBlock<T>;
  constexpr int kSets = kSetsOf<S>;
  for (int first_set = 0; first_set + kSets <= kMaxSets; first_set += kSets) {
    std::array<Pair, kSets> sets{};
    for (int k = 0; k < kSets; ++k) {
      const Block block =
          scalar::BlockOf(stream, index / kPerBlock + (first_set + k) * kBlocksPerSet);
      sets[k] = BitCast<std::array<Pair, kPerBlock / 2>>(block)[index % kPerBlock / 2];
    }
    const auto pair =
        scalar::SamplePair(sampler.formula.As<S>(), sets, std::make_index_sequence<kSets>());
    const auto bits = BitCast<WordOf<T>>(pair[index % 2]);
    if (!kCanReject<S> || bits != static_cast<WordOf<T>>(sampler.rejection.marker)) return bits;
  }
  return static_cast<WordOf<T>>(sampler.rejection.fallback);
}

}  // namespace

void Sample(const Sampler& sampler, const Array& out, Generator* generator, const Shard* shard) {
  if (kComplexTypes.Has(out.dtype())) return SampleParts(sampler, out, generator, shard);
  if (out.device().is_meta()) return out.storage().NoteWrite();  // It takes no draw.
  SampleFrom(Generator::OrDefault(generator).TakeDraw(), sampler, out, shard);
}

void SampleRun(const Sampler& sampler, Stream stream, int64_t first_index, const Array& out,
               int64_t begin, int64_t end) {
  constexpr int64_t kWorthVectors = 16;
  if (end - begin >= kWorthVectors) {
    const Shard run{.full_shape = {kMaxSampleElements}, .offset = {first_index}};
    return SampleFrom(stream, sampler, out.View({end - begin}, {1}, begin), &run);
  }
  scalar::Samplers::Visit(sampler.formula.index(), [&]<class S>() {
    const auto fill = [&]<class T>() {
      if constexpr (S::kTypes.Has(kDTypeOf<T>)) {
        auto* words = reinterpret_cast<WordOf<T>*>(out.data());
        for (int64_t i = begin; i < end; ++i) {
          words[i] = SampleAt<S, T>(sampler, stream, first_index + i - begin);
        }
      }
    };
    out.dtype() == DType::kFloat64 ? fill.template operator()<double>()
                                   : fill.template operator()<float>();
  });
}

}  // namespace ndforge
