#include <utility>

#include "autograd/tape.h"
#include "core/views.h"
#include "launch/copy.h"
#include "ops/native_ops.h"
#include "ops/ops.h"

namespace ndforge {
namespace {

struct SliceArray : Call {
  const Array* x = nullptr;
  int64_t axis = 0;
  std::optional<int64_t> start;
  std::optional<int64_t> stop;
  int64_t step = 1;

  void Run(Output& out) const override {
    out.Set(SliceAxis(*x, NormalizeAxis(axis, x->ndim()), {start, stop, step}));
  }
};

struct Permute : Call {
  const Array* x = nullptr;
  std::optional<Dims> axes;

  void Run(Output& out) const override {
    Dims reversed;
    for (int axis = x->ndim() - 1; axis >= 0; --axis) reversed.push_back(axis);
    out.Set(PermuteDims(*x, axes.value_or(reversed)));
  }
};

struct ReshapeOp : Call {
  const Array* x = nullptr;
  Dims shape;
  std::optional<bool> copy;

  void Run(Output& out) const override {
    const Dims resolved = ResolveShape(shape, x->size());
    if (!copy) return out.Set(Reshaped(*x, resolved));
    std::optional<Array> view = ReshapeView(*copy ? CopyOf(*x) : *x, resolved);
    if (!view) Refuse("copy is false, but strides {} allow no view as {}", x->strides(), resolved);
    out.Set(std::move(*view));
  }

  void Differentiate(Tape& tape) const override {
    tape.SetBackward(*x, [original = x->shape()](Grad g) { return nd::Reshape(g, original); });
  }
};

struct Bitcast : Call {
  const Array* x = nullptr;
  DType dtype{};

  void Run(Output& out) const override { out.Set(x->Reinterpret(dtype)); }
};

struct Swap : Call {
  const Array* x = nullptr;
  int64_t axis1 = 0;
  int64_t axis2 = 0;

  void Run(Output& out) const override {
    out.Set(SwapAxes(*x, NormalizeAxis(axis1, x->ndim()), NormalizeAxis(axis2, x->ndim())));
  }
};

struct SqueezeOp : Call {
  const Array* x = nullptr;
  std::optional<Dims> axis;

  void Run(Output& out) const override {
    const AxisSet named = axis ? NormalizeAxes(*axis, x->ndim()) : AxisSet();
    Dims shape;
    Dims strides;
    for (int i = 0; i < x->ndim(); ++i) {
      const int64_t size = x->shape()[i];
      if (named[i] && size != 1) Refuse("axis {} of shape {} does not have size 1", i, x->shape());
      if (axis ? named[i] : size == 1) continue;
      shape.push_back(size);
      strides.push_back(x->strides()[i]);
    }
    out.Set(x->View(shape, strides));
  }
};

struct ExpandDimsOp : Call {
  const Array* x = nullptr;
  Dims axis = {0};

  void Run(Output& out) const override {
    const int ndim = x->ndim() + axis.size();
    CheckNdim(ndim);
    const AxisSet added = NormalizeAxes(axis, ndim);
    Array view = *x;
    for (int i = 0; i < ndim; ++i) {
      if (added[i]) view = InsertAxis(view, i);
    }
    out.Set(std::move(view));
  }
};

struct Broadcast : Call {
  const Array* x = nullptr;
  Dims shape;

  void Run(Output& out) const override { out.Set(BroadcastTo(*x, shape)); }
};

struct FlipOp : Call {
  const Array* x = nullptr;
  std::optional<Dims> axis;

  void Run(Output& out) const override {
    const AxisSet flipped = axis ? NormalizeAxes(*axis, x->ndim()) : AxisSet().set();
    Dims strides = x->strides();
    int64_t offset = 0;
    for (int i = 0; i < x->ndim(); ++i) {
      if (!flipped[i] || x->shape()[i] < 2) continue;
      offset += (x->shape()[i] - 1) * strides[i];
      strides[i] = -strides[i];
    }
    out.Set(x->View(x->shape(), strides, offset));
  }
};

struct WholeStorage : Call {
  const Array* x = nullptr;

  void Run(Output& out) const override { out.Set(x->WholeStorage()); }
};

struct Split : Call {
  const Array* x = nullptr;
  std::optional<int64_t> sections;
  std::optional<Dims> indices;
  int64_t axis = 0;

