#include "mxnet/elementwise.h"

#include <numbers>

#include "mxnet/operators/operators.h"
#include "ops/math/elementwise.h"

namespace ndforge::mxnet {
namespace {

using Operand = const ArrayOrScalar&;

// Rounds x + 0.5 down, without the error of that sum. It is x itself for an integer.
Array RoundHalfUp(const Array& x) {
  const Array below = Native<"math.floor">(x);
  return Native<"math.add">(below,
                            Native<"math.greater_equal">(Native<"math.subtract">(x, below), 0.5));
}

void RoundHalfAway(const Array& x, Output& out) {
  NativeInto<"math.multiply">(out, Native<"math.sign">(x), RoundHalfUp(Native<"math.abs">(x)));
}

void RoundHalfDown(const Array& x, Output& out) {
  NativeInto<"math.negative">(out, RoundHalfUp(Native<"math.negative">(x)));
}

void Sign(const Array& x, Output& out) {
  NativeInto<"math.where">(out, Native<"math.isnan">(x), 0, Native<"math.sign">(x));
}

void ReciprocalCbrt(const Array& x, Output& out) {
  NativeInto<"math.reciprocal">(out, Native<"math.cbrt">(x));
}

template <bool kToDegrees>
void ConvertAngle(const Array& x, Output& out) {
  NativeInto<"math.multiply">(out, x, kToDegrees ? 180 / std::numbers::pi : std::numbers::pi / 180);
}

void Modulo(Operand a, Operand b, Output& out) {
  NativeInto<"math.where">(out, b, Native<"math.remainder">(a, b), 0);
}

// An operator with the native op's values and a gradient of its own.
struct OwnGradient : Call {
  const Array* data = nullptr;
};

struct BlockGrad : OwnGradient {
  void Run(Output& out) const override {
    Copy(out.Prepare(data->shape(), data->dtype(), data->device()), *data);
  }
  void Differentiate(Tape& tape) const override { tape.Pull(*data, ZeroGradient); }
};

// A NaN has the gradient NaN.
struct Relu : OwnGradient {
  void Run(Output& out) const override {
    if (out.given() != nullptr) out.Prepare(data->shape(), data->dtype(), data->device());
    OnCommonType<scalar::MaximumFn>({*data, Scalar(false)}, out);
  }

  void Differentiate(Tape& tape) const override {
    tape.Pull(*data, [](Grad g, Value y) { return g * Sign(y); }, kResult);
  }
};

struct CopyTo : Adapter {
  const Array* data = nullptr;

  void Run(Output& out) const override {
    if (out.given() != nullptr) RequireSameShape(*out.given(), "out", *data, "data");
    NativeInto<"array.copy">(out, *data);
  }
};

struct Cast : OfData {
  DType dtype{};

  Array Compute() const override { return Native<"array.copy">(*data, dtype); }
};

struct Choice : Adapter {
  const Array* condition = nullptr;
  const Array* x = nullptr;
  const Array* y = nullptr;

