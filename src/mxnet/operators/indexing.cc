// Slices, and operators that take indices, which may have any real dtype.

#include "core/views.h"
#include "mxnet/operators/operators.h"
#include "mxnet/operators/tuples.h"

namespace ndforge::mxnet {
namespace {

struct Slicing : Adapter {
  const Array* data = nullptr;
  MaybeInts begin;
  MaybeInts end;
  MaybeInts step;

  void Run(Output& out) const override { Deliver(PartOf(*data), out); }

 protected:
  Array PartOf(Array x) const {
    if (std::ssize(begin) > x.ndim() || end.size() != begin.size() || step.size() > begin.size()) {
      Refuse("begin, end and step have {}, {} and {} entries, for shape {}", begin.size(),
             end.size(), step.size(), x.shape());
    }
    for (int i = 0; i < std::ssize(begin); ++i) {
      const int64_t stride = i < std::ssize(step) ? step[i].value.value_or(1) : 1;
      x = SliceAxis(x, i, {begin[i].value, end[i].value, stride});
    }
    return x;
  }
};

// The array to change: x itself if that is the caller's `out`, or else a copy.
Array Changeable(const Array& x, const Output& out) {
  return out.given() != nullptr && out.given()->IsSameView(x) ? x : nd::Copy(x);
}

struct SliceAssign : Slicing {
  const Array* rhs = nullptr;
  Scalar scalar;

  void Run(Output& out) const override {
    const Array result = Changeable(*data, out);
    const Array part = PartOf(result);
    if (rhs != nullptr) {
      RequireSameShape(*rhs, "rhs", part, "the slice");
      nd::Copy(*rhs, &part);
    } else {
      nd::Full(part.shape(), CastNumber(scalar, part.dtype()), part.dtype(), part.device(), &part);
    }
    Deliver(result, out);
  }
};

struct SliceOneAxis : OfData {
  int64_t axis = 0;
  int64_t begin = 0;
  MaybeInt end;

  Array Compute() const override {
    return SliceAxis(*data, NormalizeAxis(axis, data->ndim()), {begin, end.value});
  }
};

struct SliceLike : OfData {
  const Array* model = nullptr;
  Dims axes;

  Array Compute() const override {
    Array part = *data;
    for (int i = 0; i < (axes.empty() ? data->ndim() : axes.size()); ++i) {
      const int axis = axes.empty() ? i : NormalizeAxis(axes[i], data->ndim());
      const int64_t size = model->shape()[NormalizeAxis(axis, model->ndim())];
      if (size > data->shape()[axis]) {
        Refuse("shape {} is larger than {} along axis {}", model->shape(), data->shape(), axis);
      }
      part = SliceAxis(part, axis, {0, size});
    }
    return part;
  }
};

enum class Overflow : uint8_t { kClip, kWrap, kRaise };

Array AsIndices(const Array& x) { return nd::AsType(x.Detached(), DType::kInt64); }

Array IndicesInto(int64_t size, const Array& indices, Overflow mode) {
  if (mode == Overflow::kRaise) return AsIndices(indices);
  if (mode == Overflow::kWrap) return nd::Remainder(AsIndices(indices), size);
  return nd::Clip(AsIndices(indices), 0, size - 1);
}

struct WithIndices : OfData {
  const Array* indices = nullptr;
  Overflow mode = Overflow::kClip;
};

struct Take : WithIndices {
  int64_t axis = 0;

  Array Compute() const override {
    const int64_t size = data->shape()[NormalizeAxis(axis, data->ndim())];
    return nd::Take(*data, IndicesInto(size, *indices, mode), axis);
  }
};

struct Embedding : Take {
  int64_t input_dim = 0;
  int64_t output_dim = 0;
  std::optional<DType> dtype;
  bool sparse_grad = false;

  Array Compute() const override {
    if (data->shape() != Dims{input_dim, output_dim}) {
      Refuse("weight must have shape ({}, {}), but has {}", input_dim, output_dim, data->shape());
    }
    return Take::Compute();
  }
};

struct Pick : WithIndices {
  int64_t axis = -1;
  bool keepdims = false;

