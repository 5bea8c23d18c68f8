// Array's operators, as slots of its type. array_class.cc says which op each one runs.
#pragma once

#include <array>

#include "function.h"

namespace ndf::python {

// A string literal as a template argument.
template <size_t kSize>
struct OpName {
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): that is a literal's type.
  constexpr OpName(const char (&literal)[kSize]) : text(std::to_array(literal)) {}

  std::array<char, kSize> text;
};

template <OpName kName>
const Function& FunctionOf() {
  static const Function kFunction(kName.text.data());
  return kFunction;
}

// Gives NotImplemented if the op cannot take one of the operands.
Object RunOperator(const Function& function, PyObject* left, PyObject* right, PyObject* out);

template <OpName kName>
PyObject* Unary(PyObject* self) {
  return Guard([&] { return FunctionOf<kName>().Run({self}); });
}

template <OpName kName>
PyObject* Binary(PyObject* left, PyObject* right) {
  return Guard([&] { return RunOperator(FunctionOf<kName>(), left, right, nullptr); });
}

template <OpName kName>
PyObject* InPlace(PyObject* self, PyObject* other) {
  return Guard([&] { return RunOperator(FunctionOf<kName>(), self, other, self); });
}

// The slots of ** also get pow()'s third argument.
template <binaryfunc kOperator>
PyObject* WithoutModulus(PyObject* base, PyObject* exponent, PyObject* modulus) {
  return modulus == Py_None ? kOperator(base, exponent) : Py_NewRef(Py_NotImplemented);
}

PyObject* DivMod(PyObject* left, PyObject* right);
PyObject* Compare(PyObject* self, PyObject* other, int comparison);

}  // namespace ndf::python