  void Run(Output& out) const override {
    const int along = NormalizeAxis(axis, x->ndim());
    const int64_t size = x->shape()[along];
    int64_t start = 0;
    const auto cut_at = [&](int64_t stop) {
      out.Append(SliceAxis(*x, along, {std::exchange(start, stop), stop}));
    };
    if (indices && !sections) {
      for (const int64_t index : *indices) cut_at(index);
      return cut_at(size);
    }
    if (indices || !sections) Refuse("takes either sections or indices");
    if (*sections < 1 || size % *sections != 0) {
      Refuse("axis {} of size {} does not split into {} equal sections", along, size, *sections);
    }
    // An empty or a broadcast axis allows any number, and each view takes memory.
    if (constexpr int64_t kMost = 1'000'000; *sections > kMost) {
      Refuse("sections may be at most {}, but is {}", kMost, *sections);
    }
    for (int64_t i = 0; i < *sections; ++i) cut_at(start + size / *sections);
  }
};

// For an op of an array and a list of integers.
template <class T, class Member>
Array Rearranged(const Array& x, Member T::* member, const Member& value) {
  T call;
  call.x = &x;
  call.*member = value;
  return Dispatch(call);
}

}  // namespace

Array nd::Reshape(const Array& x, const Dims& shape) {
  return Rearranged(x, &ReshapeOp::shape, shape);
}

Array nd::PermuteDims(const Array& x, const Axes& axes) {
  return Rearranged(x, &Permute::axes, axes);
}

Array nd::Squeeze(const Array& x, const Axes& axis) {
  return Rearranged(x, &SqueezeOp::axis, axis);
}

Array nd::ExpandDims(const Array& x, const Dims& axis) {
  return Rearranged(x, &ExpandDimsOp::axis, axis);
}

Array nd::Flip(const Array& x, const Axes& axis) { return Rearranged(x, &FlipOp::axis, axis); }

void RegisterShapeOps(OpRegistry& ops) {
  ops.Add<Bitcast>("array.bitcast", "A view of the same bits as another dtype.")
      .Required("x", &Bitcast::x, "The array to view.")
      .Required("dtype", &Bitcast::dtype, "A dtype of the same size.")
      .Result(NDF_RESULT_NEW);

  ops.Add<SliceArray>("array.slice", "A view of part of one axis, by Python's rules for slices.")
      .Required("x", &SliceArray::x, "The array to view.")
      .Optional("axis", &SliceArray::axis, "The axis to slice.")
      .Optional("start", &SliceArray::start, "The first index. Negative ones count from the end.")
      .Optional("stop", &SliceArray::stop, "The index to stop before.")
      .Optional("step", &SliceArray::step, "The distance between indices. It may be negative.")
      .Result(NDF_RESULT_NEW);

  for (const char* name : {"array.permute_dims", "array.transpose"}) {
    ops.Add<Permute>(name, "A view with the axes in another order.")
        .Required("x", &Permute::x, "The array to view.")
        .Optional("axes", &Permute::axes,
                  "The source of each new axis. By default, the reverse order.")
        .Result(NDF_RESULT_NEW);
  }

  ops.Add<Swap>("array.swapaxes", "A view with two axes exchanged.")
      .Required("x", &Swap::x, "The array to view.")
      .Required("axis1", &Swap::axis1, "One axis.")
      .Required("axis2", &Swap::axis2, "The other axis.")
      .Result(NDF_RESULT_NEW);

  ops.Add<SqueezeOp>("array.squeeze", "A view without axes of size one.")
      .Required("x", &SqueezeOp::x, "The array to view.")
      .Optional("axis", &SqueezeOp::axis, "The axes to drop. By default, all that have size one.")
      .Result(NDF_RESULT_NEW);

  ops.Add<ExpandDimsOp>("array.expand_dims", "A view with new axes of size one.")
      .Required("x", &ExpandDimsOp::x, "The array to view.")
      .Optional("axis", &ExpandDimsOp::axis, "Where the new axes are in the result.")
      .Result(NDF_RESULT_NEW);

  ops.Add<Broadcast>("array.broadcast_to",
                     "A view that repeats the elements to fill a shape.\n\n"
                     "A view that repeats any element cannot be written to.")
      .Required("x", &Broadcast::x, "The array to view.")
      .Required("shape", &Broadcast::shape, "A shape that `x` broadcasts to.")
      .Result(NDF_RESULT_NEW);

  ops.Add<FlipOp>("array.flip", "A view with the elements in reverse order along some axes.")
      .Required("x", &FlipOp::x, "The array to view.")
      .Optional("axis", &FlipOp::axis, "The axes to reverse. By default, all of them.")
      .Result(NDF_RESULT_NEW);

  ops.Add<WholeStorage>("array.storage", "A flat view of the whole buffer that an array lies in.")
      .Required("x", &WholeStorage::x, "Any view of the buffer. The result has its dtype.")
      .Result(NDF_RESULT_NEW);

  ops.Add<Split>("array.split", "Views of consecutive parts of one axis.")
      .Required("x", &Split::x, "The array to split.")
      .Optional("sections", &Split::sections, "The number of parts, which must come out equal.")
      .Optional("indices", &Split::indices, "Instead of `sections`, where each later part starts.")
      .Optional("axis", &Split::axis, "The axis to split.")
      .Result(NDF_RESULT_LIST);

  ops.Add<ReshapeOp>(
         "array.reshape",
         "The same elements in another shape: a view if the strides allow, else a copy.")
      .Required("x", &ReshapeOp::x, "The array to reshape.")
      .Required("shape", &ReshapeOp::shape,
                "The new shape. One size may be -1, for whatever is left.")
      .Optional("copy", &ReshapeOp::copy, "True always copies, and false fails rather than copy.")
      .Result(NDF_RESULT_NEW);
}

}  // namespace ndforge
