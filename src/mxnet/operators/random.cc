// Samplers of distributions. Each has three forms: with numbers for parameters, the same in another
// array's shape, and with arrays for parameters.

#include <array>

#include "launch/copy.h"
#include "mxnet/operators/creation.h"
#include "mxnet/operators/operators.h"

namespace ndforge::mxnet {
namespace {

struct Parameter {
  const char* name;
  const char* doc;
  Bounds bounds;
  double by_default = 1;
  const char* name_as_array = name;
};

// A distribution has kParameters, and a Draw() that takes them as numbers or as float64 arrays.

struct Uniform {
  static constexpr std::array kParameters = {
      Parameter{"low", "The lower bound, which is included.", kFinite, 0},
      Parameter{"high", "The upper bound, which is excluded.", kFinite}};

  static void Draw(const Array& result, const auto& low, const auto& high) {
    nd::random::Uniform(low, high, result);
  }
};

struct Normal {
  static constexpr std::array kParameters = {
      Parameter{"loc", "The mean.", kFinite, 0, "mu"},
      Parameter{"scale", "The standard deviation.", kNonNegative, 1, "sigma"}};

  static void Draw(const Array& result, const auto& loc, const auto& scale) {
    nd::random::Normal(loc, scale, result);
  }
};

struct Gamma {
  static constexpr std::array kParameters = {Parameter{"alpha", "The shape parameter.", kPositive},
                                             Parameter{"beta", "The scale.", kNonNegative}};

  static void Draw(const Array& result, const auto& alpha, const auto& beta) {
    nd::random::Gamma(alpha, beta, result);
  }
};

struct Exponential {
  static constexpr std::array kParameters = {
      Parameter{"lam", "The rate, which is one over the mean.", kPositive}};

  static void Draw(const Array& result, double lam) { nd::random::Exponential(1 / lam, result); }

  static void Draw(const Array& result, const Array& lam) { Gamma::Draw(result, 1.0, 1.0 / lam); }
};

struct Poisson {
  static constexpr std::array kParameters = {
      Parameter{"lam", "The rate, which is also the mean.", kNonNegative}};

  static void Draw(const Array& result, const auto& lam) { nd::random::Poisson(lam, result); }
};

// A negative binomial sample is a Poisson sample whose rate is a gamma sample.
void DrawPoissonOfGamma(const Array& result, const auto& alpha, const auto& scale) {
  const Array rates(result.shape(), DType::kFloat64, Device());
  Gamma::Draw(rates, alpha, scale);
  const TakenDraw of_rates = latest_draw;
  try {
    Poisson::Draw(result, rates);
  } catch (...) {
    of_rates.generator->GiveBack(of_rates.stream);
    throw;
  }
}

struct NegativeBinomial {
  static constexpr std::array kParameters = {
      Parameter{"k", "The number of successes to wait for.", kPositive},
      Parameter{"p", "The chance of a success.", {kPositive.least, 1, "above 0 and at most 1"}}};

  static void Draw(const Array& result, const auto& k, const auto& p) {
    DrawPoissonOfGamma(result, k, (1.0 - p) / p);
  }
};

struct GeneralizedNegativeBinomial {
  static constexpr std::array kParameters = {
      Parameter{"mu", "The mean.", kNonNegative},
      Parameter{"alpha", "The dispersion: the variance is mu + alpha * mu^2.", kNonNegative}};

  static void Draw(const Array& result, const auto& mu, const auto& alpha) {
    // With no dispersion, this leaves every rate at mu.
    const auto dispersion = alpha + 1e-40;
    DrawPoissonOfGamma(result, 1.0 / dispersion, mu * dispersion);
  }
};

template <class Distribution>
constexpr bool kHasTwo = Distribution::kParameters.size() == 2;

template <class Distribution>
struct WithNumbers : Creation {
  double first = Distribution::kParameters.front().by_default;
  double second = Distribution::kParameters.back().by_default;

  void Run(Output& out) const override { Draw(Prepare(out)); }

  template <class T>
  static void Declare(OpBuilder<T>& op) {
    const std::array members = {&WithNumbers::first, &WithNumbers::second};
    for (size_t i = 0; const Parameter& parameter : Distribution::kParameters) {
      op.Optional(parameter.name, members[i++], parameter.doc, parameter.bounds);
    }
  }

 protected:
  void Draw(const Array& result) const {
    if constexpr (kHasTwo<Distribution>) {
      Distribution::Draw(result, first, second);
    } else {
      Distribution::Draw(result, first);
    }
  }
};

template <class Distribution>
struct Like : WithNumbers<Distribution> {
  const Array* data = nullptr;

