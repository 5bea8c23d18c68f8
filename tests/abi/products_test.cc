// A real product has one order of summation, so its bits depend only on the values and on k.

#include <cmath>
#include <random>

#include "support/support.h"

namespace ndforge::test {
namespace {

NDF_BACKEND_SUITE(ProductOrderTest);

struct Sizes {
  int64_t m;
  int64_t n;
  int64_t k;
};

// The documented order, for a row of a and a row of b's transpose.
template <class T>
T OrderedDot(const double* a, const double* b, int64_t k) {
  T total = 0;
  for (int64_t first = 0; first < k; first += 256) {
    T sum = 0;
    for (int64_t i = first; i < std::min(first + 256, k); ++i) {
      sum = std::fma(static_cast<T>(a[i]), static_cast<T>(b[i]), sum);
    }
    total += sum;
  }
  return total;
}

// A layer's operands, with values of many magnitudes, and its results by the definition.
class Layer {
 public:
  Layer(Sizes sizes, NDFDType dtype, int exponent = 0)
      : sizes_(sizes),
        dtype_(dtype),
        exponent_(exponent),
        x_(Noise(sizes.m * sizes.k, 1)),
        weight_(Noise(sizes.n * sizes.k, 2)),
        bias_(Noise(sizes.n, 3)) {
    dtype == NDF_FLOAT64 ? Define<double>() : Define<float>();
  }

  // Tries each transposition of x and of the weight, and then adds the bias.
  void Check(NDFDevice device) const {
    const auto [m, n, k] = sizes_;
    SCOPED_TRACE(fmt::format("{} x {} x {} in {}", m, n, k, NameOf(dtype_)));
    const auto both_layouts = [&](const Values& values, const Shape& shape) {
      const Array array = FromValues(values, shape, dtype_, device);
      const Array turned = Transpose(array);
      return std::array{array,
                        Transpose(FromBytes(ToBytes(turned), turned.shape(), dtype_, device))};
    };
    const Array bias = FromValues(bias_, {n}, dtype_, device);
    const auto weights = both_layouts(weight_, {n, k});
    const auto inputs = both_layouts(x_, {m, k});
    for (const int flips : {0, 1, 2, 3}) {
      const bool adds_bias = flips == 1 || flips == 2;
      Arguments arguments = {{"x", inputs[flips / 2]}, {"weight", weights[flips % 2]}};
      if (adds_bias) arguments.push_back({"bias", bias});
      const Bytes& expected = adds_bias ? biased_ : plain_;
      EXPECT_THAT(Invoke("nn.linear", arguments), HasBytes(expected)) << flips;
    }
  }

 private:
  Values Noise(int64_t count, uint64_t seed) const {
    std::mt19937_64 words(seed);
    Values values(count);
    for (double& value : values) {
      const uint64_t word = words();
      value = std::ldexp(static_cast<double>(static_cast<int64_t>(word)),
                         exponent_ - 63 - static_cast<int>(word % 6));
    }
    return Decode(dtype_, Encode(dtype_, values));
  }

  template <class T>
  void Define() {
    const auto [m, n, k] = sizes_;
    Values plain;
    Values biased;
    for (int64_t i = 0; i < m * n; ++i) {
      const T total = OrderedDot<T>(&x_[i / n * k], &weight_[i % n * k], k);
      plain.push_back(total);
      biased.push_back(total + static_cast<T>(bias_[i % n]));
    }
    plain_ = Encode(dtype_, plain);
    biased_ = Encode(dtype_, biased);
  }

  Sizes sizes_;
  NDFDType dtype_;
  int exponent_;  // Of the largest values.
  Values x_;
  Values weight_;
  Values bias_;
  Bytes plain_;
  Bytes biased_;
};

std::vector<NDFDType> OrderedDTypes(NDFDevice device) {
  if (device.type == NDF_CUDA) return {NDF_FLOAT32, NDF_FLOAT64};
  return {kFloatDTypes.begin(), kFloatDTypes.end()};
}

TEST_P(ProductOrderTest, EveryHeightAndWidthOfATileFollowsTheDefinition) {
  for (const NDFDType dtype : OrderedDTypes(device())) {
    for (int64_t m = 1; m <= 9; ++m) {
      for (const int64_t n : {1, 3, 8, 16, 21, 32, 48, 67})
        Layer({m, n, 19}, dtype).Check(device());
    }
  }
}

TEST_P(ProductOrderTest, BlocksOfEveryLengthFollowTheDefinition) {
  for (const NDFDType dtype : OrderedDTypes(device())) {
    for (const int64_t k : {1, 2, 255, 256, 257, 512, 531}) {
      for (const auto [m, n] : {std::pair{1, 1}, {1, 37}, {5, 33}, {13, 18}}) {
        Layer({m, n, k}, dtype).Check(device());
      }
    }
  }
}

TEST_P(ProductOrderTest, LargeProductsFollowTheDefinitionOnAnyThreads) {
  // Dot products, long k, few rows, few columns, and several bands of rows and parts of columns.
  const std::vector<Sizes> shapes = {{1, 1, 70'001}, {3, 2, 20'000}, {1, 35, 4'400},
                                     {1, 530, 300},  {2, 270, 300},  {18, 70, 3'000},
                                     {7, 150, 520},  {20, 200, 290}, {400, 3, 300},
                                     {110, 70, 260}, {50, 530, 24},  {1'600, 20, 9}};
  for (const NDFDType dtype : OrderedDTypes(device())) {
    for (const Sizes& sizes : shapes) {
      const Layer layer(sizes, dtype);
      for (const int threads : {1, 2, 7}) {
        Check(NDFSetNumThreads(threads));
        if (threads == 1 || device().type == NDF_CPU) layer.Check(device());
      }
    }
  }
}

TEST_P(ProductOrderTest, SubnormalSumsAreKept) {
  for (const NDFDType dtype : OrderedDTypes(device())) {
    if (dtype == NDF_FLOAT16) continue;  // Its products are never that small.
    for (const int64_t m : {1, 4, 40}) {
      Layer({m, 150, 261}, dtype, dtype == NDF_FLOAT64 ? -515 : -64).Check(device());
    }
  }
}

TEST_P(ProductOrderTest, ASumThatUnderflowsIsPositiveZero) {
  for (const int64_t side : {1, 40}) {
    const Array a = Filled(-1e-30, {side, 7}, NDF_FLOAT32, device());
    const Array b = Filled(1e-30, {7, side}, NDF_FLOAT32, device());

    EXPECT_THAT(Invoke("linalg.matmul", {{"a", a}, {"b", b}}), HasBytes(Bytes(4 * side * side)));
  }
}

}  // namespace
}  // namespace ndforge::test
