// Ops that make an array larger with copies of its elements.
#include <algorithm>
#include <ranges>
#include <vector>

#include "base/long_call.h"
#include "ops/math/reduction.h"
#include "ops/native_ops.h"

namespace ndforge {
namespace {

Dims PaddedWithOnes(const Dims& dims, int count) {
  Dims padded = Dims::Filled(count - dims.size(), 1);
  for (const int64_t size : dims) padded.push_back(size);
  return padded;
}

// Repeats each axis of `shape`, either as a whole or element by element. That is a broadcast, once
// each axis of the result is split in two.
class Repetition {
 public:
  enum class Of : uint8_t { kAxes, kElements };

  Repetition(const Dims& shape, const Dims& counts, Of what) : shape_(shape), result_(shape) {
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (counts[axis] < 0) Refuse("cannot repeat {} times", counts[axis]);
      if (__builtin_mul_overflow(shape[axis], counts[axis], &result_[axis])) {
        Refuse("the size along axis {} overflows 64 bits", axis);
      }
      if (what == Of::kAxes) Split(counts[axis], true);
      Split(shape[axis], false);
      if (what == Of::kElements) Split(counts[axis], true);
    }
  }

  void Write(const Array& x, Output& out) const {
    const Array& result = out.PrepareOrCast(result_, x.dtype(), x.device());
    if (result.size() == 0) return;
    AnnounceWork(result.size());
    // Splitting axes never takes a copy.
    Copy(Reshaped(result, split_), Reshaped(x, KeptShape(split_, copies_)));
  }

  Array SumOfCopies(Grad g) const {
    if (g.size() == 0) return nd::Zeros(shape_, g.dtype(), g.device());
    return nd::Reshape(SumOver(nd::Reshape(AtLeastFloat32(g), split_), copies_), shape_);
  }

 private:
  void Split(int64_t size, bool counts_copies) {
    if (size == 1) return;
    split_.push_back(size);
    copies_[split_.size() - 1] = counts_copies;
  }

  Dims shape_;
  Dims result_;
  Dims split_;
  AxisSet copies_;
};

// `Base` has Plan(shape), which gives the Repetition.
template <class Base>
struct Repeating : Base {
  const Array* x = nullptr;

  void Run(Output& out) const override { this->Plan(x->shape()).Write(*x, out); }

  void Differentiate(Tape& tape) const override {
    tape.SetBackward(*x, [call = *this, shape = x->shape()](Grad g) {
      return nd::Reshape(call.Plan(shape).SumOfCopies(g), shape);
    });
  }
};

struct WholeArray : Call {
  Dims reps;

  Repetition Plan(const Dims& shape) const {
    const int ndim = std::max(shape.size(), reps.size());
    return {PaddedWithOnes(shape, ndim), PaddedWithOnes(reps, ndim), Repetition::Of::kAxes};
  }
};

struct EachElement : Call {
  int64_t repeats = 0;
  std::optional<int64_t> axis;

  Repetition Plan(const Dims& shape) const {
    if (!axis) return {{CountElements(shape)}, {repeats}, Repetition::Of::kElements};
    Dims counts = Dims::Filled(shape.size(), 1);
    counts[NormalizeAxis(*axis, shape.size())] = repeats;
    return {shape, counts, Repetition::Of::kElements};
  }
};

using TileOp = Repeating<WholeArray>;
using RepeatOp = Repeating<EachElement>;

struct PadOp : Call {
  using Mode = nd::PadMode;

  const Array* x = nullptr;
  Dims pad_width;
  Mode mode = Mode::kConstant;
  Scalar value;

  void Run(Output& out) const override {
    const Dims shape = PaddedShape();
    const Element filler = value.As(x->dtype());
    const Array& result = out.PrepareOrCast(shape, x->dtype(), x->device());
    AnnounceWork(result.size());
    // Copying within an array may allocate, which must not leave the caller's half written.
    const bool is_direct =
        result.dtype() == x->dtype() && (out.given() == nullptr || mode == Mode::kConstant);
    const Array whole = is_direct ? result : Array(shape, x->dtype(), x->device());
    const std::vector<Border> borders = Borders(whole);
    Copy(Inside(whole, 0), *x);
    for (const auto& [part, source] : borders) {
      mode == Mode::kConstant ? Fill(part, filler) : Copy(part, source);
    }
    if (!is_direct) Copy(result, whole);
  }

  void Differentiate(Tape& tape) const override {
    tape.SetBackward(*x, [call = *this](Grad g) {
      if (call.mode == Mode::kConstant) return call.Inside(g, 0);
      return LinearMap([call](Value padded) { return call.FoldBorders(padded); },
                       [call](Value v) { return nd::Pad(v, call.pad_width, call.mode); }, g);
    });
  }

 private:
  // A part of the padding, and what broadcasts to it unless the mode is constant.
  struct Border {
    Array part;
    Array source;
  };

  int64_t Before(int axis) const { return pad_width[2 * axis % pad_width.size()]; }
  int64_t After(int axis) const { return pad_width[(2 * axis + 1) % pad_width.size()]; }

