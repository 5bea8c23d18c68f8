#include "ops/array/creation.h"

#include "autograd/tape.h"
#include "core/views.h"
#include "launch/copy.h"
#include "ops/native_ops.h"
#include "ops/ops.h"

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

void CopyArray::Differentiate(Tape& tape) const { tape.SetBackward(*x, kIdentity); }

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

struct EyeOp : NewArray {
  int64_t n_rows = 0;
  std::optional<int64_t> n_cols;
  int64_t k = 0;

  void Run(Output& out) const override {
    const Array& result =
        out.Prepare({n_rows, n_cols.value_or(n_rows)}, ResultDType(out), ResultDevice(out));
    Fill(result, Scalar(false).As(result.dtype()));
    Fill(Diagonal(result, k), Scalar(true).As(result.dtype()));
  }
};

template <bool kCopiesByDefault>
struct ConvertArray : Call {
  const Array* x = nullptr;
  std::optional<DType> dtype;
  std::optional<Device> device;
  bool copy = kCopiesByDefault;

  void Run(Output& out) const override {
    const DType new_dtype = dtype.value_or(x->dtype());
    const Device new_device = device.value_or(x->device());
    if (!copy && new_dtype == x->dtype() && new_device == x->device()) return out.Set(*x);
    Copy(out.PrepareOrCast(x->shape(), new_dtype, new_device, x), *x);
  }

  void Differentiate(Tape& tape) const override { tape.SetBackward(*x, kIdentity); }
};

using AsTypeOp = ConvertArray<true>;
using To = ConvertArray<false>;

struct MakeContiguous : Call {
  const Array* x = nullptr;

  void Run(Output& out) const override { out.Set(Contiguous(*x)); }

  void Differentiate(Tape& tape) const override { tape.SetBackward(*x, kIdentity); }
};

}  // namespace

Array nd::Full(const Dims& shape, const Scalar& fill_value, DType dtype, Device device,
               const Array* out) {
  ndforge::Full call;
  call.shape = shape;
  call.fill_value = fill_value;
  call.dtype = dtype;
  call.device = device;
  return Dispatch(call, out);
}

Array nd::Zeros(const Dims& shape, DType dtype, Device device) {
  return Full(shape, Scalar(), dtype, device);
}

Array nd::Eye(int64_t n_rows, int64_t n_cols, int64_t k, DType dtype, Device device,
              const Array* out) {
  EyeOp call;
  call.n_rows = n_rows;
  call.n_cols = n_cols;
  call.k = k;
  call.dtype = dtype;
  call.device = device;
  return Dispatch(call, out);
}

Array nd::Copy(const Array& x, const Array* out, std::optional<DType> dtype) {
  CopyArray call;
  call.x = &x;
  call.dtype = dtype;
  return Dispatch(call, out);
}

Array nd::AsType(const Array& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  AsTypeOp call;
  call.x = &x;
  call.dtype = dtype;
  return Dispatch(call);
}

Array nd::Contiguous(const Array& x) {
  MakeContiguous call;
  call.x = &x;
  return Dispatch(call);
}

void RegisterCreationOps(OpRegistry& ops) {
  ops.Add<Empty>("array.empty", "An array whose contents are undefined.")
      .Required("shape", &Empty::shape, "The size of each axis.")
      .Optional("dtype", &Empty::dtype, "By default float32.")
      .Optional("device", &Empty::device, "By default the CPU.")
      .With(MayRequireGrad)
      .Result(NDF_RESULT_NEW);

  ops.Add<FullOf<0>>("array.zeros", "An array of zeros.")
      .With(ShapeDTypeAndDevice)
      .With(MayRequireGrad);

  ops.Add<FullOf<1>>("array.ones", "An array of ones.")
      .With(ShapeDTypeAndDevice)
      .With(MayRequireGrad);

  ops.Add<Full>("array.full", "An array with one value everywhere.")
      .Required("shape", &Full::shape, "The size of each axis.")
      .Required("fill_value", &Full::fill_value, "The value, which an integer dtype must hold.")
      .Optional(
          "dtype", &Full::dtype,
          "By default that of `out`, or else bool, int64, float32 or complex64 to suit the value.")
      .Optional("device", &Full::device, "By default with `out`, or on the CPU.")
      .With(MayRequireGrad);

  ops.Add<EyeOp>("array.eye", "A matrix with ones on a diagonal and zeros elsewhere.")
      .Required("n_rows", &EyeOp::n_rows, "The number of rows.")
      .Optional("n_cols", &EyeOp::n_cols, "The number of columns. By default, as many as rows.")
      .Optional("k", &EyeOp::k, "The diagonal: 0 is the main one, and positive ones lie above it.")
      .With(DTypeAndDevice)
      .With(MayRequireGrad);

  ops.Add<AsTypeOp>("array.astype",
                    "The values in another dtype, converted as `copy` does.\n\n"
                    "The axes keep their order in memory.")
      .Required("x", &AsTypeOp::x, "The values.")
      .Required("dtype", &AsTypeOp::dtype, "The result's dtype.")
      .Optional("copy", &AsTypeOp::copy,
                "If false, an `x` that has the dtype already gives a view.")
      .Optional("device", &AsTypeOp::device, "The result's device. By default that of `x`.")
      .Result(NDF_RESULT_NEW);

  ops.Add<To>("array.to",
              "The values on another device or in another dtype: a view if neither changes.")
      .Required("x", &To::x, "The values.")
      .Optional("device", &To::device, "By default that of `x`.")
      .Optional("dtype", &To::dtype, "By default that of `x`.")
      .Result(NDF_RESULT_NEW);

  ops.Add<MakeContiguous>("array.contiguous",
                          "A view if the array is row-major, else a copy that is.")
      .Required("x", &MakeContiguous::x, "The values.")
      .Result(NDF_RESULT_NEW);

  ops.Add<CopyArray>(
         "array.copy",
         "A row-major copy, in any dtype and on any device.\n\n"
         "Floats round to nearest. Into an integer type they truncate and saturate, and NaN gives "
         "0. Integers wrap. A complex number gives a real type its real part.")
      .Required("x", &CopyArray::x, "The values. They broadcast to the shape of `out`.")
      .Optional("dtype", &CopyArray::dtype, "By default that of `out`, or else of `x`.")
      .Optional("device", &CopyArray::device, "By default that of `out`, or else of `x`.");
}

}  // namespace ndforge
