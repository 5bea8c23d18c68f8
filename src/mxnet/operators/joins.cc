// Operators that take or give several arrays.

#include "core/views.h"
#include "mxnet/operators/operators.h"
#include "mxnet/operators/tuples.h"

namespace ndforge::mxnet {
namespace {

struct OfMany : Adapter {
  Arrays inputs;
  std::optional<int64_t> num_args;

 protected:
  std::vector<Array> Inputs() const {
    if (inputs.empty()) Refuse("needs at least one array");
    std::vector<Array> arrays;
    for (const Array* input : inputs) {
      RequireDType(input->dtype(), {inputs[0]->dtype()}, "each input");
      arrays.push_back(*input);
    }
    return arrays;
  }
};

template <auto kOp, int64_t kAxis>
struct Join : OfMany {
  int64_t axis = kAxis;

  void Run(Output& out) const override { Deliver(kOp(Inputs(), axis), out); }
};

struct AddAll : OfMany {
  void Run(Output& out) const override {
    Array total;
    for (const Array& term : Inputs()) {
      RequireSameShape(term, "another", *inputs[0], "the first input");
      total = total.is_none() ? term : total + term;
    }
    Deliver(total, out);
  }
};

struct Splitting : Adapter {
  const Array* data = nullptr;
  int64_t axis = 1;
  bool squeeze_axis = false;

 protected:
  // Each part runs from its start to the next.
  void SplitAt(const std::vector<int64_t>& starts, Output& out) const {
    const int along = NormalizeAxis(axis, data->ndim());
    std::vector<Array> parts;
    for (size_t i = 0; i < starts.size(); ++i) {
      const auto stop = i + 1 < starts.size() ? std::optional(starts[i + 1]) : std::nullopt;
      const Array part = SliceAxis(*data, along, {starts[i], stop});
      parts.push_back(squeeze_axis ? nd::Squeeze(part, Dims{along}) : part);
    }
    DeliverAll(parts, out);
  }

  std::vector<int64_t> EqualStarts(int64_t count) const {
    const int64_t size = data->shape()[NormalizeAxis(axis, data->ndim())];
    if (count < 1 || count > size || size % count != 0) {
      Refuse("axis {} of shape {} does not split into {} equal parts", axis, data->shape(), count);
    }
    std::vector<int64_t> starts;
    for (int64_t start = 0; start < size; start += size / count) starts.push_back(start);
    return starts;
  }
};

struct Split : Splitting {
  int64_t num_outputs = 0;

  void Run(Output& out) const override { SplitAt(EqualStarts(num_outputs), out); }
};

struct SplitAtIndices : Splitting {
  MaybeInts indices;
  int64_t sections = 0;

  void Run(Output& out) const override {
    std::vector<int64_t> starts;
    for (const MaybeInt& index : indices) starts.push_back(index.value.value_or(0));
    SplitAt(sections > 0 ? EqualStarts(sections) : starts, out);
  }
};

template <class T>
void ManyInputs(OpBuilder<T>& op) {
  op.Required("data", &T::inputs, "The inputs, of one dtype.")
      .Optional("num_args", &T::num_args, "Ignored: the inputs are counted.");
}

template <class T>
void AxisToSplit(OpBuilder<T>& op) {
  op.Optional("axis", &T::axis, "The axis to split.")
      .Optional("squeeze_axis", &T::squeeze_axis, "Whether to drop it, once its size is one.")
      .Result(NDF_RESULT_LIST);
}

}  // namespace

void RegisterJoins(OpRegistry& ops) {
  using Concat = Join<nd::Concat, 1>;
  using Stack = Join<nd::Stack, 0>;
  ops.Add<Concat>("Concat", "Joins arrays along an axis.")
      .With(ManyInputs)
      .Optional("dim", &Concat::axis, "The axis.");
  ops.Add<Stack>("stack", "Joins arrays along a new axis.")
      .With(ManyInputs)
      .Optional("axis", &Stack::axis, "The new axis.");
  ops.Add<AddAll>("add_n", "The sum of arrays of one shape.").With(ManyInputs);

  ops.Add<Split>("SliceChannel", "Splits an axis into equal parts.")
      .With(Data)
      .Required("num_outputs", &Split::num_outputs, "How many.")
      .With(AxisToSplit);
  ops.Add<SplitAtIndices>("_split_v2", "Splits an axis.")
      .With(Data)
      .Required("indices", &SplitAtIndices::indices, "Where each part starts.")
      .With(AxisToSplit)
      .Optional("sections", &SplitAtIndices::sections, "If above 0, the number of equal parts.");

  ops.Alias("Concat", {"concat"});
  ops.Alias("add_n", {"ElementWiseSum"});
  ops.Alias("SliceChannel", {"split"});
}

}  // namespace ndforge::mxnet