  Dims PaddedShape() const {
    if (pad_width.size() != 1 && pad_width.size() != 2 && pad_width.size() != 2 * x->ndim()) {
      Refuse("pad_width must have one width, two, or two for each axis of shape {}, but is {}",
             x->shape(), pad_width);
    }
    if (std::ranges::any_of(pad_width, [](int64_t width) { return width < 0; })) {
      Refuse("pad_width must not be negative, but is {}", pad_width);
    }
    Dims shape = x->shape();
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (__builtin_add_overflow(shape[axis], Int128{Before(axis)} + After(axis), &shape[axis])) {
        Refuse("the size along axis {} overflows 64 bits", axis);
      }
      if (mode != Mode::kConstant && x->shape()[axis] == 0 && shape[axis] != 0) {
        Refuse("axis {} is empty, so only a constant can pad it", axis);
      }
    }
    return shape;
  }

  // Without the padding of the axes from `first_axis` on.
  Array Inside(Array whole, int first_axis) const {
    for (int axis = first_axis; axis < whole.ndim(); ++axis) {
      whole = SliceAxis(whole, axis, {Before(axis), whole.shape()[axis] - After(axis)});
    }
    return whole;
  }

  // Adds each element of the padding to the one of which it is a copy.
  Array FoldBorders(const Array& padded) const {
    const Array sums = CopyOf(padded, ComputeType(padded.dtype()), padded.device());
    const std::vector<Border> borders = Borders(sums);
    for (const auto& [part, source] : std::views::reverse(borders)) {
      AxisSet stretched;
      for (int i = 0; i < sums.ndim(); ++i) stretched[i] = part.shape()[i] != source.shape()[i];
      Copy(source, source + SumOver(part, stretched));
    }
    return Inside(sums, 0);
  }

  // In an order in which each source is complete before it is read.
  std::vector<Border> Borders(const Array& whole) const {
    std::vector<Border> borders;
    for (int axis = 0; axis < whole.ndim(); ++axis) {
      const Array lines = Inside(whole, axis + 1);
      const int64_t size = lines.shape()[axis] - Before(axis) - After(axis);
      AddLeadingBorders(lines, axis, Before(axis), size, borders);
      AddLeadingBorders(SliceAxis(lines, axis, {{}, {}, -1}), axis, After(axis), size, borders);
    }
    return borders;
  }

  // Along `axis`, `lines` starts with `width` places of padding, and then has `size` elements.
  void AddLeadingBorders(const Array& lines, int axis, int64_t width, int64_t size,
                         std::vector<Border>& borders) const {
    if (width == 0 || lines.size() == 0) return;
    if (mode != Mode::kReflect || size == 1) {
      borders.push_back(
          {SliceAxis(lines, axis, {0, width}), SliceAxis(lines, axis, {width, width + 1})});
      return;
    }
    // Each reflection doubles what the next can mirror.
    for (int64_t reach = size - 1; width > 0; width -= reach, reach *= 2) {
      const int64_t count = std::min(reach, width);
      borders.push_back({SliceAxis(lines, axis, {width - count, width}),
                         SliceAxis(lines, axis, {width + count, width, -1})});
    }
  }
};

}  // namespace

Array nd::Tile(const Array& x, const Dims& reps) {
  TileOp call;
  call.x = &x;
  call.reps = reps;
  return Dispatch(call);
}

Array nd::Repeat(const Array& x, int64_t repeats, OptionalAxis axis) {
  RepeatOp call;
  call.x = &x;
  call.repeats = repeats;
  call.axis = axis;
  return Dispatch(call);
}

Array nd::Pad(const Array& x, const Dims& pad_width, PadMode mode, const Scalar& value) {
  PadOp call;
  call.x = &x;
  call.pad_width = pad_width;
  call.mode = mode;
  call.value = value;
  return Dispatch(call);
}

void RegisterRepetitionOps(OpRegistry& ops) {
  ops.Add<TileOp>("array.tile", "Repeats a whole array along each axis.")
      .Required("x", &TileOp::x, "The array to repeat.")
      .Required("reps", &TileOp::reps,
                "How often, for each axis. The shorter of this and the shape gets leading ones.");

  ops.Add<RepeatOp>("array.repeat", "Repeats each element, next to itself.")
      .Required("x", &RepeatOp::x, "The array to repeat.")
      .Required("repeats", &RepeatOp::repeats, "How often.")
      .Optional("axis", &RepeatOp::axis, "The axis that grows. By default, `x` is flattened.");

  ops.Add<PadOp>("array.pad", "Adds elements at both ends of each axis.")
      .Required("x", &PadOp::x, "The array to pad.")
      .Required("pad_width", &PadOp::pad_width,
                "How many before and after, for each axis in turn. One number or one pair serves "
                "every axis.")
      .Choice("mode", &PadOp::mode, {"constant", "edge", "reflect"},
              "Whether to add `value`, copies of the end element, or the mirror image about it.")
      .Optional("value", &PadOp::value, "What the constant mode adds.");
}

}  // namespace ndforge
