// The forms of MXNet's elementwise operators. The operands and the result share one dtype, and a
// number is cast to it. Only a number can widen that dtype, as `is_int` says.
#pragma once

#include "mxnet/adapter.h"

namespace ndforge::mxnet {

using UnaryKernel = void (*)(const Array& x, Output& out);
using BinaryKernel = void (*)(const ArrayOrScalar& a, const ArrayOrScalar& b, Output& out);

template <OpName kName>
void UnaryOp(const Array& x, Output& out) {
  NativeInto<kName>(out, x);
}

template <OpName kName>
void BinaryOp(const ArrayOrScalar& a, const ArrayOrScalar& b, Output& out) {
  NativeInto<kName>(out, a, b);
}

// Integers truncate.
void Divide(const ArrayOrScalar& a, const ArrayOrScalar& b, Output& out);

enum class Form : uint8_t { kSameShape, kBroadcast, kScalar, kReversedScalar };

void AddUnary(OpRegistry& ops, const char* name, UnaryKernel kernel, const char* doc);
void AddBinary(OpRegistry& ops, const char* name, Form form, BinaryKernel kernel, const char* doc);

// Those that are both functions and operators.
void RegisterArithmetic(OpRegistry& ops);

}  // namespace ndforge::mxnet
