// What elementwise ops share: broadcasting, dtypes, and the forms of their declarations.
#pragma once

#include "autograd/custom_function.h"
#include "base/promotion.h"
#include "launch/copy.h"
#include "launch/map.h"
#include "ops/ops.h"
#include "registry/registry.h"

namespace ndforge {

// The dtype that the operands promote to.
DType CommonDType(Operands operands);

// The same, as a float if it is not one.
inline DType CommonInexactDType(Operands operands) { return InexactType(CommonDType(operands)); }

// Broadcasts the operands, makes or checks `out`, and runs the formula. Fails unless the input
// dtype is one of `accepted`.
void Apply(const Formula& formula, DTypeSet accepted, Signature dtypes, Operands operands,
           Output& out);

template <class F>
void Apply(const F& formula, Signature dtypes, Operands operands, Output& out) {
  Apply(Elementwise(formula), F::kTypes, dtypes, operands, out);
}

// A formula that is no op, on the operands' common float dtype. The result is a constant, so in a
// gradient it is for formulas that are flat wherever they have a slope.
template <class F>
Array Evaluate(const F& formula, Operands operands) {
  return Computed(
      [&](Output& out) { Apply(formula, CommonInexactDType(operands), operands, out); });
}

// mask * x, but 0 where the mask is, whatever x holds there. It is at least float32.
Array Masked(const Array& mask, const Array& x);

// Zeros that stretch to any shape, as the gradient of a step function.
Array ZeroGradient(Grad grad);

// The array in `dtype`, or the number as a 0-d array beside `neighbour`.
Array AsArray(Term x, DType dtype, const Array& neighbour);

// For dtypes that an op leaves as they are.
void CopyThrough(const Array& x, Output& out);

// The usual ways from operands to a formula's dtypes.

template <class F>
void OnCommonType(Operands operands, Output& out) {
  Apply(F(), CommonDType(operands), operands, out);
}

template <class F>
void OnFloats(Operands operands, Output& out) {
  Apply(F(), CommonInexactDType(operands), operands, out);
}

using ElementwiseFunction = void (*)(Operands operands, Output& out);

enum class InPlaceForm : uint8_t { kYes, kNo };

// The gradient of an op of one array, from the result's and one saved value, in float32 or float64.
struct UnaryGradient {
  enum class Uses : uint8_t { kNothing, kInput, kOutput };
  using Function = Array (*)(Grad grad, const Array& value);

  Uses uses = Uses::kNothing;
  Function function = nullptr;  // Null if the result is a constant.
};

constexpr UnaryGradient FromInput(UnaryGradient::Function function) {
  return {UnaryGradient::Uses::kInput, function};
}

// Prefer it, since it lets an op run in place without copying its input.
constexpr UnaryGradient FromResult(UnaryGradient::Function function) {
  return {UnaryGradient::Uses::kOutput, function};
}

// The function is given the gradient twice.
constexpr UnaryGradient FromGradAlone(UnaryGradient::Function function) {
  return {UnaryGradient::Uses::kNothing, function};
}

// The gradients of an op of two operands, which it states on the tape.
using BinaryGradient = void (*)(Tape& tape, Term x1, Term x2);

// For an op that gives no floats.
inline constexpr struct {
  operator UnaryGradient() const { return {}; }
  operator BinaryGradient() const { return nullptr; }
} kNoGradient;

// Adapts a backward function of one input, or of two, that wants arrays of one dtype: float32 or
// float64.
template <class Backward>
auto InWideFloats(const Backward& backward) {
  return [backward](Grad grad, const auto&... rest) {
    [[maybe_unused]] const auto widened = [&]<class T>(const T& value) {
      if constexpr (std::is_same_v<T, InputGrad>) {
        return value;
      } else {
        return AsArray(value, ComputeType(grad.dtype()), grad);
      }
    };
    return backward(AtLeastFloat32(grad), widened(rest)...);
  };
}

// The BinaryGradient of such a function, which needs both operands.
template <void (*kBackward)(Grad grad, InputGrad d1, InputGrad d2, Value x1, Value x2)>
void FromInputs(Tape& tape, Term x1, Term x2) {
  tape.SetBackward(Inputs(x1, x2), InWideFloats(kBackward), x1, x2);
}

void MultiplyGradient(Tape& tape, Term x1, Term x2);

// These declare an op of `x`, or of `x1` and `x2`, that has no other arguments.
nd::UnaryOp AddUnary(OpRegistry& ops, const char* name, ElementwiseFunction run, const char* doc,
                     UnaryGradient gradient, InPlaceForm in_place = InPlaceForm::kYes);
nd::BinaryOp AddBinary(OpRegistry& ops, const char* name, ElementwiseFunction run, const char* doc,
                       BinaryGradient gradient, InPlaceForm in_place = InPlaceForm::kYes);

struct BinaryCall : Call {
  ArrayOrScalar x1;
  ArrayOrScalar x2;
};

template <class T>
void TwoOperands(OpBuilder<T>& op) {
  op.Required("x1", &T::x1, "An array or a number.")
      .Required("x2", &T::x2, "An array or a number. The two broadcast against each other.");
}

}  // namespace ndforge
