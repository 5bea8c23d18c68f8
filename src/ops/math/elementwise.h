// What elementwise ops share: broadcasting, dtypes, and the forms of their declarations.
#pragma once

#include "base/promotion.h"
#include "launch/map.h"
#include "ops/algebra.h"
#include "ops/math.h"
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
using BinaryGradient = void (*)(Tape& tape, const ArrayOrScalar& x1, const ArrayOrScalar& x2);

// For an op that gives no floats.
inline constexpr struct {
  operator UnaryGradient() const { return {}; }
  operator BinaryGradient() const { return nullptr; }
} kNoGradient;

// As Tape::Pull(), for a formula that wants arrays of one dtype, float32 or float64.
template <class Gradient, class... Needs>
void PullWide(Tape& tape, const ArrayOrScalar& input, const Gradient& gradient,
              const Needs&... needs) {
  const auto wide = [gradient](Grad grad, const auto&... values) {
    return gradient(AtLeastFloat32(grad), AsArray(values, ComputeType(grad.dtype()), grad)...);
  };
  tape.Pull(input, wide, needs...);
}

// These declare an op of `x`, or of `x1` and `x2`, that has no other arguments.
void AddUnary(OpRegistry& ops, const char* name, ElementwiseFunction run, const char* doc,
              UnaryGradient gradient, InPlaceForm in_place = InPlaceForm::kYes);
void AddBinary(OpRegistry& ops, const char* name, ElementwiseFunction run, const char* doc,
               BinaryGradient gradient, InPlaceForm in_place = InPlaceForm::kYes);

// States the gradient of an op that one of those has declared.
void DifferentiateAs(const char* name, Tape& tape, const Array& x);
void DifferentiateAs(const char* name, Tape& tape, const ArrayOrScalar& x1,
                     const ArrayOrScalar& x2);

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
