// Samplers whose parameters may be arrays. An element then has the bits that its own parameters
// would give as scalars.

#include <array>

#include "autograd/tape.h"
#include "base/long_call.h"
#include "core/views.h"
#include "launch/copy.h"
#include "launch/map.h"
#include "ops/native_ops.h"
#include "ops/ops.h"
#include "ops/random/random.h"
#include "ops/random/sampler_parameters.h"

namespace ndforge {
namespace {

double RealValue(const Scalar& value, const char* name) {
  if (const DType kind = value.DefaultDType(); kind == DType::kComplex64 || kind == DType::kBool) {
    Fail(NDF_INVALID_TYPE, "{} must be a real number, but is {}", name, value);
  }
  return value.ToDouble();
}

// `Family` names two parameters, with their bounds, and the sampler that they give.
template <class Family>
struct OfOperands : RandomOp {
  ArrayOrScalar first = Scalar(Family::kFirstDefault);
  ArrayOrScalar second = Scalar(1.0);

  Sampler MakeSampler(DType result_dtype) const override {
    const std::array values = {RealValue(first.scalar, Family::kNames[0]),
                               RealValue(second.scalar, Family::kNames[1])};
    Check(values[0], values[1]);
    return Family::kSampler(values[0], values[1], result_dtype);
  }

 protected:
  // The array that supplies the result's defaults, or null if both are numbers.
  const Array* Model() const { return first.array != nullptr ? first.array : second.array; }

  DType DTypeWithArrays(const Output& out) const {
    const bool follows = kFloatTypes.Has(DefaultDType()) && kFloatTypes.Has(Model()->dtype());
    return ResultDType(out, follows ? Model()->dtype() : DefaultDType());
  }

  Dims ParameterShape() const { return BroadcastShapes(ShapeOf(first), ShapeOf(second)); }

  Dims ShapeWithArrays(const Output& out) const {
    const Dims both = ParameterShape();
    const Dims& result_shape = shape || out.given() != nullptr ? ResultShape(out) : both;
    // NOLINTNEXTLINE(readability-suspicious-call-argument): the parameters are what stretch.
    if (!BroadcastsTo(both, result_shape)) {
      Refuse("the parameters have shape {}, which does not broadcast to the result's {}", both,
             result_shape);
    }
    return result_shape;
  }

  static const Dims& ShapeOf(const ArrayOrScalar& x) {
    return x.array != nullptr ? x.array->shape() : kScalarShape;
  }

  static void Check(double a, double b) {
    Family::kBounds[0].Check(a, Family::kNames[0]);
    Family::kBounds[1].Check(b, Family::kNames[1]);
  }

  // For when the arrays have no values.
  void CheckNumbers() const {
    for (int i = 0; const ArrayOrScalar* x : {&first, &second}) {
      const char* name = Family::kNames[i];
      if (x->array == nullptr) Family::kBounds[i].Check(RealValue(x->scalar, name), name);
      ++i;
    }
  }

  static Array OnHost(const ArrayOrScalar& x, const char* name, const Dims& both) {
    Array host(both, DType::kFloat64, Device());
    if (x.array == nullptr) {
      Fill(host, Scalar(RealValue(x.scalar, name)).As(DType::kFloat64));
    } else {
      RequireDType(x.array->dtype(), kRealNumberTypes, name);
      Copy(host, *x.array);
    }
    return host;
  }
};

// Transforms standard samples on the device. `Family` turns a pair of parameters into kCount inputs
// for its elementwise Formula.
template <class Family>
struct Transformed : OfOperands<Family> {
  using OfOperands<Family>::first, OfOperands<Family>::second;

  static constexpr OpOutput kStandard{1};

  void Run(Output& out) const override {
    if (this->Model() == nullptr) return RandomOp::Run(out);
    const DType result_dtype = this->DTypeWithArrays(out);
    RequireDType(result_dtype, kFloatTypes, "a result with arrays as parameters");
    const Dims result_shape = this->ShapeWithArrays(out);
    const Device result_device = this->ResultDevice(out, this->Model()->device());
    if (result_device.is_meta()) {
      this->CheckNumbers();
      this->Prepare(result_shape, result_dtype, result_device, out);
      return out.Save(kStandard, Array(result_shape, ComputeType(result_dtype), result_device));
    }
    const auto inputs = InputsFor(this->ParameterShape(), result_dtype, result_device);
    const Array& result = this->Prepare(result_shape, result_dtype, result_device, out);
    const DType compute = ComputeType(result_dtype);
    const Array standard = compute == result_dtype && !out.is_saving()
                               ? result
                               : Array(result_shape, compute, result_device);
    out.Save(kStandard, standard);
    this->Draw(Family::kSampler(0, 1, compute), standard);
    std::apply(
        [&](const auto&... input) {
          Map(typename Family::Formula(), compute, result, {standard, input...});
        },
        inputs);
  }

