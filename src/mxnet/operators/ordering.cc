// Sorting, and picking the greatest or least elements.

#include "launch/copy.h"
#include "launch/sort.h"
#include "mxnet/operators/operators.h"
#include "mxnet/operators/tuples.h"

namespace ndforge::mxnet {
namespace {

struct Ordered : Adapter {
  const Array* data = nullptr;
  MaybeInt axis{-1};

 protected:
  // With no axis, the whole input is one line.
  Array Lines() const { return axis.value ? *data : nd::Reshape(*data, Dims{-1}); }
  int Along() const { return axis.value ? NormalizeAxis(*axis.value, data->ndim()) : 0; }
  int64_t Length() const { return axis.value ? data->shape()[Along()] : data->size(); }

  Array AsIndices(const Array& positions, DType dtype) const {
    RequireExactIndices(dtype, Length(), "pass int64");
    return Contiguous(positions, dtype, positions.device());
  }
};

struct Sort : Ordered {
  bool is_ascend = true;

  void Run(Output& out) const override { Deliver(nd::Sort(Lines(), Along(), !is_ascend), out); }
};

struct Argsort : Sort {
  DType dtype = DType::kFloat32;

  void Run(Output& out) const override {
    Deliver(AsIndices(nd::Argsort(Lines(), Along(), !is_ascend), dtype), out);
  }
};

struct TopK : Ordered {
  enum class Gives : uint8_t { kValue, kIndices, kMask, kBoth };

  int64_t k = 1;
  Gives ret_typ = Gives::kIndices;
  bool is_ascend = false;
  DType dtype = DType::kFloat32;

  void Run(Output& out) const override { DeliverAll(Results(), out); }

 private:
  std::vector<Array> Results() const {
    const Array lines = Lines();
    const auto [values, positions] = nd::TopK(lines, k > 0 ? k : Length(), Along(), !is_ascend);
    if (ret_typ == Gives::kValue) return {values};
    if (ret_typ == Gives::kMask) return {MaskOf(positions, lines.shape())};
    if (ret_typ == Gives::kIndices) return {AsIndices(positions, dtype)};
    return {values, AsIndices(positions, dtype)};
  }

  Array MaskOf(const Array& positions, const Dims& shape) const {
    const Array mask = nd::Zeros(shape, data->dtype(), data->device());
    const Element one = Scalar(true).As(mask.dtype());
    AtPositions(mask, positions, Along(), [&](const Selection& at) { Scatter(at, one); });
    return Reshaped(mask, data->shape());
  }
};

template <class T>
void DataAndAxis(OpBuilder<T>& op) {
  op.With(Data).Optional("axis", &T::axis, "The axis to order. With None, the input is flattened.");
}

template <class T>
void Direction(OpBuilder<T>& op) {
  op.Optional("is_ascend", &T::is_ascend, "Whether the least comes first.");
}

template <class T>
void IndexType(OpBuilder<T>& op) {
  op.Optional("dtype", &T::dtype, "That of the indices, which it must hold exactly.");
}

}  // namespace

void RegisterOrdering(OpRegistry& ops) {
  ops.Add<Sort>("sort", "The elements in order.").With(DataAndAxis).With(Direction);
  ops.Add<Argsort>("argsort", "The indices that put the elements in order.")
      .With(DataAndAxis)
      .With(Direction)
      .With(IndexType);
  ops.Add<TopK>("topk", "The greatest or least elements, in order.")
      .With(DataAndAxis)
      .Optional("k", &TopK::k, "How many. Below 1, all of them.")
      .Choice("ret_typ", &TopK::ret_typ, {"value", "indices", "mask", "both"},
              "Whether to give them, their indices, ones in their places, or the first two.")
      .With(Direction)
      .With(IndexType)
      .Result(NDF_RESULT_LIST);
}

}  // namespace ndforge::mxnet