  Array Compute() const override {
    const int along = NormalizeAxis(axis, data->ndim());
    Dims lines = data->shape();
    const int64_t size = std::exchange(lines[along], 1);
    const Array at = nd::Reshape(IndicesInto(size, *indices, mode), lines);
    const Array picked = nd::TakeAlongAxis(*data, at, along);
    return keepdims ? picked : SelectAt(picked, along, 0);
  }
};

Array IsHot(const Array& indices, int64_t depth) {
  const Array classes =
      nd::Arange(Scalar(depth), {}, Scalar(int64_t{1}), DType::kInt64, indices.device());
  return nd::Equal(InsertAxis(AsIndices(indices), indices.ndim()), classes);
}

struct OneHot : Adapter {
  const Array* indices = nullptr;
  int64_t depth = 0;
  double on_value = 1;
  double off_value = 0;
  DType dtype = DType::kFloat32;

  void Run(Output& out) const override {
    const Array on =
        nd::Full(Dims(), CastNumber(Scalar(on_value), dtype), dtype, indices->device());
    Deliver(nd::Where(IsHot(*indices, depth), on, CastNumber(Scalar(off_value), dtype)), out);
  }
};

struct OneHotLike : Adapter {
  const Array* indices = nullptr;
  const Array* model = nullptr;

  void Run(Output& out) const override {
    Deliver(IsHot(*indices, model->shape()[NormalizeAxis(1, model->ndim())]), model->dtype(), out);
  }
};

struct FillRows : WithIndices {
  const Array* values = nullptr;

  Array Compute() const override {
    const Array is_chosen = IsHot(*indices, data->shape()[NormalizeAxis(1, data->ndim())]);
    return nd::Where(is_chosen, InsertAxis(*values, values->ndim()), *data);
  }
};

// Each row of the indices is for one axis.
std::vector<Array> RowsOf(const Array& indices) {
  const Array whole = AsIndices(indices);
  const int64_t axes = whole.shape()[NormalizeAxis(0, whole.ndim())];
  CheckNdim(axes);
  std::vector<Array> rows(axes);
  for (int64_t i = 0; i < axes; ++i) rows[i] = SelectAt(whole, 0, i);
  return rows;
}

IndexKey KeyOf(std::span<const Array> rows) {
  IndexKey key;
  for (const Array& row : rows) key.emplace_back(&row);
  return key;
}

struct Gather : WithIndices {
  Array Compute() const override { return nd::Index(*data, KeyOf(RowsOf(*indices))); }
};

struct Scatter : Adapter {
  const Array* base = nullptr;
  const Array* data = nullptr;
  const Array* indices = nullptr;
  Dims shape;

