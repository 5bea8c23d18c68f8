// Operators that rearrange one array. Unlike the native ops, they give copies.

#include "core/views.h"
#include "mxnet/operators/operators.h"
#include "mxnet/views.h"

namespace ndforge::mxnet {
namespace {

struct ReshapeByCodes : OfData {
  Dims shape;
  bool reverse = false;

  Array Compute() const override {
    return nd::Reshape(*data, ResolveCodes(data->shape(), shape, reverse));
  }
};

struct Flatten : OfData {
  Array Compute() const override {
    const int64_t rows = data->shape()[NormalizeAxis(0, data->ndim())];
    return nd::Reshape(*data,
                       Dims{rows, CountElements(Dims(data->shape().data() + 1, data->ndim() - 1))});
  }
};

struct AfterModel : OfData {
  const Array* model = nullptr;
};

using OptionalAxis = std::optional<int64_t>;

// The first of a run of axes, and the one after its last. Either may count from the end.
std::pair<int64_t, int64_t> AxisRange(const Array& x, std::string_view side, OptionalAxis begin,
                                      OptionalAxis end) {
  const auto from_start = [&](int64_t axis) { return axis < 0 ? axis + x.ndim() : axis; };
  const int64_t first = from_start(begin.value_or(0));
  const int64_t stop = from_start(end.value_or(x.ndim()));
  if ((begin || end) && (first < 0 || first >= stop || stop > x.ndim())) {
    Fail(NDF_OUT_OF_RANGE, "{0}_begin {1} and {0}_end {2} must span some of the axes of shape {3}",
         side, begin.value_or(0), end.value_or(x.ndim()), x.shape());
  }
  return {first, stop};
}

struct ReshapeLike : AfterModel {
  OptionalAxis lhs_begin;
  OptionalAxis lhs_end;
  OptionalAxis rhs_begin;
  OptionalAxis rhs_end;

  Array Compute() const override {
    const auto [cut_begin, cut_end] = AxisRange(*data, "lhs", lhs_begin, lhs_end);
    const auto [new_begin, new_end] = AxisRange(*model, "rhs", rhs_begin, rhs_end);
    Dims shape(data->shape().data(), cut_begin);
    for (int64_t axis = new_begin; axis < new_end; ++axis) shape.push_back(model->shape()[axis]);
    for (int64_t axis = cut_end; axis < data->ndim(); ++axis) shape.push_back(data->shape()[axis]);
    return nd::Reshape(*data, shape);
  }
};

template <auto kOp>
struct WithDims : OfData {
  Dims dims;

  Array Compute() const override { return kOp(*data, dims); }
};

// An empty list is the native op's default.
template <auto kOp>
struct WithAxes : OfData {
  std::optional<Dims> axes;

  Array Compute() const override { return kOp(*data, axes && axes->empty() ? std::nullopt : axes); }
};

struct Swap : OfData {
  int64_t dim1 = 0;
  int64_t dim2 = 0;

  Array Compute() const override {
    return SwapAxes(*data, NormalizeAxis(dim1, data->ndim()), NormalizeAxis(dim2, data->ndim()));
  }
};

struct Repeat : OfData {
  int64_t repeats = 0;
  std::optional<int64_t> axis;

  Array Compute() const override { return nd::Repeat(*data, repeats, axis); }
};

struct BroadcastToShape : OfData {
  Dims shape;

  Array Compute() const override {
    Dims target = shape;
    for (int i = 0; i < target.size() && target.size() == data->ndim(); ++i) {
      if (target[i] == 0 && !modes.has_numpy_shapes()) target[i] = data->shape()[i];
    }
    return BroadcastTo(*data, target);
  }
};

Array Stretched(const Array& x, const Dims& axes, const Dims& sizes) {
  if (axes.size() != sizes.size())
    Refuse("there are {} axes, but {} sizes", axes.size(), sizes.size());
  Dims target = x.shape();
  for (int i = 0; i < axes.size(); ++i) target[NormalizeAxis(axes[i], x.ndim())] = sizes[i];
  return BroadcastTo(x, target);
}

struct BroadcastAxes : OfData {
  Dims axis;
  Dims size;

