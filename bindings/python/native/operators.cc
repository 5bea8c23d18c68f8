#include "operators.h"

#include "borrowed.h"
#include "capsule.h"
#include "dtypes.h"
#include "lists.h"
#include "numbers.h"

namespace ndf::python {
namespace {

// Out of line, so that the usual operands pay nothing for it.
[[gnu::noinline]] bool IsForeignOperand(PyObject* object) {
  // Taking it would quietly turn `tensor += x` into a new array of ours, outside PyTorch's
  // autograd.
  if (IsTorchTensor(object)) {
    Raise(PyExc_TypeError,
          "an operator cannot mix an ndforge array with a PyTorch tensor; convert one with "
          "from_dlpack");
  }
  return DTypeOfNumPyScalar(object) || HasDLPack(object) || NumberOf(object).has_value();
}

bool IsOperand(PyObject* object) {
  return UnwrapArray(object) != nullptr || IsPlainNumber(object) || IsForeignOperand(object);
}

const Function& ComparisonOf(int comparison) {
  switch (comparison) {
    case Py_LT: return FunctionOf<"math.less">();
    case Py_LE: return FunctionOf<"math.less_equal">();
    case Py_EQ: return FunctionOf<"math.equal">();
    case Py_NE: return FunctionOf<"math.not_equal">();
    case Py_GT: return FunctionOf<"math.greater">();
    default: return FunctionOf<"math.greater_equal">();
  }
}

}  // namespace

Object RunOperator(const Function& function, PyObject* left, PyObject* right, PyObject* out) {
  if (!IsOperand(left) || !IsOperand(right)) return Object::Retain(Py_NotImplemented);
  return function.Run({left, right}, out);
}

PyObject* DivMod(PyObject* left, PyObject* right) {
  return Guard([&] {
    Object quotient(Binary<"math.floor_divide">(left, right));
    if (quotient.get() == Py_NotImplemented) return quotient;
    const Object remainder(Binary<"math.remainder">(left, right));
    return Object(PyTuple_Pack(2, quotient.get(), remainder.get()));
  });
}

PyObject* Compare(PyObject* self, PyObject* other, int comparison) {
  return Guard([&] {
    const Function& function = ComparisonOf(comparison);
    // The op refuses a list. NotImplemented would make x == [1, 2] quietly False.
    return IsNested(other) ? function.Run({self, other})
                           : RunOperator(function, self, other, nullptr);
  });
}

}  // namespace ndf::python
