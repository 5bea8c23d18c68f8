// The forms of MXNet's elementwise operators. The operands and the result share one dtype, and a
// number is cast to it. Only a number can widen that dtype, as `is_int` says.
#pragma once

#include "mxnet/adapter.h"

namespace ndforge::mxnet {

// These write into `out` unless it is null, as the functions of ops/ops.h do.
using UnaryKernel = Array (*)(const Array& x, const Array* out);
using BinaryKernel = Array (*)(Term a, Term b, const Array* out);

template <const nd::UnaryOp& kOp>
Array UnaryOp(const Array& x, const Array* out) {
  return kOp(x, out);
}

template <const nd::BinaryOp& kOp>
Array BinaryOp(Term a, Term b, const Array* out) {
  return kOp(a, b, out);
}

inline Array Add(Term a, Term b, const Array* out) { return nd::Add(a, b, out); }

// Integers truncate.
Array Divide(Term a, Term b, const Array* out);

enum class Form : uint8_t { kSameShape, kBroadcast, kScalar, kReversedScalar };

void AddUnary(OpRegistry& ops, const char* name, UnaryKernel kernel, const char* doc);
void AddBinary(OpRegistry& ops, const char* name, Form form, BinaryKernel kernel, const char* doc);

// Those that are both functions and operators.
void RegisterArithmetic(OpRegistry& ops);

}  // namespace ndforge::mxnet
