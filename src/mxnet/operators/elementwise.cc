#include "mxnet/elementwise.h"

#include <numbers>

#include "mxnet/operators/operators.h"
#include "ops/math/elementwise.h"

namespace ndforge::mxnet {
namespace {

// Rounds x + 0.5 down, without the error of that sum. It is x itself for an integer.
Array RoundHalfUp(const Array& x) {
  const Array below = nd::Floor(x);
  return below + nd::GreaterEqual(x - below, 0.5);
}

Array RoundHalfAway(const Array& x, const Array* out) {
  return nd::Multiply(nd::Sign(x), RoundHalfUp(nd::Abs(x)), out);
}

Array RoundHalfDown(const Array& x, const Array* out) { return nd::Negative(RoundHalfUp(-x), out); }

Array Sign(const Array& x, const Array* out) {
  return nd::Where(nd::IsNan(x), 0, nd::Sign(x), out);
}

Array ReciprocalCbrt(const Array& x, const Array* out) { return nd::Reciprocal(nd::Cbrt(x), out); }

template <bool kToDegrees>
Array ConvertAngle(const Array& x, const Array* out) {
  return nd::Multiply(x, kToDegrees ? 180 / std::numbers::pi : std::numbers::pi / 180, out);
}

Array Identity(const Array& x, const Array* out) { return nd::Copy(x, out); }

Array Modulo(Term a, Term b, const Array* out) { return nd::Where(b, nd::Remainder(a, b), 0, out); }

// An operator with the native op's values and a gradient of its own.
struct OwnGradient : Call {
  const Array* data = nullptr;
};

struct BlockGrad : OwnGradient {
  void Run(Output& out) const override {
    Copy(out.Prepare(data->shape(), data->dtype(), data->device()), *data);
  }
  void Differentiate(Tape& tape) const override { tape.SetBackward(*data, ZeroGradient); }
};

// A NaN has the gradient NaN.
struct Relu : OwnGradient {
  void Run(Output& out) const override {
    if (out.given() != nullptr) out.Prepare(data->shape(), data->dtype(), data->device());
    OnCommonType<scalar::MaximumFn>({*data, Scalar(false)}, out);
  }

  void Differentiate(Tape& tape) const override {
    tape.SetBackward(*data, [](Grad g, Value y) { return g * nd::Sign(y); }, kResult);
  }
};

struct CopyTo : Adapter {
  const Array* data = nullptr;

  void Run(Output& out) const override {
    if (out.given() != nullptr) RequireSameShape(*out.given(), "out", *data, "data");
    out.Set(nd::Copy(*data, out.given()));
  }
};

struct Cast : OfData {
  DType dtype{};