  Array Compute() const override { return Stretched(*data, axis, size); }
};

struct BroadcastLike : AfterModel {
  std::optional<Dims> lhs_axes;
  std::optional<Dims> rhs_axes;

  Array Compute() const override {
    if (!lhs_axes && !rhs_axes) return BroadcastTo(*data, model->shape());
    if (!lhs_axes || !rhs_axes || lhs_axes->empty())
      Refuse("lhs_axes and rhs_axes must both name axes");
    Dims sizes = *rhs_axes;
    for (int64_t& size : sizes) size = model->shape()[NormalizeAxis(size, model->ndim())];
    return Stretched(*data, *lhs_axes, sizes);
  }
};

struct Pad : OfData {
  nd::PadMode mode = nd::PadMode::kConstant;
  Dims pad_width;
  double constant_value = 0;

  Array Compute() const override {
    return nd::Pad(*data, pad_width, mode, CastNumber(Scalar(constant_value), data->dtype()));
  }
};

// Moves square blocks of an (N, C, H, W) array between its channels and its pixels.
template <bool kToSpace>
struct Blocks : OfData {
  int64_t side = 1;

  Array Compute() const override {
    if (data->ndim() != 4 || side < 1)
      Refuse("needs 4 axes and a block_size above 0, but has shape {} and {}", data->shape(), side);
    const Dims split = kToSpace ? Dims{0, -4, side, -1, -2} : Dims{0, 0, -4, -1, side, 0};
    const Dims split_again =
        kToSpace ? Dims{0, 0, -4, side, -1, -2} : Dims{0, 0, 0, 0, -4, -1, side};
    const Array blocks = Recut(Recut(*data, split), split_again);
    if (kToSpace) return Recut(PermuteDims(blocks, {0, 3, 4, 1, 5, 2}), {0, 0, -3, -3});
    return Recut(Recut(PermuteDims(blocks, {0, 3, 5, 1, 2, 4}), {0, -3, -2}), {0, -3, -2});
  }

 private:
  static Array Recut(const Array& x, const Dims& codes) {
    return nd::Reshape(x, ResolveCodes(x.shape(), codes, false));
  }
};

struct Diag : OfData {
  int64_t k = 0;
  int64_t axis1 = 0;
  int64_t axis2 = 1;

