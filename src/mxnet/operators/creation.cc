#include "mxnet/operators/creation.h"

#include "core/views.h"
#include "launch/copy.h"
#include "mxnet/operators/operators.h"

namespace ndforge::mxnet {
namespace {

struct Full : Creation {
  Scalar value;

  void Run(Output& out) const override {
    const DType type = ResultDType(out);
    out.Set(
        nd::Full(ResultShape(out), CastNumber(value, type), type, ResultDevice(out), out.given()));
  }
};

struct Ones : Full {
  Ones() { value = Scalar(true); }
};

template <bool kValue>
struct FullLike : OfData {
  Array Compute() const override {
    return nd::Full(data->shape(), Scalar(kValue), data->dtype(), data->device());
  }
};

struct Eye : Creation {
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t k = 0;

  void Run(Output& out) const override {
    out.Set(nd::Eye(rows, columns > 0 ? columns : rows, k, ResultDType(out), ResultDevice(out),
                    out.given()));
  }
};

struct Range : Creation {
  double start = 0;
  std::optional<double> stop;
  double step = 1;
  int64_t repeat = 1;
  bool infer_range = false;

  void Run(Output& out) const override {
    const Array once = nd::Arange(Scalar(start), std::optional<Scalar>(stop), Scalar(step),
                                  DType::kFloat64, ResultDevice(out));
    Deliver(repeat == 1 ? once : nd::Repeat(once, repeat), ResultDType(out), out);
  }
};

struct Linspace : Creation {
  double start = 0;
  double stop = 0;
  int64_t num = 0;
  bool endpoint = true;

  void Run(Output& out) const override {
    Deliver(nd::Linspace(Scalar(start), Scalar(stop), num, endpoint, DType::kFloat64,
                         ResultDevice(out)),
            ResultDType(out), out);
  }
};

template <bool kIsTotal>
struct Sizes : OfData {
  Array Compute() const override {
    const Dims sizes = kIsTotal ? Dims{data->size()} : data->shape();
    return CopyOf(BorrowHost(sizes.data(), {sizes.size()}, DType::kInt64), DType::kInt64,
                  data->device());
  }
};

}  // namespace

void RegisterCreation(OpRegistry& ops) {
  ops.Add<Full>("_zeros", "An array of zeros.").With(ShapeContextAndDType);
  ops.Add<Ones>("_ones", "An array of ones.").With(ShapeContextAndDType);
  ops.Add<Full>("_full", "An array with one value everywhere.")
      .With(ShapeContextAndDType)
      .Required("value", &Full::value, "The value.");
  ops.Add<Full>("_set_value", "Fills out with one value.")
      .Required("src", &Full::value, "The value.");
  ops.Add<FullLike<false>>("zeros_like", "Zeros, in the input's shape and dtype.").With(Data);
  ops.Add<FullLike<true>>("ones_like", "Ones, in the input's shape and dtype.").With(Data);

  ops.Add<Eye>("_eye", "A matrix with ones on a diagonal.")
      .Required("N", &Eye::rows, "The number of rows.")
      .Optional("M", &Eye::columns, "The number of columns, or 0 for as many.")
      .Optional("k", &Eye::k, "The diagonal. Positive ones lie above the main one.")
      .With(ContextAndDType);

  ops.Add<Range>("_arange", "Values from start up to stop.")
      .Required("start", &Range::start, "The first value, or with no stop, the stop.")
      .Optional("stop", &Range::stop, "The value to stop before.")
      .Optional("step", &Range::step, "The distance between values.")
      .Optional("repeat", &Range::repeat, "How many times each value appears.")
      .Optional("infer_range", &Range::infer_range, "Ignored.")
      .With(ContextAndDType);

  ops.Add<Linspace>("_linspace", "Evenly spaced values.")
      .Required("start", &Linspace::start, "The first value.")
      .Required("stop", &Linspace::stop, "The end of the interval.")
      .Required("num", &Linspace::num, "The number of values.")
      .Optional("endpoint", &Linspace::endpoint, "Whether stop is the last value.")
      .With(ContextAndDType);

  ops.Add<Sizes<false>>("shape_array", "The input's shape, as int64.").With(Data);
  ops.Add<Sizes<true>>("size_array", "The input's number of elements, as int64.").With(Data);
}

}  // namespace ndforge::mxnet
