// The layers that a dense network needs.

#include <limits>

#include "core/views.h"
#include "launch/copy.h"
#include "mxnet/operators/operators.h"

namespace ndforge::mxnet {
namespace {

struct FullyConnected : OfData {
  const Array* weight = nullptr;
  const Array* bias = nullptr;
  int64_t num_hidden = 0;
  bool no_bias = false;
  bool flatten = true;

  Array Compute() const override {
    if (weight->ndim() != 2 || weight->shape()[0] != num_hidden) {
      Refuse("weight must have {} rows, but has shape {}", num_hidden, weight->shape());
    }
    if (no_bias != (bias == nullptr)) Refuse("takes a bias unless no_bias is true");
    const int64_t rows = data->shape()[NormalizeAxis(0, data->ndim())];
    const Array x = flatten ? nd::Reshape(*data, Dims{rows, weight->shape()[1]}) : *data;
    return nd::Linear(x, *weight, bias);
  }
};

struct Activation : OfData {
  enum class Type : uint8_t { kRelu, kSigmoid, kTanh, kSoftRelu, kSoftSign };

  Type type = Type::kRelu;

  Array Compute() const override {
    const Array& x = *data;
    switch (type) {
      case Type::kRelu: return nd::Relu(x);
      case Type::kSigmoid: return nd::Sigmoid(x);
      case Type::kTanh: return nd::Tanh(x);
      case Type::kSoftSign: return Softsign(x);
      default: {
        const Array zeros = nd::Zeros(x.shape(), x.dtype(), x.device());
        return nd::LogSumExp(nd::Stack(std::array{x, zeros}), Dims{0});
      }
    }
  }
};

struct LeakyRelu : OfData {
  enum class Type : uint8_t { kLeaky, kElu, kSelu, kGelu, kPrelu };

  const Array* gamma = nullptr;
  Type type = Type::kLeaky;
  double slope = 0.25;
  double unused_bound = 0;

  Array Compute() const override {
    const Array& x = *data;
    const auto below_zero = [&](const Array& values) {
      return nd::Where(nd::Greater(x, 0), x, values);
    };
    const auto elu = [&](double depth) {
      return below_zero(nd::Multiply(nd::Expm1(nd::Clip(x, {}, 0)), depth));
    };
    switch (type) {
      case Type::kLeaky: return below_zero(x * slope);
      case Type::kElu: return elu(slope);
      case Type::kSelu: return elu(1.6732632423543772) * 1.0507009873554805;
      case Type::kGelu: return nd::Gelu(x);
      default: return below_zero(x * ChannelSlopes());
    }
  }

 private:
  // A vector has one slope for each index of axis 1.
  Array ChannelSlopes() const {
    if (gamma == nullptr) Refuse("prelu needs gamma");
    Array slopes = *gamma;
    while (gamma->ndim() == 1 && slopes.ndim() < data->ndim() - 1) slopes = InsertAxis(slopes, 1);
    return slopes;
  }
};

struct HardSigmoid : OfData {
  double alpha = 0.2;
  double beta = 0.5;

  Array Compute() const override {
    return nd::Clip(nd::Add(beta, *data, nullptr, Scalar(alpha)), 0, 1);
  }
};

struct SmoothL1 : OfData {
  double sigma = 1;

  Array Compute() const override {
    const double knee = 1 / (sigma * sigma);
    const Array size = nd::Abs(*data);
    return nd::Where(nd::Less(size, knee), nd::Square(*data) / (2 * knee), size - knee / 2);
  }
};

struct Dropout : OfData, DrawsOnce {
  enum class Mode : uint8_t { kTraining, kAlways };

  double p = 0.5;
  Mode mode = Mode::kTraining;
  Dims axes;
  std::optional<bool> cudnn_off;

  Array Compute() const override {
    if (!modes.is_training && mode == Mode::kTraining) return *data;
    if (axes.empty()) return nd::Dropout(*data, p);
    Dims shape = data->shape();
    for (const int64_t axis : axes) shape[NormalizeAxis(axis, data->ndim())] = 1;
    const Array ones = nd::Full(shape, Scalar(true), data->dtype(), data->device());
    return *data * nd::Dropout(ones, p);
  }
};

template <auto kOp, int kSign = 1>
struct Softmax : OfData {
  const Array* length = nullptr;
  int64_t axis = -1;
  std::optional<double> temperature;
  std::optional<DType> dtype;
  std::optional<bool> use_length;

  Array Compute() const override {
    if (use_length.value_or(false) != (length != nullptr)) {
      Refuse("a length and use_length=True go together, and only softmax takes them");
    }
    const Array x = nd::AsType(*data, dtype.value_or(data->dtype()));
    const double divisor = kSign * temperature.value_or(1);
    const Array scaled = divisor == 1 ? x : x / divisor;
    return length == nullptr ? kOp(scaled, {axis}) : WithinLengths(scaled);
  }

 private:
  // Past each line's length the result and the gradient are 0, whatever `x` holds there.
  Array WithinLengths(const Array& x) const {
    const int along = NormalizeAxis(axis, x.ndim());
    Dims lines = x.shape();
    lines.erase(along);
    if (length->shape() != lines && !(lines.empty() && length->shape() == Dims{1})) {
      Refuse("length must have shape {}, which is data's without axis {}, but has shape {}", lines,
             along, length->shape());
    }
    Dims kept = x.shape();
    kept[along] = 1;
    const Array ends = Reshaped(nd::AsType(length->Detached(), DType::kInt64), kept);
    Dims line = Dims::Filled(x.ndim(), 1);
    line[along] = x.shape()[along];
    const Array positions = Reshaped(
        nd::Arange(Scalar(line[along]), {}, Scalar(int64_t{1}), DType::kInt64, x.device()), line);
    const Array is_inside = nd::Less(positions, ends);
    const Array masked = nd::Where(is_inside, x, -std::numeric_limits<double>::infinity());
    // A line of nothing but -inf would give NaN.
    const Array finite = nd::Where(nd::Greater(ends, 0), masked, 0);
    return nd::Where(is_inside, kOp(finite, {axis}), 0);
  }
};

struct LayerNorm : OfData {
  const Array* gamma = nullptr;
  const Array* beta = nullptr;
  int64_t axis = -1;
  double eps = 1e-5;
  bool output_mean_var = false;

