// MXNet's arithmetic neither broadcasts nor promotes: operands and result share one shape and
// dtype, a number is cast to that dtype, and integer division truncates.

#include "mxnet/arithmetic.h"

#include "ops/elementwise.h"
#include "ops/reduction.h"
#include "runtime/copy.h"

namespace ndforge::mxnet {
namespace {

using Kernel = void (*)(DType dtype, Operands operands, Output& out);

template <class F>
void Plain(DType dtype, Operands operands, Output& out) {
  Apply(F(), dtype, operands, out);
}

void Divide(DType dtype, Operands operands, Output& out) {
  if (!kIntegerTypes.Has(dtype)) return Plain<scalar::DivideFn>(dtype, operands, out);
  Apply(scalar::DivideWholeFn{{}, false, false}, dtype, operands, out);
}

struct OnArray : Call {
  const Array* lhs = nullptr;

  void RunWith(Operands operands, Output& out) const {
    if (out.given() != nullptr) out.Prepare(lhs->shape(), lhs->dtype(), lhs->device());
    op->context<Kernel>()(lhs->dtype(), operands, out);
  }
};

struct Unary : OnArray {
  void Run(Output& out) const override { RunWith({*lhs}, out); }
};

struct Binary : OnArray {
  const Array* rhs = nullptr;

  void Run(Output& out) const override {
    RequireSameShape(*rhs, "rhs", *lhs, "lhs");
    RequireDType(rhs->dtype(), {lhs->dtype()}, "rhs");
    RunWith({*lhs, *rhs}, out);
  }
};

template <bool kReversed>
struct WithScalar : OnArray {
  Scalar scalar;

  void Run(Output& out) const override {
    kReversed ? RunWith({scalar, *lhs}, out) : RunWith({*lhs, scalar}, out);
  }
};

struct Clip : OnArray {
  Scalar a_min;
  Scalar a_max;

  void Run(Output& out) const override { RunWith({*lhs, a_min, a_max}, out); }
};

struct ArgmaxChannel : OnArray {
  void Run(Output& out) const override {
    RequireDType(lhs->dtype(), kRealNumberTypes, "src");
    const Lines lines(*lhs, Dims{1}, false);
    lines.RequireElements();
    lines.Deliver(Locate(ExtremeOf(lhs->dtype(), true), *lhs, 1), lhs->dtype(), out);
  }
};

void AddArrays(OpRegistry& ops, const char* name, Kernel kernel, const char* doc) {
  ops.Add<Binary>(name, doc)
      .Context(kernel)
      .Required("lhs", &Binary::lhs, "The left operand.")
      .Required("rhs", &Binary::rhs, "The right operand.");
}

template <bool kReversed = false>
void AddWithScalar(OpRegistry& ops, const char* name, Kernel kernel, const char* doc) {
  using T = WithScalar<kReversed>;
  ops.Add<T>(name, doc)
      .Context(kernel)
      .Required("src", &T::lhs, "The array.")
      .Required("scalar", &T::scalar, "The number.")
      .AsScalars();
}

}  // namespace

void RegisterArithmetic(OpRegistry& ops) {
  using namespace scalar;
  AddArrays(ops, "_plus", Plain<AddFn>, "lhs + rhs.");
  AddArrays(ops, "_minus", Plain<SubtractFn>, "lhs - rhs.");
  AddArrays(ops, "_mul", Plain<MultiplyFn>, "lhs * rhs.");
  AddArrays(ops, "_div", Divide, "lhs / rhs.");
  AddWithScalar(ops, "_plus_scalar", Plain<AddFn>, "src + scalar.");
  AddWithScalar(ops, "_minus_scalar", Plain<SubtractFn>, "src - scalar.");
  AddWithScalar<true>(ops, "_rminus_scalar", Plain<SubtractFn>, "scalar - src.");
  AddWithScalar(ops, "_mul_scalar", Plain<MultiplyFn>, "src * scalar.");
  AddWithScalar(ops, "_div_scalar", Divide, "src / scalar.");
  AddWithScalar<true>(ops, "_rdiv_scalar", Divide, "scalar / src.");

  ops.Add<Unary>("sqrt", "The square root.")
      .Context(Kernel{Plain<SqrtFn>})
      .Required("src", &Unary::lhs, "The array.");
  ops.Add<Clip>("clip", "Limits the elements to a range.")
      .Context(Kernel{Plain<ClipFn>})
      .Required("src", &Clip::lhs, "The array.")
      .Required("a_min", &Clip::a_min, "The lower bound.")
      .Required("a_max", &Clip::a_max, "The upper bound.")
      .AsScalars();
  ops.Add<ArgmaxChannel>("argmax_channel",
                         "The index of the greatest element along axis 1, in the array's dtype.")
      .Required("src", &ArgmaxChannel::lhs, "The array.");
}

}  // namespace ndforge::mxnet
