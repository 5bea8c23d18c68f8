// Array expressions, in which gradients and composite ops are written. Each gives a new array by
// the rules of the op that it stands for. Each is a recorded step (autograd/higher_order.h), so a
// gradient that is written in them can be differentiated in turn.
#pragma once

#include "autograd/higher_order.h"
#include "core/views.h"
#include "launch/copy.h"
#include "launch/map.h"
#include "launch/reduce.h"
#include "ops/math.h"

namespace ndforge {

// An argument of a gradient.
using Value = const Array&;

// An array or a number, in an expression.
struct Term : ArrayOrScalar {
  using ArrayOrScalar::ArrayOrScalar;
  Term(const ArrayOrScalar& operand) : ArrayOrScalar(operand) {}
  Term(double number) : ArrayOrScalar(Scalar(number)) {}
};

// A formula, on the operands' common float dtype. The result is a constant, so in a gradient it is
// for formulas that are flat wherever they have a slope.
Array Evaluate(const Formula& formula, Operands operands, bool gives_bool = false);

template <class F, class... Terms>
Array Evaluate(const Terms&... terms) {
  return Evaluate(Elementwise(F()), {Term(terms)...});
}

Array Abs(const Array& x);
Array Cos(const Array& x);
Array Cosh(const Array& x);
Array Digamma(const Array& x);
Array Erf(const Array& x);
Array Exp(const Array& x);
Array Gamma(const Array& x);
Array Log(const Array& x);
Array Rsqrt(const Array& x);
Array Sigmoid(const Array& x);
Array Sign(const Array& x);
Array Sin(const Array& x);
Array Sinh(const Array& x);
Array Hypot(const Term& a, const Term& b);
Array Pow(const Term& a, const Term& b);

Array operator+(const Term& a, const Term& b);
Array operator-(const Term& a, const Term& b);
Array operator*(const Term& a, const Term& b);
Array operator/(const Term& a, const Term& b);
Array operator-(const Array& x);

Array IsEqual(const Term& a, const Term& b);
Array IsLess(const Term& a, const Term& b);

// `yes` where the condition is nonzero. A condition of the others' dtype takes one pass.
Array Where(const Term& condition, const Term& yes, const Term& no);

// mask * x, but 0 where the mask is, whatever x holds there. It is at least float32.
Array Masked(const Array& mask, const Array& x);

Array Zeros(const Dims& shape, DType dtype, Device device);

// Zeros that stretch to any shape, as the gradient of a step function.
Array ZeroGradient(const Array& grad);

// A view if there can be one.
Array Reshape(const Array& x, const Dims& shape);
void ReshapeGradient(Tape& tape, const Array& x);

// x itself, or a copy in `dtype`. A number becomes a 0-d array beside `neighbour`.
Array AsDType(const Array& x, DType dtype);
Array AsArray(const ArrayOrScalar& x, DType dtype, const Array& neighbour);

// float32 for a 16-bit float, whose range and digits are too few for the steps of a formula.
inline Array AtLeastFloat32(const Array& x) { return AsDType(x, ComputeType(x.dtype())); }

// These keep the reduced axes, with size one, and give x's dtype, which is float32 or float64.
Array SumOver(const Array& x, AxisSet axes);
Array MeanOver(const Array& x, AxisSet axes);

// The number of elements behind each result of a reduction.
int64_t CountOver(const Dims& shape, AxisSet axes);

// The shape with size one along `axes`.
Dims KeptShape(Dims shape, AxisSet axes);

}  // namespace ndforge
