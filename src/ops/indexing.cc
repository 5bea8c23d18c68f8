#include "base/error.h"
#include "core/views.h"
#include "ops/index_key.h"
#include "ops/math.h"
#include "ops/native_ops.h"
#include "runtime/copy.h"

namespace ndforge {
namespace {

void GatherInto(Output& out, const Selection& selection) {
  Gather(out.PrepareOrCast(selection.shape, selection.x.dtype(), selection.x.device()), selection);
}

struct Index : Call {
  const Array* x = nullptr;
  IndexKey key;

  void Run(Output& out) const override {
    const Indexed indexed(*x, key);
    if (indexed.is_view()) return out.Set(indexed.View());
    GatherInto(out, indexed.Selected());
  }
};

struct Assign : Call {
  const Array* x = nullptr;
  IndexKey key;
  ArrayOrScalar value;

  void Run(Output& /*out*/) const override {
    RequireWritable(*x, "x");
    if (value.array == nullptr) return Write(value.scalar.As(x->dtype()));
    const Indexed indexed(*x, key);
    // As in NumPy, leading axes of size one do not count.
    Array values = *value.array;
    while (values.ndim() > indexed.shape().size() && values.shape()[0] == 1) {
      values = SelectAt(values, 0, 0);
    }
    if (!BroadcastsTo(values.shape(), indexed.shape())) {
      Refuse("value has shape {}, which does not broadcast to the selected shape {}",
             value.array->shape(), indexed.shape());
    }
    indexed.is_view() ? Copy(indexed.View(), values) : Scatter(indexed.Selected(), values);
  }

 private:
  void Write(const Element& element) const {
    // With a mask over all of x, one pass is faster than listing the positions.
    if (const Array* mask = WholeMask()) {
      Array target = *x;
      const Array filler({}, x->dtype(), x->device());
      Fill(filler, element);
      Output in_place(target);
      return Where(*mask, filler, *x, in_place);
    }
    const Indexed indexed(*x, key);
    indexed.is_view() ? Fill(indexed.View(), element) : Scatter(indexed.Selected(), element);
  }

  const Array* WholeMask() const {
    const auto* array = key.size() == 1 ? std::get_if<const Array*>(key.data()) : nullptr;
    if (array == nullptr) return nullptr;
    const Array& mask = **array;
    const bool is_whole =
        mask.dtype() == DType::kBool && mask.shape() == x->shape() && mask.device() == x->device();
    return is_whole ? &mask : nullptr;
  }
};

struct Take : Call {
  const Array* x = nullptr;
  const Array* indices = nullptr;
  std::optional<int64_t> axis;

  void Run(Output& out) const override {
    if (axis) return RunAlong(*x, NormalizeAxis(*axis, x->ndim()), out);
    x->ndim() == 1 ? RunAlong(*x, 0, out) : RunAlong(Flattened(*x), 0, out);
  }

 private:
  void RunAlong(const Array& source, int along, Output& out) const {
    Dims shape;
    Dims strides;
    for (int i = 0; i < source.ndim(); ++i) {
      for (const int64_t size : i == along ? indices->shape() : Dims{source.shape()[i]}) {
        shape.push_back(size);
        strides.push_back(i == along ? 0 : source.strides()[i]);
      }
    }
    GatherInto(out, {source, shape, strides, 0, PicksAlong(source, along, *indices), along});
  }
};

struct TakeAlongAxis : Call {
  const Array* x = nullptr;
  const Array* indices = nullptr;
  int64_t axis = -1;

  void Run(Output& out) const override {
    const int along = NormalizeAxis(axis, x->ndim());
    bool fits = indices->ndim() == x->ndim();
    Dims shape = indices->shape();
    Dims strides = x->strides();
    for (int i = 0; fits && i < x->ndim(); ++i) {
      if (i == along || x->shape()[i] == 1) {
        strides[i] = 0;
      } else {
        fits = shape[i] == 1 || shape[i] == x->shape()[i];
        shape[i] = x->shape()[i];
      }
    }
    if (!fits) {
      Refuse(
          "shapes must broadcast except along axis {}, and have as many axes, but x has shape {} "
          "and indices has shape {}",
          along, x->shape(), indices->shape());
    }
    GatherInto(out, {*x, shape, strides, 0, PicksAlong(*x, along, *indices), 0});
  }
};

}  // namespace

void RegisterIndexingOps(OpRegistry& ops) {
  constexpr const char* kKeyDoc =
      "Integers, slices, new axes, an ellipsis, integer arrays and boolean masks.";

  ops.Add<Index>("array.index",
                 "`x[key]`, by NumPy's rules: a view, or a copy if the key has arrays.")
      .Required("x", &Index::x, "The array to index.")
      .Required("key", &Index::key, kKeyDoc)
      .Result(NDF_RESULT_NEW);

  ops.Add<Assign>("array.assign",
                  "`x[key] = value`, by NumPy's rules.\n\n"
                  "Where indices repeat, the last one wins, on every device.")
      .Required("x", &Assign::x, "The array to write to.")
      .Written()
      .Required("key", &Assign::key, kKeyDoc)
      .Required("value", &Assign::value,
                "It broadcasts to `x[key]`, and is converted as by `copy`.")
      .Result(NDF_RESULT_NONE);

  ops.Add<Take>("array.take", "The slices at some indices of one axis.")
      .Required("x", &Take::x, "The array to take from.")
      .Required("indices", &Take::indices,
                "Integers, whose axes replace `axis`. Negative ones count from the end.")
      .Optional("axis", &Take::axis, "The axis to index. By default, `x` is flattened.");

  ops.Add<TakeAlongAxis>("array.take_along_axis",
                         "Elements along one axis, at indices that differ from line to line.")
      .Required("x", &TakeAlongAxis::x, "The array to take from.")
      .Required("indices", &TakeAlongAxis::indices,
                "Integers with as many axes as `x`. Except along `axis`, the two broadcast.")
      .Optional("axis", &TakeAlongAxis::axis, "The axis to index.");
}

}  // namespace ndforge