  Array Compute() const override {
    return data->ndim() == 1 ? nd::Diag(*data, k) : nd::Diagonal(*data, k, axis1, axis2);
  }
};

template <class T>
void DataAndModel(OpBuilder<T>& op) {
  op.Required("lhs", &T::data, "The input.").Required("rhs", &T::model, "What gives the shape.");
}

template <auto kOp>
void AddWithDims(OpRegistry& ops, const char* name, const char* doc, const char* key,
                 const char* key_doc) {
  ops.Add<WithDims<kOp>>(name, doc).With(Data).Required(key, &WithDims<kOp>::dims, key_doc);
}

template <auto kOp>
void AddWithAxes(OpRegistry& ops, const char* name, const char* doc, const char* key,
                 const char* key_doc) {
  ops.Add<WithAxes<kOp>>(name, doc).With(Data).Optional(key, &WithAxes<kOp>::axes, key_doc);
}

}  // namespace

void RegisterShapes(OpRegistry& ops) {
  ops.Add<ReshapeByCodes>("Reshape", "The elements in another shape.")
      .With(Data)
      .Optional("shape", &ReshapeByCodes::shape, "Sizes, or the codes 0, -1, -2, -3 and -4.")
      .Optional("reverse", &ReshapeByCodes::reverse,
                "Whether codes are matched from the last axis.");
  ops.Add<Flatten>("Flatten", "A matrix with one row for each index of axis 0.").With(Data);
  ops.Add<ReshapeLike>("reshape_like", "The elements in another array's shape.")
      .With(DataAndModel)
      .Optional("lhs_begin", &ReshapeLike::lhs_begin, "The first axis to replace. By default 0.")
      .Optional("lhs_end", &ReshapeLike::lhs_end, "The axis after the last. By default the rank.")
      .Optional("rhs_begin", &ReshapeLike::rhs_begin, "The first axis to take. By default 0.")
      .Optional("rhs_end", &ReshapeLike::rhs_end, "The axis after the last. By default the rank.");

  AddWithAxes<nd::PermuteDims>(ops, "transpose", "Reorders the axes.", "axes",
                               "By default, the reverse order.");
  AddWithAxes<nd::Squeeze>(ops, "squeeze", "Drops axes of size one.", "axis",
                           "By default, all of them.");
  AddWithDims<nd::ExpandDims>(ops, "expand_dims", "Adds an axis of size one.", "axis", "Where.");
  AddWithDims<nd::Flip>(ops, "reverse", "Reverses the elements.", "axis", "Along which axes.");
  AddWithDims<nd::Tile>(ops, "tile", "Repeats the whole input.", "reps",
                        "How often, along each axis.");

  ops.Add<Swap>("SwapAxis", "Exchanges two axes.")
      .With(Data)
      .Optional("dim1", &Swap::dim1, "One axis.")
      .Optional("dim2", &Swap::dim2, "The other.");
  ops.Add<Repeat>("repeat", "Repeats each element.")
      .With(Data)
      .Required("repeats", &Repeat::repeats, "How often.")
      .Optional("axis", &Repeat::axis, "By default the input is flattened.");

  ops.Add<BroadcastToShape>("broadcast_to", "Stretches axes of size one.")
      .With(Data)
      .Optional("shape", &BroadcastToShape::shape, "The result's shape. 0 keeps a size.");
  ops.Add<BroadcastAxes>("broadcast_axis", "Stretches the named axes.")
      .With(Data)
      .Optional("axis", &BroadcastAxes::axis, "Axes of size one.")
      .Optional("size", &BroadcastAxes::size, "Their new sizes.");
  ops.Add<BroadcastLike>("broadcast_like", "Stretches axes to another array's sizes.")
      .With(DataAndModel)
      .Optional("lhs_axes", &BroadcastLike::lhs_axes, "The axes to stretch. By default all.")
      .Optional("rhs_axes", &BroadcastLike::rhs_axes, "The axes that give their sizes.");

  ops.Add<Pad>("Pad", "Adds elements at both ends of each axis.")
      .With(Data)
      .Choice("mode", &Pad::mode, {"constant", "edge", "reflect"}, "Where their values come from.")
      .Required("pad_width", &Pad::pad_width,
                "How many go before and after, for each axis in turn.")
      .Optional("constant_value", &Pad::constant_value, "The value in constant mode.");
  ops.Add<Blocks<true>>("depth_to_space", "Spreads channels out into blocks of pixels.")
      .With(Data)
      .Required("block_size", &Blocks<true>::side, "A block's side.");
  ops.Add<Blocks<false>>("space_to_depth", "Gathers blocks of pixels into channels.")
      .With(Data)
      .Required("block_size", &Blocks<false>::side, "A block's side.");
  ops.Add<Diag>("diag", "A diagonal, or a matrix with a vector on its diagonal.")
      .With(Data)
      .Optional("k", &Diag::k, "The diagonal. Positive ones lie above the main one.")
      .Optional("axis1", &Diag::axis1, "The axis that counts rows.")
      .Optional("axis2", &Diag::axis2, "The axis that counts columns.");

  ops.Alias("Reshape", {"reshape"});
  ops.Alias("Flatten", {"flatten"});
  ops.Alias("reverse", {"flip"});
  ops.Alias("SwapAxis", {"swapaxes"});
  ops.Alias("broadcast_axis", {"broadcast_axes"});
  ops.Alias("Pad", {"pad"});
}

}  // namespace ndforge::mxnet
