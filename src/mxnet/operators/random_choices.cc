// Random operators that choose among things. The host does the choosing, from native draws.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_set>

#include "kernels/formulas.h"
#include "launch/copy.h"
#include "mxnet/operators/operators.h"

namespace ndforge::mxnet {
namespace {

template <class T>
std::span<T> ElementsOf(const Array& host) {
  return {reinterpret_cast<T*>(host.data()), static_cast<size_t>(host.size())};
}

Array UnitUniforms(int64_t count) {
  Array uniforms({count}, DType::kFloat64, Device());
  nd::random::Uniform(0.0, 1.0, uniforms);
  return uniforms;
}

struct Shuffle : OfData, DrawsOnce {
  Array Compute() const override {
    if (data->ndim() == 0) return *data;
    const Array order = nd::random::Permutation(data->shape()[0], data->device());
    return nd::Take(*data, order, 0);
  }
};

// By inversion, since an alias table would not repay itself on the usual one sample for each row.
struct Multinomial : Adapter, DrawsOnce {
  const Array* data = nullptr;
  std::optional<Dims> shape;
  bool get_prob = false;
  std::optional<DType> dtype;

  void Run(Output& out) const override {
    const DType result_dtype = dtype.value_or(DType::kInt32);
    RequireDType(data->dtype(), kFloatTypes, "data");
    RequireDType(result_dtype, kRealNumberTypes, "the result");
    RequireOutputCount(out, get_prob ? 2 : 1);
    const int64_t classes = data->ndim() > 0 ? data->shape()[data->ndim() - 1] : 0;
    if (classes == 0) Refuse("data needs a last axis of chances, but has shape {}", data->shape());
    RequireExactIndices(result_dtype, classes, "pass int64");
    Dims full;
    for (int axis = 0; axis + 1 < data->ndim(); ++axis) full.push_back(data->shape()[axis]);
    for (const int64_t size : shape.value_or(Dims())) full.push_back(size);

    const int64_t rows = data->size() / classes;
    const Array choices =
        Contiguous(Choose(rows, classes, CountElements(full)), DType::kInt64, data->device());
    std::vector<Array> results = {
        Contiguous(Reshaped(choices, full), result_dtype, data->device())};
    if (get_prob) {
      const Array chances = nd::TakeAlongAxis(nd::Reshape(*data, Dims{rows, classes}), choices);
      results.push_back(nd::Log(nd::Reshape(chances, full)));
    }
    DeliverAll(results, out);
  }

 private:
  Array Choose(int64_t rows, int64_t classes, int64_t count) const {
    const Array sums = CopyOf(*data, DType::kFloat64, Device());
    const auto row = [&](int64_t i) {
      return ElementsOf<double>(sums).subspan(i * classes, classes);
    };
    for (const double chance : ElementsOf<double>(sums)) kNonNegative.Check(chance, "each chance");
    for (int64_t i = 0; i < rows; ++i) {
      std::partial_sum(row(i).begin(), row(i).end(), row(i).begin());
      kPositive.Check(row(i).back(), "the sum of each row's chances");
    }
    const int64_t each = rows > 0 ? count / rows : 0;
    Array choices({rows, each}, DType::kInt64, Device());
    const Array uniforms = UnitUniforms(count);
    for (int64_t i = 0; i < count; ++i) {
      const std::span<double> bounds = row(i / each);
      // Above 0 and at most the total, so it never selects a class of no chance.
      const double point =
          std::max((1 - ElementsOf<double>(uniforms)[i]) * bounds.back(), kPositive.least);
      ElementsOf<int64_t>(choices)[i] = std::ranges::lower_bound(bounds, point) - bounds.begin();
    }
    return choices;
  }
};

struct UniqueZipfian : Adapter {
  int64_t range_max = 0;
  Dims shape;

  void Run(Output& out) const override {
    if (shape.size() != 2) Refuse("shape must be (rows, samples), but is {}", shape);
    if (range_max < std::max<int64_t>(shape[1], 1) || range_max > int64_t{1} << 48) {
      Refuse("range_max must be from {} to 2^48, but is {}", std::max<int64_t>(shape[1], 1),
             range_max);
    }
    const std::array results = {Array(shape, DType::kInt64, Device()),
                                Array({shape[0]}, DType::kInt64, Device())};
    CheckOutputs(results, out);
    const double log_range = -0.5 * scalar::MinusTwoLog(static_cast<double>(range_max));
    constexpr int64_t kBatch = 4096;
    Array uniforms;
    int64_t used = 0;
    auto sample = ElementsOf<int64_t>(results[0]).begin();
    for (int64_t& tries : ElementsOf<int64_t>(results[1])) {
      std::unordered_set<int64_t> seen;
      for (tries = 0; std::ssize(seen) < shape[1]; ++tries, ++used) {
        if (used % kBatch == 0) uniforms = UnitUniforms(kBatch);
        const double power =
            scalar::math::Exp(ElementsOf<double>(uniforms)[used % kBatch] * log_range);
        const int64_t value = std::min<int64_t>(std::llround(power), range_max) - 1;
        if (seen.insert(value).second) *sample++ = value;
      }
    }
    DeliverAll(results, out);
  }
};

}  // namespace

void RegisterRandomChoices(OpRegistry& ops) {
  ops.Add<Shuffle>("_shuffle", "The input, with its first axis in a random order.").With(Data);

  ops.Add<Multinomial>("_sample_multinomial",
                       "Samples indices along the last axis, in proportion to the values there.")
      .With(Data)
      .Optional("shape", &Multinomial::shape, "The shape of each row's samples.")
      .Optional("get_prob", &Multinomial::get_prob,
                "Whether to give the logarithms of the chosen values too, which have a gradient.")
      .Optional("dtype", &Multinomial::dtype, "The samples' dtype. By default int32.")
      .Result(NDF_RESULT_LIST);

  ops.Add<UniqueZipfian>("_sample_unique_zipfian",
                         "Rows of distinct log-uniform integers, and the tries that each row took.")
      .Required("range_max", &UniqueZipfian::range_max, "One more than the greatest sample.")
      .Required("shape", &UniqueZipfian::shape, "The number of rows, and of samples in each.")
      .Result(NDF_RESULT_LIST);

  ops.Alias("_shuffle", {"shuffle"});
  ops.Alias("_sample_multinomial", {"sample_multinomial"});
}

}  // namespace ndforge::mxnet
