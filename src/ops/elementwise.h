// What elementwise ops share: broadcasting, dtypes, and the forms of their declarations.
#pragma once

#include "base/promotion.h"
#include "ops/math.h"
#include "runtime/map.h"
#include "runtime/registry.h"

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

// These declare an op of `x`, or of `x1` and `x2`, that has no other arguments.
void AddUnary(OpRegistry& ops, const char* name, ElementwiseFunction run, const char* doc,
              InPlaceForm in_place = InPlaceForm::kYes);
void AddBinary(OpRegistry& ops, const char* name, ElementwiseFunction run, const char* doc,
               InPlaceForm in_place = InPlaceForm::kYes);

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