  void Differentiate(Tape& tape) const override {
    // With the standard sample held fixed.
    const auto backward = [](Grad g, InputGrad d_first, InputGrad d_second, Value standard) {
      if (d_first) d_first.Set(Family::FirstGradient(g, standard));
      if (d_second) d_second.Set(g * standard);
    };
    tape.SetBackward(Inputs(first, second), backward, kStandard);
  }

 private:
  // The host checks and rounds them, with the same code as for scalars.
  auto InputsFor(const Dims& both, DType result_dtype, Device result_device) const {
    std::array<Array, Family::kCount> inputs = {this->OnHost(first, Family::kNames[0], both),
                                                this->OnHost(second, Family::kNames[1], both)};
    for (size_t k = 2; k < inputs.size(); ++k) inputs[k] = Array(both, DType::kFloat64, Device());
    const auto at = [&](size_t k, int64_t i) -> double& {
      return reinterpret_cast<double*>(inputs[k].data())[i];
    };
    for (int64_t i = 0; i < inputs[0].size(); ++i) {
      this->Check(at(0, i), at(1, i));
      const auto values = Family::Inputs(at(0, i), at(1, i), result_dtype);
      for (size_t k = 0; k < inputs.size(); ++k) at(k, i) = values[k];
    }
    for (Array& input : inputs) input = CopyOf(input, ComputeType(result_dtype), result_device);
    return inputs;
  }
};

// For a family whose method depends on its parameters. The host draws for every device, one run of
// equal parameters at a time.
template <class Family>
struct ByRuns : OfOperands<Family> {
  DType DefaultDType() const override { return Family::kDefaultDType; }

  void Run(Output& out) const override {
    if (this->Model() == nullptr) return RandomOp::Run(out);
    const DType result_dtype = this->DTypeWithArrays(out);
    const DType sample_dtype = Family::kSampler(1, 1, result_dtype).dtype;
    const Dims result_shape = this->ShapeWithArrays(out);
    const Device result_device = this->ResultDevice(out, this->Model()->device());
    if (result_device.is_meta()) {
      this->CheckNumbers();
      this->Prepare(result_shape, result_dtype, result_device, out);
      return;
    }
    const Array samples(result_shape, sample_dtype, Device());
    AnnounceWork(16 * samples.size());
    const std::array parameters = {this->OnHost(this->first, Family::kNames[0], result_shape),
                                   this->OnHost(this->second, Family::kNames[1], result_shape)};
    // Any refusal comes before the draw is taken.
    ForEachRun(parameters, result_dtype, [](const Sampler&, int64_t, int64_t) {});
    const Array& result = this->Prepare(result_shape, result_dtype, result_device, out);
    const Stream stream = Generator::OrDefault(this->generator).TakeDraw();
    ForEachRun(parameters, result_dtype, [&](const Sampler& sampler, int64_t begin, int64_t end) {
      SampleRun(sampler, stream, StreamIndex(begin, result_shape), samples, begin, end);
    });
    Copy(result, samples);
  }

  void Differentiate(Tape& tape) const override {
    if (this->Model() != nullptr) tape.Forbid();
  }

 private:
  // A run's elements are consecutive in the stream, so it ends with a shard's row.
  void ForEachRun(const std::array<Array, 2>& parameters, DType dtype, const auto& visit) const {
    const auto* a = reinterpret_cast<const double*>(parameters[0].data());
    const auto* b = reinterpret_cast<const double*>(parameters[1].data());
    const Array& all = parameters[0];
    const int64_t row = this->shard && all.ndim() > 0 ? all.shape()[all.ndim() - 1] : all.size();
    for (int64_t row_end = row; row > 0 && row_end <= all.size(); row_end += row) {
      for (int64_t begin = row_end - row, end = begin; begin < row_end; begin = end) {
        this->Check(a[begin], b[begin]);
        while (end < row_end && a[end] == a[begin] && b[end] == b[begin]) ++end;
        visit(Family::kSampler(a[begin], b[begin], dtype), begin, end);
      }
    }
  }

