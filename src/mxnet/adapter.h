// What MXNet's operators share. Each is a few calls of native ops, which also give its gradient.
#pragma once

#include <span>
#include <vector>

#include "mxnet/modes.h"
#include "ops/ops.h"
#include "registry/registry.h"

namespace ndforge::mxnet {

struct Adapter : Call {
  static constexpr bool kIsComposite = true;

 protected:
  // Gives a result as MXNet does: in the caller's array, which must have its shape and dtype, or
  // else contiguous, in memory of its own, and with shape (1,) if it is 0-d.
  void Deliver(const Array& result, Output& out) const { Deliver(result, result.dtype(), out); }
  void Deliver(Array result, DType dtype, Output& out) const;
  // The result of an argmax of `data`, which MXNet gives in data's own dtype.
  void DeliverPositions(Array positions, const Array& data, Output& out) const;

  // The same for an operator declared with NDF_RESULT_LIST.
  void DeliverAll(std::span<const Array> results, Output& out) const;

 private:
  Array Fresh(Array result, DType dtype) const;
};

// For an operator that may fail after its one draw, which the default generator then gets back.
struct DrawsOnce {
  static constexpr Generator* generator = nullptr;
};

// An operator of one array, whose result is a function of its members.
struct OfData : Adapter {
  const Array* data = nullptr;

  virtual Array Compute() const = 0;
  void Run(Output& out) const override { Deliver(Compute(), out); }
};

template <class T>
void Data(OpBuilder<T>& op) {
  op.Required("data", &T::data, "The input.");
}

// Fails unless the caller gave no outputs, or this many.
void RequireOutputCount(const Output& out, size_t count);

// Fails if DeliverAll() would, for what the caller gave.
void CheckOutputs(std::span<const Array> results, const Output& out);

// A number as MXNet casts it to an array's dtype: truncated and wrapped, for an integer one.
Scalar CastNumber(const Scalar& number, DType dtype);

// Refuses a dtype that would round an index into `length` elements, and advises the `fix`.
void RequireExactIndices(DType dtype, int64_t length, std::string_view fix);

}  // namespace ndforge::mxnet