  void Run(Output& out) const override {
    this->Draw(out.Prepare(data->shape(), data->dtype(), data->device()));
  }
};

template <class Distribution>
struct WithArrays : Creation {
  const Array* first = nullptr;
  const Array* second = nullptr;

  void Run(Output& out) const override {
    constexpr auto& kParameters = Distribution::kParameters;
    Dims full = first->shape();
    for (const int64_t size : shape.value_or(Dims())) full.push_back(size);
    const Array& result = out.Prepare(full, ResultDType(out), first->device());
    if constexpr (kHasTwo<Distribution>) {
      RequireSameShape(*second, kParameters[1].name_as_array, *first, kParameters[0].name_as_array);
      Distribution::Draw(result, Checked(*first, kParameters[0], result),
                         Checked(*second, kParameters[1], result));
    } else {
      Distribution::Draw(result, Checked(*first, kParameters[0], result));
    }
  }

  static void Declare(OpBuilder<WithArrays>& op) {
    const std::array members = {&WithArrays::first, &WithArrays::second};
    for (size_t i = 0; const Parameter& parameter : Distribution::kParameters) {
      op.Required(parameter.name_as_array, members[i++], parameter.doc);
    }
    op.Optional("shape", &WithArrays::shape, "The shape of each distribution's samples.")
        .Optional("dtype", &WithArrays::dtype, "The result's dtype.");
  }

 private:
  // As float64 on the host, lined up with the result's first axes.
  static Array Checked(const Array& x, const Parameter& parameter, const Array& result) {
    RequireDType(x.dtype(), kRealNumberTypes, parameter.name_as_array);
    const Array host = CopyOf(x, DType::kFloat64, Device());
    for (const double value : std::span(reinterpret_cast<double*>(host.data()), host.size())) {
      parameter.bounds.Check(value, parameter.name_as_array);
    }
    Dims padded = x.shape();
    while (padded.size() < result.ndim()) padded.push_back(1);
    return Reshaped(host, padded);
  }
};

struct RandomInteger : Creation {
  int64_t low = 0;
  int64_t high = 0;

  void Run(Output& out) const override {
    nd::random::Randint(Scalar(low), Scalar(high), Prepare(out, DType::kInt32));
  }
};

// The names start with an underscore, and all but `like` also go without it.
template <class Distribution>
void AddForms(OpRegistry& ops, const char* with_numbers, const char* like, const char* with_arrays,
              const char* doc) {
  using Numbers = WithNumbers<Distribution>;
  ops.Add<Numbers>(with_numbers, doc).With(Numbers::Declare).With(ShapeContextAndDType);
  ops.Add<Like<Distribution>>(like, doc).With(Data).With(Numbers::Declare);
  ops.Add<WithArrays<Distribution>>(with_arrays, doc).With(WithArrays<Distribution>::Declare);
  ops.Alias(with_numbers, {with_numbers + 1});
  ops.Alias(with_arrays, {with_arrays + 1});
}

}  // namespace

void RegisterRandom(OpRegistry& ops) {
  AddForms<Uniform>(ops, "_random_uniform", "_random_uniform_like", "_sample_uniform",
                    "Samples uniformly from [low, high).");
  AddForms<Normal>(ops, "_random_normal", "_random_normal_like", "_sample_normal",
                   "Samples from a normal distribution.");
  AddForms<Gamma>(ops, "_random_gamma", "_random_gamma_like", "_sample_gamma",
                  "Samples from a gamma distribution.");
  AddForms<Exponential>(ops, "_random_exponential", "_random_exponential_like",
                        "_sample_exponential", "Samples from an exponential distribution.");
  AddForms<Poisson>(ops, "_random_poisson", "_random_poisson_like", "_sample_poisson",
                    "Samples from a Poisson distribution.");
  AddForms<NegativeBinomial>(ops, "_random_negative_binomial", "_random_negative_binomial_like",
                             "_sample_negative_binomial",
                             "Samples the number of failures before k successes.");
  AddForms<GeneralizedNegativeBinomial>(
      ops, "_random_generalized_negative_binomial", "_random_generalized_negative_binomial_like",
      "_sample_generalized_negative_binomial",
      "Samples from a negative binomial distribution, given its mean and dispersion.");

  ops.Add<RandomInteger>("_random_randint", "Samples integers from [low, high), as int32.")
      .Required("low", &RandomInteger::low, "The least sample.")
      .Required("high", &RandomInteger::high, "One more than the greatest sample.")
      .With(ShapeContextAndDType);

  ops.Alias("_random_uniform", {"uniform"});
  ops.Alias("_random_normal", {"normal"});
  ops.Alias("_random_randint", {"random_randint"});
}

}  // namespace ndforge::mxnet