  int64_t StreamIndex(int64_t position, const Dims& result_shape) const {
    if (!this->shard) return position;
    const Dims steps = RowMajorStrides(this->shard->full_shape);
    int64_t index = 0;
    for (int axis = result_shape.size() - 1; axis >= 0; position /= result_shape[axis--]) {
      index += (this->shard->offset[axis] + position % result_shape[axis]) * steps[axis];
    }
    return index;
  }
};

struct GammaFamily {
  static constexpr std::array kNames = {"alpha", "scale"};
  static constexpr std::array kBounds = {kPositive, kNonNegative};
  static constexpr double kFirstDefault = 1;
  static constexpr DType kDefaultDType = DType::kFloat32;
  static constexpr auto kSampler = GammaSampler;
};

// It has no second parameter.
struct PoissonFamily {
  static constexpr std::array kNames = {"lam", ""};
  static constexpr std::array kBounds = {Bounds{0, 1e15, "from 0 to 1e15"}, Bounds()};
  static constexpr double kFirstDefault = 1;
  static constexpr DType kDefaultDType = DType::kInt64;
  static constexpr auto kSampler = [](double lam, double /*unused*/, DType dtype) {
    return PoissonSampler(lam, dtype);
  };
};

struct NormalFamily {
  using Formula = scalar::ScaleAndShiftFn;
  static constexpr std::array kNames = {"loc", "scale"};
  static constexpr std::array kBounds = {kFinite, kNonNegative};
  static constexpr double kFirstDefault = 0;
  static constexpr auto kSampler = NormalSampler;
  static constexpr size_t kCount = 2;

  static Array FirstGradient(Grad grad, const Array& /*standard*/) { return grad; }

  static std::array<double, kCount> Inputs(double loc, double scale, DType dtype) {
    return {RoundParameter(loc, dtype, "loc"), RoundParameter(scale, dtype, "scale")};
  }
};

struct UniformFamily {
  using Formula = scalar::UniformFromFn;
  static constexpr std::array kNames = {"low", "high"};
  static constexpr std::array kBounds = {kFinite, kFinite};
  static constexpr double kFirstDefault = 0;
  static constexpr auto kSampler = UniformSampler;
  static constexpr size_t kCount = 5;

  static Array FirstGradient(Grad grad, const Array& standard) { return grad * (1.0 - standard); }

  static std::array<double, kCount> Inputs(double low, double high, DType dtype) {
    const scalar::Uniform p = UniformParameters(low, high, dtype);
    return {p.low, p.width, p.factor, p.values.least, p.values.greatest};
  }
};

template <class T>
void DrawInto(const Array& out, Term first, Term second) {
  T call;
  call.first = first;
  call.second = second;
  Dispatch(call, &out);
}

}  // namespace

void nd::random::Normal(Term loc, Term scale, const Array& out) {
  DrawInto<Transformed<NormalFamily>>(out, loc, scale);
}

void nd::random::Uniform(Term low, Term high, const Array& out) {
  DrawInto<Transformed<UniformFamily>>(out, low, high);
}

void nd::random::Gamma(Term alpha, Term scale, const Array& out) {
  DrawInto<ByRuns<GammaFamily>>(out, alpha, scale);
}

void nd::random::Poisson(Term lam, const Array& out) {
  DrawInto<ByRuns<PoissonFamily>>(out, lam, 1.0);
}

void RegisterRandomWithArraysOps(OpRegistry& ops) {
  using Normal = Transformed<NormalFamily>;
  ops.Add<Normal>("random.normal",
                  "Samples from a normal distribution.\n\n"
                  "No sample is further than 6.66 standard deviations from the mean (8.57 for "
                  "float64). A complex sample shares the variance between its parts. Parameters "
                  "that are arrays broadcast to the result, and supply its shape, dtype and device "
                  "if nothing else does.")
      .Optional("loc", &Normal::first, "The mean: a number or an array.")
      .Optional("scale", &Normal::second, "The standard deviation: a number or an array.")
      .With(AsSampler);

  using Uniform = Transformed<UniformFamily>;
  ops.Add<Uniform>("random.uniform",
                   "Samples uniformly from `[low, high)`.\n\n"
                   "Rounding never gives `high`, in any dtype. If the bounds are equal, every "
                   "sample is `low`. They may be arrays, as for `normal`.")
      .Optional("low", &Uniform::first, "The lower bound, which is included.")
      .Optional("high", &Uniform::second, "The upper bound, which is excluded.")
      .With(AsSampler);

  using Gamma = ByRuns<GammaFamily>;
  ops.Add<Gamma>("random.gamma",
                 "Samples from a gamma distribution, whose mean is `alpha * scale`.\n\n"
                 "The parameters may be arrays, as for `normal`, but get no gradient.")
      .Required("alpha", &Gamma::first, "The shape parameter.")
      .Optional("scale", &Gamma::second, "The scale, which is one over the rate.")
      .With(AsSampler);

  using Poisson = ByRuns<PoissonFamily>;
  ops.Add<Poisson>("random.poisson", "Samples from a Poisson distribution.")
      .Optional("lam", &Poisson::first, "The rate, which is also the mean: a number or an array.")
      .With(AsIntegerSampler)
      .With(MayRequireGrad);
}

}  // namespace ndforge
