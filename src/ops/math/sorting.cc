// Ops that put the elements along an axis in order: all of them, or the first few.

#include "autograd/custom_function.h"
#include "launch/sort.h"
#include "ops/native_ops.h"
#include "ops/ops.h"

namespace ndforge {
namespace {

struct WholeLines : Call {
  const Array* x = nullptr;
  int64_t axis = -1;
  bool descending = false;
  bool stable = true;

  Ordering OrderingAlong(int along) const { return {along, x->shape()[along], descending}; }
};

struct FirstFew : Call {
  const Array* x = nullptr;
  int64_t k = 0;
  int64_t axis = -1;
  bool largest = true;

  Ordering OrderingAlong(int along) const {
    if (k < 0 || k > x->shape()[along]) {
      Refuse("k must be from 0 to {}, the size of axis {}, but is {}", x->shape()[along], along, k);
    }
    return {along, k, largest};
  }
};

template <class Base>
struct Positions : Base {
  void Run(Output& out) const override {
    const Ordering ordering = CheckedOrdering();
    SortPositions(*this->x, ordering, Prepare(out, ordering, DType::kInt64));
  }

 protected:
  Ordering CheckedOrdering() const {
    RequireDType(this->x->dtype(), kRealTypes, "x");
    return this->OrderingAlong(NormalizeAxis(this->axis, this->x->ndim()));
  }

  const Array& Prepare(Output& out, const Ordering& ordering, DType dtype) const {
    Dims shape = this->x->shape();
    shape[ordering.axis] = ordering.count;
    return out.PrepareOrCast(shape, dtype, this->x->device());
  }
};

template <class Base>
struct Elements : Positions<Base> {
  static constexpr OpOutput kPositions{1};

  void Run(Output& out) const override {
    const Array& input = *this->x;
    const Ordering ordering = this->CheckedOrdering();
    const Array& result = this->Prepare(out, ordering, input.dtype());
    if (!out.is_saving()) return SortValues(input, ordering, result);
    const Array positions(result.shape(), DType::kInt64, input.device());
    SortPositions(input, ordering, positions);
    out.Save(kPositions, positions);
    AtPositions(input, positions, ordering.axis, [&](const Selection& at) { Gather(result, at); });
  }

  void Differentiate(Tape& tape) const override {
    const auto gradient = [shape = this->x->shape(), along = this->axis](Grad g, Value positions) {
      const int line = NormalizeAxis(along, g.ndim());
      const auto scatter = [shape, line](Value sorted, Value indices) {
        Array spread = nd::Zeros(shape, sorted.dtype(), sorted.device());
        AtPositions(spread, indices, line, [&](const Selection& at) { Scatter(at, sorted); });
        return spread;
      };
      const auto gather = [line](Value spread, Value indices) {
        Array sorted(indices.shape(), spread.dtype(), spread.device());
        AtPositions(spread, indices, line, [&](const Selection& at) { Gather(sorted, at); });
        return sorted;
      };
      return LinearMap(scatter, gather, g, positions);
    };
    tape.SetBackward(*this->x, gradient, kPositions);
  }
};

struct ElementsAndPositions : Elements<FirstFew> {
  void Run(Output& out) const override {
    const Ordering ordering = CheckedOrdering();
    const auto allocate = [&](DType dtype) {
      return Computed([&](Output& each) { Prepare(each, ordering, dtype); });
    };
    const Array values = allocate(x->dtype());
    const Array positions = allocate(DType::kInt64);
    SortPositions(*x, ordering, positions);
    AtPositions(*x, positions, ordering.axis, [&](const Selection& at) { Gather(values, at); });
    out.Append(values);
    out.Append(positions);
  }
};

template <class T>
Array Sorted(const Array& x, int64_t axis, bool descending) {
  T call;
  call.x = &x;
  call.axis = axis;
  call.descending = descending;
  return Dispatch(call);
}

template <class T>
void SortArguments(OpBuilder<T>& op) {
  op.Required("x", &T::x, "A real array.")
      .Optional("axis", &T::axis, "The axis to sort along.")
      .Optional("descending", &T::descending, "Whether the greatest comes first.")
      .Optional("stable", &T::stable, "Has no effect: equal elements always keep their order.");
}

template <class T>
void TopArguments(OpBuilder<T>& op) {
  op.Required("x", &T::x, "A real array.")
      .Required("k", &T::k, "How many to give from each line.")
      .Optional("axis", &T::axis, "The axis to search.")
      .Optional("largest", &T::largest, "Whether to give the greatest, or else the least.");
}

}  // namespace

Array nd::Sort(const Array& x, int64_t axis, bool descending) {
  return Sorted<Elements<WholeLines>>(x, axis, descending);
}

Array nd::Argsort(const Array& x, int64_t axis, bool descending) {
  return Sorted<Positions<WholeLines>>(x, axis, descending);
}

nd::ValuesAndIndices nd::TopK(const Array& x, int64_t k, int64_t axis, bool largest) {
  ElementsAndPositions call;
  call.x = &x;
  call.k = k;
  call.axis = axis;
  call.largest = largest;
  std::vector<Array> results;
  Output out(results);
  DispatchTo(call, out);
  return {results[0], results[1]};
}

void RegisterSortingOps(OpRegistry& ops) {
  ops.Add<Elements<WholeLines>>("math.sort",
                                "The elements in order along an axis.\n\n"
                                "Equal ones keep their order, and NaN is the greatest.")
      .With(SortArguments);
  ops.Add<Positions<WholeLines>>("math.argsort", "The indices of the elements that `sort` gives.")
      .With(SortArguments);
  ops.Add<Elements<FirstFew>>("math.topk",
                              "The `k` greatest or least elements along an axis, from the most "
                              "extreme on.\n\n"
                              "Of equal ones the earlier comes first, and NaN is the greatest.")
      .With(TopArguments);
  ops.Add<Positions<FirstFew>>("math.argtopk", "The indices of the elements that `topk` gives.")
      .With(TopArguments);
  ops.Add<ElementsAndPositions>("math.top_k", "What `topk` and `argtopk` give, from one search.")
      .With(TopArguments)
      .Results({"values", "indices"});
}

}  // namespace ndforge
