#include "core/views.h"
#include "ops/native_ops.h"
#include "runtime/copy.h"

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

struct Reshape : Call {
  const Array* x = nullptr;
  Dims shape;

  void Run(Output& out) const override {
    const Dims resolved = ResolveShape(shape, x->size());
    std::optional<Array> view = ReshapeView(*x, resolved);
    out.Set(view ? std::move(*view) : CopyOf(*x).View(resolved, RowMajorStrides(resolved)));
  }
};

struct Bitcast : Call {
  const Array* x = nullptr;
  DType dtype{};

  void Run(Output& out) const override { out.Set(x->Reinterpret(dtype)); }
};

}  // namespace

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

  ops.Add<Permute>("array.permute_dims", "A view with the axes in another order.")
      .Required("x", &Permute::x, "The array to view.")
      .Optional("axes", &Permute::axes,
                "The source of each new axis. By default, the reverse order.")
      .Result(NDF_RESULT_NEW);

  ops.Add<Reshape>("array.reshape",
                   "The same elements in another shape: a view if the strides allow, else a copy.")
      .Required("x", &Reshape::x, "The array to reshape.")
      .Required("shape", &Reshape::shape,
                "The new shape. One size may be -1, for whatever is left.")
      .Result(NDF_RESULT_NEW);
}

}  // namespace ndforge