  Array Compute() const override {
    if (output_mean_var) Fail(NDF_UNSUPPORTED, "output_mean_var is unsupported");
    const int along = NormalizeAxis(axis, data->ndim());
    const int last = data->ndim() - 1;
    return SwapAxes(nd::LayerNorm(SwapAxes(*data, along, last), gamma, beta, {last}, eps), along,
                    last);
  }
};

struct CrossEntropy : OfData {
  const Array* label = nullptr;

  Array Compute() const override {
    return nd::CrossEntropy(*data, nd::AsType(label->Detached(), DType::kInt64),
                            nd::LossReduction::kSum);
  }
};

template <class T>
void SoftmaxSettings(OpBuilder<T>& op) {
  op.Optional("axis", &T::axis, "The axis to normalize over.")
      .Optional("temperature", &T::temperature, "What to divide the input by.")
      .Optional("dtype", &T::dtype, "By default the input's.")
      .Optional("use_length", &T::use_length, "Whether softmax is given a length.");
}

}  // namespace

void RegisterLayers(OpRegistry& ops) {
  ops.Add<FullyConnected>("FullyConnected", "dot(data, weight.T) + bias.")
      .With(Data)
      .Required("weight", &FullyConnected::weight, "A matrix with num_hidden rows.")
      .Optional("bias", &FullyConnected::bias, "One value for each of those.")
      .Required("num_hidden", &FullyConnected::num_hidden, "The number of outputs.")
      .Optional("no_bias", &FullyConnected::no_bias, "Whether there is no bias.")
      .Optional("flatten", &FullyConnected::flatten, "Whether all axes but the first are inputs.");

  ops.Add<Activation>("Activation", "An activation function.")
      .With(Data)
      .Choice("act_type", &Activation::type, {"relu", "sigmoid", "tanh", "softrelu", "softsign"},
              "Which.");

  ops.Add<LeakyRelu>("LeakyReLU", "An activation function that is not flat below 0.")
      .With(Data)
      .Optional("gamma", &LeakyRelu::gamma, "The slopes for prelu.")
      .Choice("act_type", &LeakyRelu::type, {"leaky", "elu", "selu", "gelu", "prelu"}, "Which.")
      .Optional("slope", &LeakyRelu::slope, "The factor below 0, for leaky and elu.")
      .Optional("lower_bound", &LeakyRelu::unused_bound, "Ignored: there is no rrelu.")
      .Optional("upper_bound", &LeakyRelu::unused_bound, "Ignored too.");

  ops.Add<HardSigmoid>("hard_sigmoid", "clip(alpha * x + beta, 0, 1).")
      .With(Data)
      .Optional("alpha", &HardSigmoid::alpha, "The slope.")
      .Optional("beta", &HardSigmoid::beta, "The value at 0.");

  ops.Add<SmoothL1>("smooth_l1", "abs(x), rounded off into a parabola near 0.")
      .With(Data)
      .Optional("scalar", &SmoothL1::sigma, "The parabola ends at 1 / scalar^2.", kPositive);

  ops.Add<Dropout>("Dropout", "Zeroes elements at random, and scales the others up.")
      .With(Data)
      .Optional("p", &Dropout::p, "The probability of a zero.", kProbability)
      .Choice("mode", &Dropout::mode, {"training", "always"}, "When to drop anything.")
      .Optional("axes", &Dropout::axes, "Axes along which all elements share their fate.")
      .Optional("cudnn_off", &Dropout::cudnn_off, "Ignored.");

  using PlainSoftmax = Softmax<nd::Softmax>;
  ops.Add<PlainSoftmax>("softmax", "exp(x) / sum(exp(x)).")
      .With(Data)
      .Optional("length", &PlainSoftmax::length,
                "How many elements of each line count. The rest give 0.")
      .With(SoftmaxSettings);
  ops.Add<Softmax<nd::Softmax, -1>>("softmin", "softmax(-x).").With(Data).With(SoftmaxSettings);
  ops.Add<Softmax<nd::LogSoftmax>>("log_softmax", "log(softmax(x)).")
      .With(Data)
      .With(SoftmaxSettings);

  ops.Add<LayerNorm>("LayerNorm", "(data - mean) / sqrt(var + eps) * gamma + beta.")
      .With(Data)
      .Required("gamma", &LayerNorm::gamma, "The gain.")
      .Required("beta", &LayerNorm::beta, "The shift.")
      .Optional("axis", &LayerNorm::axis, "The axis of the mean and the variance.")
      .Optional("eps", &LayerNorm::eps, "What keeps the divisor above 0.")
      .Optional("output_mean_var", &LayerNorm::output_mean_var, "Must be false.");

  ops.Add<CrossEntropy>("softmax_cross_entropy", "The sum of -log_softmax(data) at each label.")
      .With(Data)
      .Required("label", &CrossEntropy::label, "One class for each row.");
}

}  // namespace ndforge::mxnet
