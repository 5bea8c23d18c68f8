// The one way to call an op from C++, for gradients, composite ops and the MXNet adapters. Each
// function does just what its op does, and is recorded as `grad_mode` says. It writes into `out`
// unless that is null. An op is listed here once some C++ calls it.
//
// A view needs no record, so those of core/views.h serve as they are.
#pragma once

#include <optional>
#include <span>

#include "core/views.h"
#include "launch/arg_values.h"

namespace ndforge {

class Op;

// These are in namespace nd, as in Python: nd::Exp(x).
namespace nd {

// The ops that AddUnary() and AddBinary() declare. Each is set when it is declared.

struct UnaryOp {
  Array operator()(const Array& x, const Array* out = nullptr) const;

  const Op* op = nullptr;
};

struct BinaryOp {
  Array operator()(Term x1, Term x2, const Array* out = nullptr) const;

  const Op* op = nullptr;
};

inline constinit UnaryOp Abs, Acos, Acosh, Asin, Asinh, Atan, Atanh, Cbrt, Ceil, Cos, Cosh, Digamma,
    Erf, Erfinv, Exp, Expm1, Floor, Gamma, Gelu, IsFinite, IsNan, Lgamma, Log, Log10, Log1p, Log2,
    LogicalNot, Negative, Reciprocal, Relu, Round, Rsqrt, Sigmoid, Sign, Sin, Sinh, Sqrt, Square,
    Tan, Tanh, Trunc;

inline constinit BinaryOp Divide, Equal, Greater, GreaterEqual, Hypot, Less, LessEqual, LogicalAnd,
    LogicalOr, LogicalXor, Maximum, Minimum, Multiply, NotEqual, Pow, Remainder;

using Axes = std::optional<Dims>;  // By default all of them.
using OptionalAxis = std::optional<int64_t>;
using OptionalOperand = std::optional<ArrayOrScalar>;

// math.*

Array Add(Term x1, Term x2, const Array* out = nullptr, const Scalar& alpha = Scalar(int64_t{1}));
Array Subtract(Term x1, Term x2, const Array* out = nullptr);
Array Clip(const Array& x, const OptionalOperand& min, const OptionalOperand& max,
           const Array* out = nullptr);
Array Where(Term condition, Term x1, Term x2, const Array* out = nullptr);
Array AllClose(Term x1, Term x2, double rtol, double atol, bool equal_nan);

Array Sum(const Array& x, const Axes& axis = {}, bool keepdims = false, const Array* out = nullptr);
Array Mean(const Array& x, const Axes& axis = {}, bool keepdims = false);
Array Prod(const Array& x, const Axes& axis = {}, bool keepdims = false);
Array Max(const Array& x, const Axes& axis = {}, bool keepdims = false);
Array Min(const Array& x, const Axes& axis = {}, bool keepdims = false);
Array All(const Array& x, const Axes& axis = {}, bool keepdims = false, const Array* out = nullptr);
Array Norm(const Array& x, const Axes& axis = {}, bool keepdims = false, double p = 2);
Array LogSumExp(const Array& x, const Axes& axis = {}, bool keepdims = false);
Array Argmax(const Array& x, OptionalAxis axis = {}, bool keepdims = false);
Array Argmin(const Array& x, OptionalAxis axis = {}, bool keepdims = false);
Array Cumsum(const Array& x, OptionalAxis axis, std::optional<DType> dtype = {});
Array Cumprod(const Array& x, OptionalAxis axis, std::optional<DType> dtype = {});
Array Softmax(const Array& x, const Dims& axis);
Array LogSoftmax(const Array& x, const Dims& axis);

Array Sort(const Array& x, int64_t axis, bool descending);
Array Argsort(const Array& x, int64_t axis, bool descending);

struct ValuesAndIndices {
  Array values;
  Array indices;
};

ValuesAndIndices TopK(const Array& x, int64_t k, int64_t axis, bool largest);

// array.*

Array Full(const Dims& shape, const Scalar& fill_value, DType dtype, Device device,
           const Array* out = nullptr);
Array Zeros(const Dims& shape, DType dtype, Device device);
Array Eye(int64_t n_rows, int64_t n_cols, int64_t k, DType dtype, Device device,
          const Array* out = nullptr);
Array Arange(const Scalar& start, const std::optional<Scalar>& stop, const Scalar& step,
             DType dtype, Device device);
Array Linspace(const Scalar& start, const Scalar& stop, int64_t num, bool endpoint, DType dtype,
               Device device);

Array Copy(const Array& x, const Array* out = nullptr, std::optional<DType> dtype = {});
Array AsType(const Array& x, DType dtype);  // x itself if it has that dtype.
Array Contiguous(const Array& x);
Array Reshape(const Array& x, const Dims& shape);
Array PermuteDims(const Array& x, const Axes& axes);
Array Squeeze(const Array& x, const Axes& axis);
Array ExpandDims(const Array& x, const Dims& axis);
Array Flip(const Array& x, const Axes& axis);

Array Concat(std::span<const Array> arrays, int64_t axis = 0);
Array Stack(std::span<const Array> arrays, int64_t axis = 0);
Array Tile(const Array& x, const Dims& reps);
Array Repeat(const Array& x, int64_t repeats, OptionalAxis axis = {});

enum class PadMode : uint8_t { kConstant, kEdge, kReflect };

Array Pad(const Array& x, const Dims& pad_width, PadMode mode, const Scalar& value = {});

Array Index(const Array& x, const IndexKey& key);
void Assign(const Array& x, const IndexKey& key, Term value);
Array Take(const Array& x, const Array& indices, OptionalAxis axis);
Array TakeAlongAxis(const Array& x, const Array& indices, int64_t axis = -1);

// linalg.*

Array Matmul(const Array& a, const Array& b);
Array Diag(const Array& x, int64_t k);
Array Diagonal(const Array& x, int64_t offset, int64_t axis1, int64_t axis2);

// nn.*

enum class LossReduction : uint8_t { kMean, kSum, kNone };

Array Linear(const Array& x, const Array& weight, const Array* bias);
Array LayerNorm(const Array& x, const Array* weight, const Array* bias, const Dims& axis,
                double eps);
Array Dropout(const Array& x, double p);
Array CrossEntropy(const Array& logits, const Array& labels, LossReduction reduction);

// random.*, from the default generator.
namespace random {

void Normal(Term loc, Term scale, const Array& out);
void Uniform(Term low, Term high, const Array& out);
void Gamma(Term alpha, Term scale, const Array& out);
void Poisson(Term lam, const Array& out);
void Exponential(double scale, const Array& out);
void Randint(const Scalar& low, const Scalar& high, const Array& out);
Array Permutation(int64_t n, Device device);

}  // namespace random
}  // namespace nd

inline Array operator+(Term x1, Term x2) { return nd::Add(x1, x2); }
inline Array operator-(Term x1, Term x2) { return nd::Subtract(x1, x2); }
inline Array operator*(Term x1, Term x2) { return nd::Multiply(x1, x2); }
inline Array operator/(Term x1, Term x2) { return nd::Divide(x1, x2); }
inline Array operator-(const Array& x) { return nd::Negative(x); }

// float32 for a 16-bit float, whose range and digits are too few for the steps of a formula.
inline Array AtLeastFloat32(const Array& x) { return nd::AsType(x, ComputeType(x.dtype())); }

}  // namespace ndforge
