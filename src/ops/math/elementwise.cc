#include "ops/math/elementwise.h"

#include <cmath>
#include <optional>

namespace ndforge {
namespace {

template <class Gradient>
struct Definition {
  ElementwiseFunction run;
  Gradient gradient;
};

// One struct serves every such op, and finds its definition through the op's context.
struct Unary : Call {
  const Array* x = nullptr;

  const auto& definition() const { return op->context<Definition<UnaryGradient>>(); }
  void Run(Output& out) const override { definition().run({*x}, out); }

  void Differentiate(Tape& tape) const override {
    const UnaryGradient::Function function = definition().gradient.function;
    if (function == nullptr) return;
    switch (definition().gradient.uses) {
      case UnaryGradient::Uses::kInput: return tape.SetBackward(*x, InWideFloats(function), *x);
      case UnaryGradient::Uses::kOutput:
        return tape.SetBackward(*x, InWideFloats(function), kResult);
      default: tape.SetBackward(*x, [function](Grad grad) { return function(grad, grad); });
    }
  }
};

struct Binary : BinaryCall {
  const auto& definition() const { return op->context<Definition<BinaryGradient>>(); }
  void Run(Output& out) const override { definition().run({x1, x2}, out); }

  void Differentiate(Tape& tape) const override {
    if (const BinaryGradient gradient = definition().gradient) gradient(tape, x1, x2);
  }
};

// Whether a number is finite and not 0, but would not stay so in a formula on `dtypes`.
bool LeavesRange(const Scalar& number, Signature dtypes) {
  const double size = std::abs(number.ToDouble());
  const bool suits_any_float = (size >= 0x1p-24 && size <= 0x1p15) || size == 0;
  if (suits_any_float || !std::isfinite(size) || !kInexactTypes.Has(dtypes.input) ||
      RealType(dtypes.input) == DType::kFloat64) {
    return false;
  }
  if (dtypes.output != DType::kBool) return !std::isnormal(static_cast<float>(size));
  auto rounded = static_cast<float>(size);
  if (dtypes.input == DType::kFloat16) rounded = Widen(Convert<Float16>(size));
  if (dtypes.input == DType::kBFloat16) rounded = Widen(Convert<BFloat16>(size));
  return rounded == 0 || std::isinf(rounded);
}

Signature Widest(Signature dtypes) {
  const DType wide = PromoteTypes(dtypes.input, DType::kFloat64);
  return {wide, dtypes.output == DType::kBool ? DType::kBool : wide};
}

}  // namespace

DType CommonDType(Operands operands) {
  std::optional<DType> common;
  for (const ArrayOrScalar& operand : operands) {
    if (operand.array == nullptr) continue;
    common = PromoteTypes(common.value_or(DType::kBool), operand.array->dtype());
  }
  for (const ArrayOrScalar& operand : operands) {
    if (operand.array != nullptr) continue;
    common = PromoteWithScalar(common.value_or(DType::kBool), operand.scalar.DefaultDType());
  }
  return common.value_or(DType::kBool);
}

void Apply(const Formula& formula, DTypeSet accepted, Signature dtypes, Operands operands,
           Output& out) {
  RequireDType(dtypes.input, accepted, "the input");
  const Array* first = nullptr;
  Dims shape;
  bool needs_float64 = false;
  for (const ArrayOrScalar& operand : operands) {
    const Array* array = operand.array;
    if (array == nullptr) {
      needs_float64 = needs_float64 || LeavesRange(operand.scalar, dtypes);
    } else if (first == nullptr) {
      first = array;
      shape = array->shape();
    } else if (array->device() != first->device()) {
      RequireSameDevice(*array, "another", *first, "one input");
    } else if (!(array->shape() == shape)) {
      shape = BroadcastShapes(shape, array->shape());
    }
  }
  // The result is laid out like the first input that fills it without being stretched.
  const auto* model = std::ranges::find_if(operands, [&](const ArrayOrScalar& operand) {
    return operand.array != nullptr && operand.array->shape() == shape &&
           !operand.array->MayOverlapItself();
  });
  if (first == nullptr) first = out.given();
  const Array& result =
      out.PrepareOrCast(shape, dtypes.output, first != nullptr ? first->device() : Device(),
                        model != operands.end() ? model->array : nullptr);
  Map(formula, needs_float64 ? Widest(dtypes) : dtypes, result, operands);
}

void CopyThrough(const Array& x, Output& out) {
  Copy(out.PrepareOrCast(x.shape(), x.dtype(), x.device(), &x), x);
}

Array Masked(const Array& mask, const Array& x) {
  const auto backward = [](Grad g, InputGrad d_mask, InputGrad dx, Value of_mask, Value of_x) {
    if (d_mask) d_mask.Set(Masked(g, of_x));
    if (dx) dx.Set(Masked(of_mask, g));
  };
  const auto differentiate = [&](Tape& tape) {
    tape.SetBackward(Inputs(mask, x), backward, OnlyFor(x, mask), OnlyFor(mask, x));
  };
  return WithGradient(differentiate, [&] {
    const DType dtype = ComputeType(CommonInexactDType({mask, x}));
    return Computed([&](Output& out) { Apply(scalar::MaskedProductFn(), dtype, {mask, x}, out); });
  });
}

Array ZeroGradient(Grad grad) { return nd::Zeros({}, grad.dtype(), grad.device()); }

Array AsArray(Term x, DType dtype, const Array& neighbour) {
  return x.array != nullptr ? nd::AsType(*x.array, dtype)
                            : nd::Full({}, x.scalar, dtype, neighbour.device());
}

Array nd::UnaryOp::operator()(const Array& x, const Array* out) const {
  Unary call;
  call.op = op;
  call.x = &x;
  return Dispatch(call, out);
}

Array nd::BinaryOp::operator()(Term x1, Term x2, const Array* out) const {
  Binary call;
  call.op = op;
  call.x1 = x1;
  call.x2 = x2;
  return Dispatch(call, out);
}

nd::UnaryOp AddUnary(OpRegistry& ops, const char* name, ElementwiseFunction run, const char* doc,
                     UnaryGradient gradient, InPlaceForm in_place) {
  auto op = ops.Add<Unary>(name, doc)
                .Context(Definition{run, gradient})
                .Required("x", &Unary::x, "The values.");
  if (in_place == InPlaceForm::kYes) op.WithInPlaceForm();
  return {op.op()};
}

nd::BinaryOp AddBinary(OpRegistry& ops, const char* name, ElementwiseFunction run, const char* doc,
                       BinaryGradient gradient, InPlaceForm in_place) {
  auto op = ops.Add<Binary>(name, doc).Context(Definition{run, gradient}).With(TwoOperands);
  if (in_place == InPlaceForm::kYes) op.WithInPlaceForm();
  return {op.op()};
}

}  // namespace ndforge
