// Reductions, whose results keep the input's dtype.

#include "mxnet/operators/operators.h"
#include "ops/math/reduction.h"

namespace ndforge::mxnet {
namespace {

struct AlongAxes : Adapter {
  const Array* data = nullptr;
  std::optional<Dims> axis;
  bool keepdims = false;
  bool exclude = false;

 protected:
  // An empty list means all of them.
  std::optional<Dims> Axes() const {
    if (!axis || axis->empty()) return std::nullopt;
    const AxisSet named = NormalizeAxes(*axis, data->ndim());
    Dims axes;
    for (int i = 0; i < data->ndim(); ++i) {
      if (named[i] != exclude) axes.push_back(i);
    }
    return axes;
  }
};

Array Sum(const Array& x, const nd::Axes& axis, bool keepdims) {
  return nd::Sum(x, axis, keepdims);
}

template <auto kOp>
struct Reduce : AlongAxes {
  void Run(Output& out) const override {
    Deliver(kOp(*data, Axes(), keepdims), data->dtype(), out);
  }
};

template <auto kOp, int kNeutral>
struct SkippingNaN : AlongAxes {
  void Run(Output& out) const override {
    const Array numbers = nd::Where(nd::IsNan(*data), kNeutral, *data);
    Deliver(kOp(numbers, Axes(), keepdims), data->dtype(), out);
  }
};

struct Norm : AlongAxes {
  int64_t ord = 2;
  std::optional<DType> out_dtype;

  void Run(Output& out) const override {
    Deliver(nd::Norm(*data, Axes(), keepdims, static_cast<double>(ord)),
            out_dtype.value_or(data->dtype()), out);
  }
};

template <auto kOp>
struct Position : Adapter {
  const Array* data = nullptr;
  std::optional<int64_t> axis;
  bool keepdims = false;

  void Run(Output& out) const override { DeliverPositions(kOp(*data, axis, keepdims), *data, out); }
};

struct Cumsum : OfData {
  std::optional<int64_t> axis;
  std::optional<DType> dtype;

  Array Compute() const override { return nd::Cumsum(*data, axis, dtype.value_or(data->dtype())); }
};

template <class T>
void AxisAndKeepdims(OpBuilder<T>& op) {
  op.With(Data)
      .Optional("axis", &T::axis, "What to reduce. By default everything.")
      .Optional("keepdims", &T::keepdims, kKeepdimsDoc);
}

template <class T>
void AddReduction(OpRegistry& ops, const char* name, const char* doc) {
  ops.Add<T>(name, doc)
      .With(AxisAndKeepdims)
      .Optional("exclude", &T::exclude, "Whether to reduce the other axes instead.");
}

}  // namespace

void RegisterReductions(OpRegistry& ops) {
  AddReduction<Reduce<Sum>>(ops, "sum", "The sum.");
  AddReduction<Reduce<nd::Mean>>(ops, "mean", "The mean.");
  AddReduction<Reduce<nd::Prod>>(ops, "prod", "The product.");
  AddReduction<Reduce<nd::Max>>(ops, "max", "The greatest element.");
  AddReduction<Reduce<nd::Min>>(ops, "min", "The least element.");
  AddReduction<SkippingNaN<Sum, 0>>(ops, "nansum", "The sum of what is not NaN.");
  AddReduction<SkippingNaN<nd::Prod, 1>>(ops, "nanprod", "The product of what is not NaN.");
  ops.Alias("sum", {"sum_axis"});
  ops.Alias("max", {"max_axis"});
  ops.Alias("min", {"min_axis"});

  ops.Add<Norm>("norm", "The vector norm.")
      .With(Data)
      .Optional("ord", &Norm::ord, "The order.")
      .Optional("axis", &Norm::axis, "What to reduce. By default everything.")
      .Optional("out_dtype", &Norm::out_dtype, "By default the input's.")
      .Optional("keepdims", &Norm::keepdims, kKeepdimsDoc);

  ops.Add<Position<nd::Argmax>>("argmax", "The index of the greatest element.")
      .With(AxisAndKeepdims);
  ops.Add<Position<nd::Argmin>>("argmin", "The index of the least element.").With(AxisAndKeepdims);

  ops.Add<Cumsum>("cumsum", "The running sums.")
      .With(Data)
      .Optional("axis", &Cumsum::axis, "By default the input is flattened.")
      .Optional("dtype", &Cumsum::dtype, "By default the input's.");
}

}  // namespace ndforge::mxnet
