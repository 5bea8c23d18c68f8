#include "ops/creation.h"

#include "core/views.h"
#include "ops/native_ops.h"
#include "runtime/copy.h"

namespace ndforge {

void Full::Run(Output& out) const { RunWith(fill_value, fill_value.DefaultDType(), out); }

void Full::RunWith(const Scalar& value, DType default_dtype, Output& out) const {
  if (!shape && out.given() == nullptr) Refuse("needs a shape, or an out to fill");
  const Element element = value.As(ResultDType(out, default_dtype));
  Fill(out.Prepare(ResultShape(out), element.dtype, ResultDevice(out)), element);
}

void CopyArray::Run(Output& out) const {
  const Dims& target = out.given() != nullptr ? out.given()->shape() : x->shape();
  if (!BroadcastsTo(x->shape(), target)) {
    Refuse("x has shape {}, which does not broadcast to out's shape {}", x->shape(), target);
  }
  Copy(out.Prepare(target, ResultDType(out, x->dtype()), ResultDevice(out, x->device())), *x);
}

namespace {

struct Empty : NewArray {
  void Run(Output& out) const override {
    out.Prepare(ResultShape(out), ResultDType(out), ResultDevice(out));
  }
};

template <int64_t kValue>
struct FullOf : Full {
  void Run(Output& out) const override { RunWith(Scalar(kValue), DType::kFloat32, out); }
};

}  // namespace

void RegisterCreationOps(OpRegistry& ops) {
  ops.Add<Empty>("array.empty", "An array whose contents are undefined.")
      .Required("shape", &Empty::shape, "The size of each axis.")
      .Optional("dtype", &Empty::dtype, "By default float32.")
      .Optional("device", &Empty::device, "By default the CPU.")
      .Result(NDF_RESULT_NEW);

  ops.Add<FullOf<0>>("array.zeros", "An array of zeros.").With(ShapeDTypeAndDevice);

  ops.Add<FullOf<1>>("array.ones", "An array of ones.").With(ShapeDTypeAndDevice);

  ops.Add<Full>("array.full", "An array with one value everywhere.")
      .Required("shape", &Full::shape, "The size of each axis.")
      .Required("fill_value", &Full::fill_value, "The value, which an integer dtype must hold.")
      .Optional(
          "dtype", &Full::dtype,
          "By default that of `out`, or else bool, int64, float32 or complex64 to suit the value.")
      .Optional("device", &Full::device, "By default with `out`, or on the CPU.");

  ops.Add<CopyArray>(
         "array.copy",
         "A row-major copy, in any dtype and on any device.\n\n"
         "Floats round to nearest. Into an integer type they truncate and saturate, and "
         "NaN gives 0. Integers wrap. A complex number gives a real type its real part.")
      .Required("x", &CopyArray::x, "The values. They broadcast to the shape of `out`.")
      .Optional("dtype", &CopyArray::dtype, "By default that of `out`, or else of `x`.")
      .Optional("device", &CopyArray::device, "By default that of `out`, or else of `x`.");
}

}  // namespace ndforge