  Array Compute() const override { return nd::Copy(*data, nullptr, dtype); }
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
    Deliver(nd::Where(chooser, *x, *y), out);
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
      {"broadcast_add", nullptr, nullptr, nullptr, Add, "The sum."},
      {"broadcast_sub", nullptr, nullptr, nullptr, nd::Subtract, "The difference."},
      {"broadcast_mul", nullptr, nullptr, nullptr, BinaryOp<nd::Multiply>, "The product."},
      {"broadcast_div", nullptr, nullptr, nullptr, Divide, "The quotient."},
      {NDF_NAMES("mod"), "_rmod_scalar", Modulo, "The remainder, with the divisor's sign, or 0."},
      {NDF_NAMES("power"), "_rpower_scalar", BinaryOp<nd::Pow>, "The power."},
      {NDF_NAMES("maximum"), nullptr, BinaryOp<nd::Maximum>, "The greater."},
      {NDF_NAMES("minimum"), nullptr, BinaryOp<nd::Minimum>, "The lesser."},
      {NDF_NAMES("hypot"), nullptr, BinaryOp<nd::Hypot>, "The hypotenuse."},
      {NDF_NAMES("equal"), nullptr, BinaryOp<nd::Equal>, "== as 1 or 0."},
      {NDF_NAMES("not_equal"), nullptr, BinaryOp<nd::NotEqual>, "!= as 1 or 0."},
      {NDF_NAMES("greater"), nullptr, BinaryOp<nd::Greater>, "> as 1 or 0."},
      {NDF_NAMES("greater_equal"), nullptr, BinaryOp<nd::GreaterEqual>, ">= as 1 or 0."},
      {NDF_NAMES("lesser"), nullptr, BinaryOp<nd::Less>, "< as 1 or 0."},
      {NDF_NAMES("lesser_equal"), nullptr, BinaryOp<nd::LessEqual>, "<= as 1 or 0."},
      {NDF_NAMES("logical_and"), nullptr, BinaryOp<nd::LogicalAnd>, "1 if both are nonzero."},
      {NDF_NAMES("logical_or"), nullptr, BinaryOp<nd::LogicalOr>, "1 if either is nonzero."},
      {NDF_NAMES("logical_xor"), nullptr, BinaryOp<nd::LogicalXor>, "1 if just one is nonzero."},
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
      {"abs", UnaryOp<nd::Abs>, "The absolute value."},
      {"sign", Sign, "-1, 0 or 1. NaN gives 0."},
      {"negative", UnaryOp<nd::Negative>, "-x."},
      {"reciprocal", UnaryOp<nd::Reciprocal>, "1 / x."},
      {"square", UnaryOp<nd::Square>, "x * x."},
      {"rsqrt", UnaryOp<nd::Rsqrt>, "1 / sqrt(x)."},
      {"cbrt", UnaryOp<nd::Cbrt>, "The cube root."},
      {"rcbrt", ReciprocalCbrt, "1 / cbrt(x)."},
      {"exp", UnaryOp<nd::Exp>, "e to the power x."},
      {"expm1", UnaryOp<nd::Expm1>, "exp(x) - 1."},
      {"log", UnaryOp<nd::Log>, "The natural logarithm."},
      {"log2", UnaryOp<nd::Log2>, "The logarithm to base 2."},
      {"log10", UnaryOp<nd::Log10>, "The logarithm to base 10."},
      {"log1p", UnaryOp<nd::Log1p>, "log(1 + x)."},
      {"sin", UnaryOp<nd::Sin>, "The sine."},
      {"cos", UnaryOp<nd::Cos>, "The cosine."},
      {"tan", UnaryOp<nd::Tan>, "The tangent."},
      {"arcsin", UnaryOp<nd::Asin>, "The inverse sine."},
      {"arccos", UnaryOp<nd::Acos>, "The inverse cosine."},
      {"arctan", UnaryOp<nd::Atan>, "The inverse tangent."},
      {"sinh", UnaryOp<nd::Sinh>, "The hyperbolic sine."},
      {"cosh", UnaryOp<nd::Cosh>, "The hyperbolic cosine."},
      {"tanh", UnaryOp<nd::Tanh>, "The hyperbolic tangent."},
      {"arcsinh", UnaryOp<nd::Asinh>, "The inverse hyperbolic sine."},
      {"arccosh", UnaryOp<nd::Acosh>, "The inverse hyperbolic cosine."},
      {"arctanh", UnaryOp<nd::Atanh>, "The inverse hyperbolic tangent."},
      {"degrees", ConvertAngle<true>, "From radians to degrees."},
      {"radians", ConvertAngle<false>, "From degrees to radians."},
      {"round", RoundHalfAway, "The nearest whole number. Ties go away from zero."},
      {"rint", RoundHalfDown, "The nearest whole number. Ties go down."},
      {"floor", UnaryOp<nd::Floor>, "Rounds down."},
      {"ceil", UnaryOp<nd::Ceil>, "Rounds up."},
      {"trunc", UnaryOp<nd::Trunc>, "Rounds toward zero."},
      {"erf", UnaryOp<nd::Erf>, "The error function."},
      {"erfinv", UnaryOp<nd::Erfinv>, "The inverse of the error function."},
      {"gamma", UnaryOp<nd::Gamma>, "The gamma function."},
      {"gammaln", UnaryOp<nd::Lgamma>, "The logarithm of the gamma function's absolute value."},
      {"sigmoid", UnaryOp<nd::Sigmoid>, "1 / (1 + exp(-x))."},
      {"softsign", Softsign, "x / (1 + abs(x))."},
      {"logical_not", UnaryOp<nd::LogicalNot>, "1 for 0, and 0 for the rest."},
      {"_copy", Identity, "A copy."},
  });
  for (const auto& [name, kernel, doc] : kRows) AddUnary(ops, name, kernel, doc);
  ops.Alias("trunc", {"fix"});
  ops.Alias("_copy", {"identity"});
}

}  // namespace

Array Softsign(const Array& x, const Array* out) { return nd::Divide(x, nd::Abs(x) + 1, out); }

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