  void Run(Output& out) const override {
    const Array result =
        base != nullptr ? Changeable(*base, out) : nd::Zeros(shape, data->dtype(), data->device());
    nd::Assign(result, KeyOf(RowsOf(*indices)), *data);
    Deliver(result, out);
  }
};

template <class T>
void Ranges(OpBuilder<T>& op) {
  op.Required("begin", &T::begin, "The first index of each leading axis, or None.")
      .Required("end", &T::end, "The indices to stop before, or None.")
      .Optional("step", &T::step, "The steps, which may be negative.");
}

template <class T>
void Mode(OpBuilder<T>& op) {
  op.Choice("mode", &T::mode, {"clip", "wrap", "raise"}, "What to do with an index out of range.");
}

template <class T>
void IndicesAndShape(OpBuilder<T>& op) {
  op.Required("indices", &T::indices, "One row for each leading axis.")
      .Required("shape", &T::shape, "The result's shape.");
}

void RegisterSlices(OpRegistry& ops) {
  ops.Add<Slicing>("slice", "A copy of part of the input.").With(Data).With(Ranges);
  ops.Add<SliceAssign>("_slice_assign", "lhs, with rhs in place of a part.")
      .Required("lhs", &SliceAssign::data, "The whole.")
      .Required("rhs", &SliceAssign::rhs, "The new part.")
      .With(Ranges);
  ops.Add<SliceAssign>("_slice_assign_scalar", "The input, with a number in place of a part.")
      .With(Data)
      .Optional("scalar", &SliceAssign::scalar, "The number.")
      .With(Ranges);
  ops.Add<SliceOneAxis>("slice_axis", "A copy of part of one axis.")
      .With(Data)
      .Required("axis", &SliceOneAxis::axis, "The axis.")
      .Required("begin", &SliceOneAxis::begin, "The first index.")
      .Optional("end", &SliceOneAxis::end, "The index to stop before, or None.");
  ops.Add<SliceLike>("slice_like", "The leading part that has another array's sizes.")
      .With(Data)
      .Required("shape_like", &SliceLike::model, "What gives the sizes.")
      .Optional("axes", &SliceLike::axes, "The axes to cut. By default all.");
  ops.Alias("slice", {"crop"});
  ops.Alias("_slice_assign", {"_crop_assign"});
  ops.Alias("_slice_assign_scalar", {"_crop_assign_scalar"});
}

}  // namespace

void RegisterIndexing(OpRegistry& ops) {
  RegisterSlices(ops);
  ops.Add<Take>("take", "The slices at some indices of one axis.")
      .Required("a", &Take::data, "The input.")
      .Required("indices", &Take::indices, "The indices.")
      .Optional("axis", &Take::axis, "The axis.")
      .With(Mode);
  ops.Add<Embedding>("Embedding", "The rows of a table.")
      .Required("data", &Embedding::indices, "The indices, which are clipped.")
      .Required("weight", &Embedding::data, "The table.")
      .Required("input_dim", &Embedding::input_dim, "Its number of rows.")
      .Required("output_dim", &Embedding::output_dim, "Its number of columns.")
      .Optional("dtype", &Embedding::dtype, "Ignored.")
      .Optional("sparse_grad", &Embedding::sparse_grad, "Ignored: gradients are dense.");
  ops.Add<Pick>("pick", "One element of each line.")
      .With(Data)
      .Required("index", &Pick::indices, "One index for each line.")
      .Optional("axis", &Pick::axis, "The axis that the lines run along.")
      .Optional("keepdims", &Pick::keepdims, "Whether that axis stays, with size one.")
      .With(Mode);
  ops.Alias("pick", {"batch_take", "choose_element_0index"});
  ops.Add<FillRows>("fill_element_0index", "A matrix with one element of each row replaced.")
      .Required("lhs", &FillRows::data, "The matrix.")
      .Required("mhs", &FillRows::values, "The new values.")
      .Required("rhs", &FillRows::indices, "Their columns.");

  ops.Add<OneHot>("one_hot", "A new last axis, which marks each index.")
      .Required("indices", &OneHot::indices, "The indices.")
      .Required("depth", &OneHot::depth, "The new axis's size.")
      .Optional("on_value", &OneHot::on_value, "The value at an index.")
      .Optional("off_value", &OneHot::off_value, "The value elsewhere.")
      .Optional("dtype", &OneHot::dtype, "The result's dtype.");
  ops.Add<OneHotLike>("_onehot_encode", "A matrix with a 1 in each row.")
      .Required("lhs", &OneHotLike::indices, "The columns.")
      .Required("rhs", &OneHotLike::model, "What gives the shape and dtype.");

  ops.Add<Gather>("gather_nd", "data[indices[0], indices[1], ...].")
      .With(Data)
      .Required("indices", &Gather::indices, "One row for each leading axis.");
  ops.Add<Scatter>("scatter_nd", "Zeros, with data at the indices.")
      .With(Data)
      .With(IndicesAndShape);
  ops.Add<Scatter>("_scatter_set_nd", "lhs, with rhs at the indices.")
      .Required("lhs", &Scatter::base, "The whole.")
      .Required("rhs", &Scatter::data, "The new values.")
      .With(IndicesAndShape);
}

}  // namespace ndforge::mxnet
