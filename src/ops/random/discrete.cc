// Samplers of whole numbers.

#include <algorithm>

#include "launch/copy.h"
#include "ops/native_ops.h"
#include "ops/ops.h"
#include "ops/random/alias_table.h"
#include "ops/random/random.h"
#include "ops/random/sampler_parameters.h"

namespace ndforge {
namespace {

struct OfInt64 : RandomOp {
  DType DefaultDType() const override { return DType::kInt64; }
};

struct Bits : RandomOp {
  DType DefaultDType() const override { return DType::kUInt32; }

  Sampler MakeSampler(DType result_dtype) const override {
    RequireDType(result_dtype, kUnsignedTypes, "the result");
    return {scalar::RawBits{}, WordType(result_dtype)};
  }
};

struct RandomInteger : OfInt64 {
  Scalar low;
  std::optional<Scalar> high;

  static Int128 Whole(const Scalar& bound, const char* name) {
    const std::optional<Int128> whole = bound.ToWhole();
    if (!whole) Refuse("{} must be an integer of at most 64 bits, but is {}", name, bound);
    return *whole;
  }

  Sampler MakeSampler(DType result_dtype) const override {
    RequireDType(result_dtype, kIntegerTypes, "the result");
    const Int128 start = high ? Whole(low, "low") : 0;
    const Int128 end = high ? Whole(*high, "high") : Whole(low, "low");
    if (start >= end) Refuse("low must be below high, but the range [{}, {}) is empty", start, end);
    const Int128 count = Int128{1} << (8 * ItemSize(result_dtype));
    const Int128 least = kSignedTypes.Has(result_dtype) ? -count / 2 : 0;
    if (start < least || end > least + count)
      Refuse("the range [{}, {}) does not fit in {}", start, end, result_dtype);

    const DType word = WordType(result_dtype);
    const Int128 words = Int128{1} << (8 * ItemSize(word));
    const auto offset = static_cast<uint64_t>(start);
    if (end - start == words) return {scalar::RawBits{offset}, word};
    return {scalar::BoundedInteger{.low = offset,
                                   .range = static_cast<uint64_t>(end - start),
                                   .surplus = static_cast<uint64_t>(words % (end - start))},
            word,
            {.marker = static_cast<uint64_t>(end), .fallback = offset}};
  }
};

struct Bernoulli : RandomOp {
  double p = 0.5;

  Sampler MakeSampler(DType result_dtype) const override {
    return BernoulliSampler(p, result_dtype);
  }
};

struct Categorical : Drawing {
  const Array* weights = nullptr;

  void Run(Output& out) const override {
    const DType result_dtype = ResultDType(out, DType::kInt64);
    const Device result_device = ResultDevice(out, weights->device());
    RequireDType(result_dtype, kIntegerTypes, "the result");
    Array table = AliasTable(*weights);
    RequireRoomFor(table.size() - 1, result_dtype);
    table = Contiguous(table, table.dtype(), result_device);
    const scalar::Categorical sampler{reinterpret_cast<const uint64_t*>(table.data()),
                                      static_cast<uint64_t>(table.size())};
    Draw({sampler, DType::kUInt64}, Prepare(ResultShape(out), result_dtype, result_device, out));
  }
};

// Each step of a shuffle depends on the last, so the host does it for every device.
struct PermutationOp : NewArray {
  int64_t n = 0;
  Generator* generator = nullptr;

  void Run(Output& out) const override {
    const DType result_dtype = ResultDType(out, DType::kInt64);
    RequireDType(result_dtype, kIntegerTypes, "the result");
    if (n < 0) Refuse("n must be at least 0, but is {}", n);
    RequireRoomFor(std::max<int64_t>(n - 1, 0), result_dtype);
    const Array& result = out.Prepare({n}, result_dtype, ResultDevice(out));
    if (result.device().is_meta()) return;
    const bool is_direct =
        result.device().is_cpu() && result.is_contiguous() && ItemSize(result_dtype) == 8;
    const Array order = is_direct ? result : Array({n}, DType::kUInt64, Device());
    Sample({scalar::RawBits{}, DType::kUInt64}, order, generator);

    // Fisher and Yates's shuffle, inside out. Entry i holds its random word until step i.
    auto* entries = reinterpret_cast<uint64_t*>(order.data());
    const auto partner = [&](uint64_t i) { return scalar::MulHigh(entries[i], i + 1); };
    constexpr int64_t kAhead = 32;
    for (int64_t i = 0; i < n; ++i) {
      if (i + kAhead < n) __builtin_prefetch(entries + partner(i + kAhead), 1);
      const uint64_t j = partner(i);
      entries[i] = entries[j];
      entries[j] = i;
    }
    Copy(result, order);
  }
};

constexpr const char* kBitsDoc = "An unsigned dtype. By default that of `out`, or else uint32.";

}  // namespace

void nd::random::Randint(const Scalar& low, const Scalar& high, const Array& out) {
  RandomInteger call;
  call.low = low;
  call.high = high;
  Dispatch(call, &out);
}

Array nd::random::Permutation(int64_t n, Device device) {
  PermutationOp call;
  call.n = n;
  call.device = device;
  return Dispatch(call);
}

void RegisterRandomDiscreteOps(OpRegistry& ops) {
  ops.Add<Bits>("random.bits",
                "The stream's own words. 8- and 16-bit elements get a word's low bits each.")
      .With(AsIntegerSampler<Bits, &kBitsDoc>);

  ops.Add<RandomInteger>("random.randint",
                         "Samples integers from `[low, high)`, each exactly as likely as the next.")
      .Required("low", &RandomInteger::low,
                "The least sample. Without `high`, the range is `[0, low)`.")
      .Optional("high", &RandomInteger::high, "One more than the greatest sample.")
      .With(AsIntegerSampler);

  ops.Add<Bernoulli>("random.bernoulli", "Samples 1 with probability `p`, and else 0.")
      .Optional("p", &Bernoulli::p, "The probability of 1.", kProbability)
      .With(AsSampler);

  ops.Add<Categorical>("random.categorical",
                       "Samples indices, with replacement, in proportion to their weights.")
      .Required(
          "weights", &Categorical::weights,
          "A 1-d array of weights, which need not sum to 1. It also supplies the default device.")
      .With(AsIntegerSampler);

  ops.Add<PermutationOp>("random.permutation", "The integers from 0 to `n - 1` in a random order.")
      .Required("n", &PermutationOp::n, "How many.")
      .Optional("dtype", &PermutationOp::dtype, kInt64Doc)
      .Optional("device", &PermutationOp::device,
                "Where the result lives. By default with `out`, or on the CPU.")
      .With(FromGenerator);
}

}  // namespace ndforge
