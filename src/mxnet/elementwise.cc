#include "mxnet/elementwise.h"

#include "ops/math/elementwise.h"

namespace ndforge::mxnet {
namespace {

struct Elementwise : Adapter {
  const Array* lhs = nullptr;

 protected:
  // An op on floats can write straight to a result of their dtype. Others may give another dtype.
  template <class Kernel>
  void Compute(const Dims& shape, Output& out, const Kernel& kernel) const {
    if (!kFloatTypes.Has(lhs->dtype())) return Deliver(kernel(nullptr), lhs->dtype(), out);
    kernel(&out.Prepare(shape, lhs->dtype(), lhs->device()));
  }
};

struct Unary : Elementwise {
  void Run(Output& out) const override {
    Compute(lhs->shape(), out,
            [&](const Array* into) { return op->context<UnaryKernel>()(*lhs, into); });
  }
};

struct Definition {
  Form form;
  BinaryKernel kernel;
};

struct WithArray : Elementwise {
  const Array* rhs = nullptr;

  void Run(Output& out) const override {
    const auto& definition = op->context<Definition>();
    if (definition.form == Form::kSameShape) RequireSameShape(*rhs, "rhs", *lhs, "lhs");
    RequireDType(rhs->dtype(), {lhs->dtype()}, "rhs");
    Compute(BroadcastShapes(lhs->shape(), rhs->shape()), out,
            [&](const Array* into) { return definition.kernel(*lhs, *rhs, into); });
  }
};

struct WithScalar : Elementwise {
  Scalar scalar{1.0};
  bool is_int = true;

  void Run(Output& out) const override {
    const DType dtype = lhs->dtype();
    const bool widens = dtype == DType::kBool || (!is_int && kIntegerTypes.Has(dtype));
    if (!widens)
      return Compute(lhs->shape(), out, [&](const Array* into) { return Combine(*lhs, into); });
    const Array wide = nd::AsType(*lhs, is_int ? DType::kInt64 : DType::kFloat64);
    Deliver(Combine(wide, nullptr), wide.dtype(), out);
  }

 private:
  Array Combine(const Array& x, const Array* out) const {
    const auto& definition = op->context<Definition>();
    const Scalar number = CastNumber(scalar, x.dtype());
    return definition.form == Form::kScalar ? definition.kernel(x, number, out)
                                            : definition.kernel(number, x, out);
  }
};

struct Clip : Elementwise {
  Scalar a_min;
  Scalar a_max;

  void Run(Output& out) const override {
    Compute(lhs->shape(), out,
            [&](const Array* into) { return nd::Clip(*lhs, a_min, a_max, into); });
  }
};

struct ArgmaxChannel : Elementwise {
  void Run(Output& out) const override { DeliverPositions(nd::Argmax(*lhs, 1), *lhs, out); }
};

}  // namespace

Array Divide(Term a, Term b, const Array* out) {
  const DType dtype = CommonDType({a, b});
  if (!kIntegerTypes.Has(dtype)) return nd::Divide(a, b, out);
  for (const Array* operand : {a.array, b.array}) {
    if (modes.is_recording && operand != nullptr && RequiresGrad(*operand)) {
      Fail(NDF_UNSUPPORTED, "integer division has no gradient");
    }
  }
  Array result = out != nullptr ? *out : Array();
  Output into(result);
  Apply(scalar::DivideWholeFn{{}, false, false}, dtype, {a, b}, into);
  return result;
}

void AddUnary(OpRegistry& ops, const char* name, UnaryKernel kernel, const char* doc) {
  ops.Add<Unary>(name, doc).Context(kernel).Required("data", &Unary::lhs, "The input.");
}

void AddBinary(OpRegistry& ops, const char* name, Form form, BinaryKernel kernel, const char* doc) {
  if (form == Form::kSameShape || form == Form::kBroadcast) {
    ops.Add<WithArray>(name, doc)
        .Context(Definition{form, kernel})
        .Required("lhs", &WithArray::lhs, "The left operand.")
        .Required("rhs", &WithArray::rhs, "The right operand.");
    return;
  }
  ops.Add<WithScalar>(name, doc)
      .Context(Definition{form, kernel})
      .Required("data", &WithScalar::lhs, "The array.")
      .Optional("scalar", &WithScalar::scalar, "The number.")
      .AsScalars()
      .Optional("is_int", &WithScalar::is_int,
                "Whether the number counts as an integer. If so, bools give int64, and if not, "
                "bools and integers give float64.");
}

void RegisterArithmetic(OpRegistry& ops) {
  using enum Form;
  AddBinary(ops, "_plus", kSameShape, Add, "lhs + rhs.");
  AddBinary(ops, "_minus", kSameShape, nd::Subtract, "lhs - rhs.");
  AddBinary(ops, "_mul", kSameShape, BinaryOp<nd::Multiply>, "lhs * rhs.");
  AddBinary(ops, "_div", kSameShape, Divide, "lhs / rhs.");
  AddBinary(ops, "_plus_scalar", kScalar, Add, "data + scalar.");
  AddBinary(ops, "_minus_scalar", kScalar, nd::Subtract, "data - scalar.");
  AddBinary(ops, "_rminus_scalar", kReversedScalar, nd::Subtract, "scalar - data.");
  AddBinary(ops, "_mul_scalar", kScalar, BinaryOp<nd::Multiply>, "data * scalar.");
  AddBinary(ops, "_div_scalar", kScalar, Divide, "data / scalar.");
  AddBinary(ops, "_rdiv_scalar", kReversedScalar, Divide, "scalar / data.");
  AddUnary(ops, "sqrt", UnaryOp<nd::Sqrt>, "The square root.");

  ops.Add<Clip>("clip", "Limits the elements to a range.")
      .Required("data", &Clip::lhs, "The input.")
      .Required("a_min", &Clip::a_min, "The lower bound.")
      .Required("a_max", &Clip::a_max, "The upper bound.")
      .AsScalars();
  ops.Add<ArgmaxChannel>("argmax_channel",
                         "The index of the greatest element along axis 1, in the array's dtype.")
      .Required("data", &ArgmaxChannel::lhs, "The input.");
}

}  // namespace ndforge::mxnet
