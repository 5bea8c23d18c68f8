// Ops that put several arrays into one.
#include <algorithm>

#include "autograd/tape.h"
#include "base/long_call.h"
#include "base/promotion.h"
#include "core/views.h"
#include "launch/copy.h"
#include "ops/native_ops.h"
#include "ops/ops.h"

namespace ndforge {
namespace {

struct Join : Call {
  Arrays arrays;
  int64_t axis = 0;

 protected:
  const Array& First() const {
    if (arrays.empty()) Refuse("needs at least one array");
    return *arrays.front();
  }

  // Copies each array, in order, to the view that next_part(result, array) gives.
  template <class NextPart>
  void Assemble(const Dims& shape, Output& out, const NextPart& next_part) const {
    DType dtype = First().dtype();
    for (const Array* array : arrays) {
      RequireSameDevice(*array, "another", First(), "the first array");
      if (array->dtype() != dtype) dtype = PromoteTypes(dtype, array->dtype());
    }
    const Array& result = out.PrepareOrCast(shape, dtype, First().device());
    AnnounceWork(result.size());
    const auto fill = [&](const Array& whole) {
      for (const Array* array : arrays) Copy(next_part(whole, *array), *array);
    };
    const auto overlaps = [&](const Array* array) { return result.MayOverlap(*array); };
    if (out.given() == nullptr || std::ranges::none_of(arrays, overlaps)) return fill(result);
    const Array staged(shape, result.dtype(), result.device());
    fill(staged);
    Copy(result, staged);
  }
};

struct ConcatOp : Join {
  void Run(Output& out) const override {
    const int along = NormalizeAxis(axis, First().ndim());
    Dims shape = First().shape();
    int64_t total = 0;
    for (const Array* array : arrays) {
      if (array->ndim() == shape.size()) shape[along] = array->shape()[along];
      if (array->shape() != shape) {
        Refuse("shapes must match except along axis {}, but there are {} and {}", along,
               First().shape(), array->shape());
      }
      if (__builtin_add_overflow(total, shape[along], &total)) {
        Refuse("the sizes along axis {} overflow 64 bits", along);
      }
    }
    shape[along] = total;
    int64_t start = 0;
    Assemble(shape, out, [&](const Array& whole, const Array& array) {
      const int64_t offset = start * whole.strides()[along];
      start += array.shape()[along];
      return whole.View(array.shape(), whole.strides(), offset);
    });
  }

  void Differentiate(Tape& tape) const override {
    SmallVector<int64_t> sizes;
    for (const Array* array : arrays)
      sizes.push_back(array->shape()[NormalizeAxis(axis, array->ndim())]);
    tape.SetBackward(arrays, 1, [along = axis, sizes = std::move(sizes)](Vjp& vjp) {
      Grad g = vjp.grad();
      int64_t start = 0;
      for (size_t i = 0; i < sizes.size(); start += sizes[i++]) {
        vjp.input(i).Set(SliceAxis(g, NormalizeAxis(along, g.ndim()), {start, start + sizes[i]}));
      }
    });
  }
};

struct StackOp : Join {
  void Run(Output& out) const override {
    const int along = NormalizeAxis(axis, First().ndim() + 1);
    for (const Array* array : arrays)
      RequireSameShape(*array, "another", First(), "the first array");
    Dims shape = First().shape();
    shape.push_back(std::ssize(arrays));
    std::rotate(shape.begin() + along, shape.end() - 1, shape.end());
    int64_t index = 0;
    Assemble(shape, out, [&](const Array& whole, const Array& /*array*/) {
      return SelectAt(whole, along, index++);
    });
  }

  void Differentiate(Tape& tape) const override {
    tape.SetBackward(arrays, 1, [along = axis, count = std::ssize(arrays)](Vjp& vjp) {
      Grad g = vjp.grad();
      for (int64_t i = 0; i < count; ++i)
        vjp.input(i).Set(SelectAt(g, NormalizeAxis(along, g.ndim()), i));
    });
  }
};

template <class T>
Array Joined(std::span<const Array> arrays, int64_t axis) {
  T call;
  for (const Array& array : arrays) call.arrays.push_back(&array);
  call.axis = axis;
  return Dispatch(call);
}

}  // namespace

Array nd::Concat(std::span<const Array> arrays, int64_t axis) {
  return Joined<ConcatOp>(arrays, axis);
}

Array nd::Stack(std::span<const Array> arrays, int64_t axis) {
  return Joined<StackOp>(arrays, axis);
}

void RegisterJoinOps(OpRegistry& ops) {
  ops.Add<ConcatOp>("array.concat", "Joins arrays along an axis that they have.")
      .Required("arrays", &ConcatOp::arrays, "Arrays whose shapes differ only along `axis`.")
      .Optional("axis", &ConcatOp::axis, "The axis to join along.");

  ops.Add<StackOp>("array.stack", "Joins arrays along a new axis.")
      .Required("arrays", &StackOp::arrays, "Arrays of one shape.")
      .Optional("axis", &StackOp::axis, "Where the new axis is in the result.");
}

}  // namespace ndforge
