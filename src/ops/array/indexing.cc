#include "autograd/custom_function.h"
#include "base/error.h"
#include "core/views.h"
#include "launch/copy.h"
#include "launch/sequence.h"
#include "ops/array/index_key.h"
#include "ops/native_ops.h"
#include "ops/ops.h"

namespace ndforge {
namespace {

void GatherInto(Output& out, const Selection& selection) {
  Gather(out.PrepareOrCast(selection.shape, selection.x.dtype(), selection.x.device()), selection);
}

// Where the gradients of the picked elements are summed.
Array ZerosFor(const Dims& shape, Grad grad) {
  return nd::Zeros(shape, ComputeType(grad.dtype()), grad.device());
}

// x[key], for a key that has arrays.
Array Gathered(const Array& x, const IndexKey& key) {
  return Computed([&](Output& out) { GatherInto(out, Indexed(x, key).Selected()); });
}

// Its transpose, for an x of this shape.
auto ScatteredInto(const Dims& shape) {
  return [shape](const Array& values, const IndexKey& key) {
    Array sums = ZerosFor(shape, values);
    ScatterAdd(Indexed(sums, key).Selected(), values);
    return sums;
  };
}

bool HasArrays(const IndexKey& key) {
  return std::ranges::any_of(
      key, [](const IndexItem& item) { return std::holds_alternative<const Array*>(item); });
}

// An op that picks elements of x by one index array. `Derived` has Select(x, indices, use), which
// calls use(selection).
template <class Derived>
struct Picking : Call {
  const Array* x = nullptr;
  const Array* indices = nullptr;

  void Run(Output& out) const override {
    derived().Select(*x, *indices, [&](const Selection& picked) { GatherInto(out, picked); });
  }

  void Differentiate(Tape& tape) const override {
    const auto gradient = [call = derived(), shape = x->shape()](Grad g, Value saved_indices) {
      const auto scatter = [call, shape](Value values, Value at) {
        Array sums = ZerosFor(shape, values);
        call.Select(sums, at, [&](const Selection& picked) { ScatterAdd(picked, values); });
        return sums;
      };
      const auto gather = [call](Value sums, Value at) {
        return Computed([&](Output& out) {
          call.Select(sums, at, [&](const Selection& picked) { GatherInto(out, picked); });
        });
      };
      return LinearMap(scatter, gather, g, saved_indices);
    };
    tape.SetBackward(*x, gradient, indices->Detached());
  }

 private:
  friend Derived;
  Picking() = default;

  const Derived& derived() const { return static_cast<const Derived&>(*this); }
};

template <class Use>
void SelectSlices(const Array& x, int along, const Picks& picks, const Use& use) {
  Dims shape;
  Dims strides;
  for (int i = 0; i < x.ndim(); ++i) {
    for (const int64_t size : i == along ? picks.indices.shape() : Dims{x.shape()[i]}) {
      shape.push_back(size);
      strides.push_back(i == along ? 0 : x.strides()[i]);
    }
  }
  use({x, shape, strides, 0, picks, along});
}

struct IndexOp : Call {
  const Array* x = nullptr;
  IndexKey key;

  void Run(Output& out) const override {
    const Indexed indexed(*x, key);
    if (indexed.is_view()) return out.Set(indexed.View());
    GatherInto(out, indexed.Selected());
  }

  void Differentiate(Tape& tape) const override {
    if (!HasArrays(key)) return;  // It gives a view.
    const auto gradient = [shape = x->shape()](Grad g, const IndexKey& saved_key) {
      return LinearMap(ScatteredInto(shape), &Gathered, g, saved_key);
    };
    tape.SetBackward(*x, gradient, key);
  }
};

struct AssignOp : Call {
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

  void Differentiate(Tape& tape) const override {
    if (!HasArrays(key)) {
      tape.SetTarget(Indexed(*x, key).View());
      return tape.SetBackward(value, kIdentity);
    }
    tape.SetTarget(*x);
    const auto backward = [](Grad g, InputGrad d_old, InputGrad d_value, const IndexKey& at) {
      if (d_old) d_old.Set(LinearMap(&Cleared, &Cleared, g, at));
      if (d_value) d_value.Set(ValueGradient(g, at));
    };
    tape.SetBackward(std::array{ViewsLeaf(*x) ? nullptr : x, value.array}, backward, key);
  }

 private:
  static Array Cleared(const Array& whole, const IndexKey& at) {
    Array rest = CopyOf(whole);
    Scatter(Indexed(rest, at).Selected(), Scalar().As(whole.dtype()));
    return rest;
  }

  // Of values that went to one element, only the one that stayed has a gradient.
  static Array ValueGradient(Grad g, const IndexKey& saved_key) {
    const Array picked = LinearMap(&Gathered, ScatteredInto(g.shape()), g, saved_key);
    const Array numbers(picked.shape(), DType::kFloat64, g.device());
    FillRealSequence(Flattened(numbers), 0, 1);
    const Array winners(g.shape(), numbers.dtype(), g.device());
    Scatter(Indexed(winners, saved_key).Selected(), numbers);
    return nd::Where(nd::Equal(Gathered(winners, saved_key), numbers), picked, 0.0);
  }