  void Run(Output& out) const override {
    RequireSameShape(*y, "y", *x, "x");
    RequireDType(y->dtype(), {x->dtype()}, "y");
    // A vector chooses whole rows.
    Array chooser = *condition;
    if (chooser.ndim() != 1 || x->ndim() == 0 || chooser.size() != x->shape()[0]) {
      RequireSameShape(chooser, "condition", *x, "x");
    }
    while (chooser.ndim() < x->ndim()) chooser = InsertAxis(chooser, chooser.ndim());
    Deliver(Native<"math.where">(chooser, *x, *y), out);
  }
};

struct Family {
  const char* broadcast;
  const char* same_shape;
  const char* scalar;
  const char* reversed_scalar;
  BinaryKernel kernel;
  const char* doc;
};

void RegisterBinary(OpRegistry& ops) {
#define NDF_NAMES(stem) "broadcast_" stem, "_" stem, "_" stem "_scalar"
  constexpr auto kFamilies = std::to_array<Family>({
      {"broadcast_add", nullptr, nullptr, nullptr, BinaryOp<"math.add">, "The sum."},
      {"broadcast_sub", nullptr, nullptr, nullptr, BinaryOp<"math.subtract">, "The difference."},
      {"broadcast_mul", nullptr, nullptr, nullptr, BinaryOp<"math.multiply">, "The product."},
      {"broadcast_div", nullptr, nullptr, nullptr, Divide, "The quotient."},
      {NDF_NAMES("mod"), "_rmod_scalar", Modulo, "The remainder, with the divisor's sign, or 0."},
      {NDF_NAMES("power"), "_rpower_scalar", BinaryOp<"math.pow">, "The power."},
      {NDF_NAMES("maximum"), nullptr, BinaryOp<"math.maximum">, "The greater."},
      {NDF_NAMES("minimum"), nullptr, BinaryOp<"math.minimum">, "The lesser."},
      {NDF_NAMES("hypot"), nullptr, BinaryOp<"math.hypot">, "The hypotenuse."},
      {NDF_NAMES("equal"), nullptr, BinaryOp<"math.equal">, "== as 1 or 0."},
      {NDF_NAMES("not_equal"), nullptr, BinaryOp<"math.not_equal">, "!= as 1 or 0."},
      {NDF_NAMES("greater"), nullptr, BinaryOp<"math.greater">, "> as 1 or 0."},
      {NDF_NAMES("greater_equal"), nullptr, BinaryOp<"math.greater_equal">, ">= as 1 or 0."},
      {NDF_NAMES("lesser"), nullptr, BinaryOp<"math.less">, "< as 1 or 0."},
      {NDF_NAMES("lesser_equal"), nullptr, BinaryOp<"math.less_equal">, "<= as 1 or 0."},
      {NDF_NAMES("logical_and"), nullptr, BinaryOp<"math.logical_and">, "1 if both are nonzero."},
      {NDF_NAMES("logical_or"), nullptr, BinaryOp<"math.logical_or">, "1 if either is nonzero."},
      {NDF_NAMES("logical_xor"), nullptr, BinaryOp<"math.logical_xor">,
       "1 if just one is nonzero."},
  });
#undef NDF_NAMES
  for (const Family& family : kFamilies) {
    const auto add = [&](const char* name, Form form) {
      if (name != nullptr) AddBinary(ops, name, form, family.kernel, family.doc);
    };
    add(family.broadcast, Form::kBroadcast);
    add(family.same_shape, Form::kSameShape);
    add(family.scalar, Form::kScalar);
    add(family.reversed_scalar, Form::kReversedScalar);
  }
  ops.Alias("broadcast_add", {"broadcast_plus"});
  ops.Alias("broadcast_sub", {"broadcast_minus"});
  ops.Alias("_plus", {"elemwise_add", "_add"});
  ops.Alias("_minus", {"elemwise_sub", "_sub"});
  ops.Alias("_mul", {"elemwise_mul"});
  ops.Alias("_div", {"elemwise_div"});
}

void RegisterUnary(OpRegistry& ops) {
  struct Row {
    const char* name;
    UnaryKernel kernel;
    const char* doc;
  };
  constexpr auto kRows = std::to_array<Row>({
      {"abs", UnaryOp<"math.abs">, "The absolute value."},
      {"sign", Sign, "-1, 0 or 1. NaN gives 0."},
      {"negative", UnaryOp<"math.negative">, "-x."},
      {"reciprocal", UnaryOp<"math.reciprocal">, "1 / x."},
      {"square", UnaryOp<"math.square">, "x * x."},
      {"rsqrt", UnaryOp<"math.rsqrt">, "1 / sqrt(x)."},
      {"cbrt", UnaryOp<"math.cbrt">, "The cube root."},
      {"rcbrt", ReciprocalCbrt, "1 / cbrt(x)."},
      {"exp", UnaryOp<"math.exp">, "e to the power x."},
      {"expm1", UnaryOp<"math.expm1">, "exp(x) - 1."},
      {"log", UnaryOp<"math.log">, "The natural logarithm."},
      {"log2", UnaryOp<"math.log2">, "The logarithm to base 2."},
      {"log10", UnaryOp<"math.log10">, "The logarithm to base 10."},
      {"log1p", UnaryOp<"math.log1p">, "log(1 + x)."},
      {"sin", UnaryOp<"math.sin">, "The sine."},
      {"cos", UnaryOp<"math.cos">, "The cosine."},
      {"tan", UnaryOp<"math.tan">, "The tangent."},
      {"arcsin", UnaryOp<"math.asin">, "The inverse sine."},
      {"arccos", UnaryOp<"math.acos">, "The inverse cosine."},
      {"arctan", UnaryOp<"math.atan">, "The inverse tangent."},
      {"sinh", UnaryOp<"math.sinh">, "The hyperbolic sine."},
      {"cosh", UnaryOp<"math.cosh">, "The hyperbolic cosine."},
      {"tanh", UnaryOp<"math.tanh">, "The hyperbolic tangent."},
      {"arcsinh", UnaryOp<"math.asinh">, "The inverse hyperbolic sine."},
      {"arccosh", UnaryOp<"math.acosh">, "The inverse hyperbolic cosine."},
      {"arctanh", UnaryOp<"math.atanh">, "The inverse hyperbolic tangent."},
      {"degrees", ConvertAngle<true>, "From radians to degrees."},
      {"radians", ConvertAngle<false>, "From degrees to radians."},
      {"round", RoundHalfAway, "The nearest whole number. Ties go away from zero."},
      {"rint", RoundHalfDown, "The nearest whole number. Ties go down."},
      {"floor", UnaryOp<"math.floor">, "Rounds down."},
      {"ceil", UnaryOp<"math.ceil">, "Rounds up."},
      {"trunc", UnaryOp<"math.trunc">, "Rounds toward zero."},
      {"erf", UnaryOp<"math.erf">, "The error function."},
      {"erfinv", UnaryOp<"math.erfinv">, "The inverse of the error function."},
      {"gamma", UnaryOp<"math.gamma">, "The gamma function."},
      {"gammaln", UnaryOp<"math.lgamma">, "The logarithm of the gamma function's absolute value."},
      {"sigmoid", UnaryOp<"math.sigmoid">, "1 / (1 + exp(-x))."},
      {"softsign", Softsign, "x / (1 + abs(x))."},
      {"logical_not", UnaryOp<"math.logical_not">, "1 for 0, and 0 for the rest."},
      {"_copy", UnaryOp<"array.copy">, "A copy."},
  });
  for (const auto& [name, kernel, doc] : kRows) AddUnary(ops, name, kernel, doc);
  ops.Alias("trunc", {"fix"});
  ops.Alias("_copy", {"identity"});
}

}  // namespace

void Softsign(const Array& x, Output& out) {
  NativeInto<"math.divide">(out, x, Native<"math.add">(Native<"math.abs">(x), 1));
}

void RegisterElementwise(OpRegistry& ops) {
  RegisterBinary(ops);
  RegisterUnary(ops);
  ops.Add<Relu>("relu", "maximum(x, 0).").With(Data);
  ops.Add<BlockGrad>("BlockGrad", "A copy whose gradient is 0.").With(Data);
  ops.Alias("BlockGrad", {"stop_gradient"});
  ops.Add<CopyTo>("_copyto", "Copies into out, which may have another dtype or device.").With(Data);
  ops.Add<Cast>("Cast", "A copy in another dtype.")
      .With(Data)
      .Required("dtype", &Cast::dtype, "The result's dtype.");
  ops.Alias("Cast", {"cast", "amp_cast"});
  ops.Add<Choice>("where", "x where the condition is nonzero, and y elsewhere.")
      .Required("condition", &Choice::condition, "Of x's shape, or a vector that chooses rows.")
      .Required("x", &Choice::x, "The values where it holds.")
      .Required("y", &Choice::y, "The values elsewhere.");
}

}  // namespace ndforge::mxnet