  void Write(const Element& element) const {
    // With a mask over all of x, one pass is faster than listing the positions.
    if (const Array* mask = WholeMask()) {
      const Array filler({}, x->dtype(), x->device());
      Fill(filler, element);
      nd::Where(*mask, filler, *x, x);
      return;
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

struct TakeOp : Picking<TakeOp> {
  std::optional<int64_t> axis;

  template <class Use>
  void Select(const Array& source, const Array& at, const Use& use) const {
    if (!axis && source.ndim() != 1) return Select(Flattened(source), at, use);
    const int along = NormalizeAxis(axis.value_or(0), source.ndim());
    SelectSlices(source, along, PicksAlong(source, along, at), use);
  }
};

struct Embedding : Picking<Embedding> {
  template <class Use>
  void Select(const Array& table, const Array& at, const Use& use) const {
    if (table.ndim() != 2) Refuse("weight must be a matrix, but has shape {}", table.shape());
    SelectSlices(table, 0, PicksAlong(table, 0, at, Negatives::kRefused), use);
  }
};

struct TakeAlongAxisOp : Picking<TakeAlongAxisOp> {
  int64_t axis = -1;

  template <class Use>
  void Select(const Array& source, const Array& at, const Use& use) const {
    const int along = NormalizeAxis(axis, source.ndim());
    bool fits = at.ndim() == source.ndim();
    Dims shape = at.shape();
    Dims strides = source.strides();
    for (int i = 0; fits && i < source.ndim(); ++i) {
      if (i == along || source.shape()[i] == 1) {
        strides[i] = 0;
      } else {
        fits = shape[i] == 1 || shape[i] == source.shape()[i];
        shape[i] = source.shape()[i];
      }
    }
    if (!fits) {
      Refuse(
          "shapes must broadcast except along axis {}, and have as many axes, but x has shape {} "
          "and indices has shape {}",
          along, source.shape(), at.shape());
    }
    use({source, shape, strides, 0, PicksAlong(source, along, at), 0});
  }
};

}  // namespace

Array nd::Index(const Array& x, const IndexKey& key) {
  IndexOp call;
  call.x = &x;
  call.key = key;
  return Dispatch(call);
}

void nd::Assign(const Array& x, const IndexKey& key, Term value) {
  AssignOp call;
  call.x = &x;
  call.key = key;
  call.value = value;
  Dispatch(call);
}

Array nd::Take(const Array& x, const Array& indices, OptionalAxis axis) {
  TakeOp call;
  call.x = &x;
  call.indices = &indices;
  call.axis = axis;
  return Dispatch(call);
}

Array nd::TakeAlongAxis(const Array& x, const Array& indices, int64_t axis) {
  TakeAlongAxisOp call;
  call.x = &x;
  call.indices = &indices;
  call.axis = axis;
  return Dispatch(call);
}

void RegisterIndexingOps(OpRegistry& ops) {
  constexpr const char* kKeyDoc =
      "Integers, slices, new axes, an ellipsis, integer arrays and boolean masks.";

  ops.Add<IndexOp>(
         "array.index",
         "`x[key]`, by NumPy's rules: a view, or a copy if the key has arrays.\n\n"
         "With a mask, the result's shape depends on its values, so it cannot be a meta array.")
      .Required("x", &IndexOp::x, "The array to index.")
      .Required("key", &IndexOp::key, kKeyDoc)
      .Result(NDF_RESULT_NEW);

  ops.Add<AssignOp>("array.assign",
                    "`x[key] = value`, by NumPy's rules.\n\n"
                    "Where indices repeat, the last one wins, on every device.")
      .Required("x", &AssignOp::x, "The array to write to.")
      .Written()
      .Required("key", &AssignOp::key, kKeyDoc)
      .Required("value", &AssignOp::value,
                "It broadcasts to `x[key]`, and is converted as by `copy`.")
      .Result(NDF_RESULT_NONE);

  ops.Add<TakeOp>("array.take", "The slices at some indices of one axis.")
      .Required("x", &TakeOp::x, "The array to take from.")
      .Required("indices", &TakeOp::indices,
                "Integers, whose axes replace `axis`. Negative ones count from the end.")
      .Optional("axis", &TakeOp::axis, "The axis to index. By default, `x` is flattened.");

  ops.Add<TakeAlongAxisOp>("array.take_along_axis",
                           "Elements along one axis, at indices that differ from line to line.")
      .Required("x", &TakeAlongAxisOp::x, "The array to take from.")
      .Required("indices", &TakeAlongAxisOp::indices,
                "Integers with as many axes as `x`. Except along `axis`, the two broadcast.")
      .Optional("axis", &TakeAlongAxisOp::axis, "The axis to index.");

  ops.Add<Embedding>("nn.embedding", "The rows of a table at some indices.")
      .Required("weight", &Embedding::x, "The table.")
      .Required("indices", &Embedding::indices, "Integers from 0, whose axes lead the result's.");
}

}  // namespace ndforge
