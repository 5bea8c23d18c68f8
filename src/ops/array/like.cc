// Ops that make an array after the model of another.
#include "base/promotion.h"
#include "launch/copy.h"
#include "ops/native_ops.h"
#include "ops/random/random.h"
#include "registry/parse.h"

namespace ndforge {

// A bool, or its one choice.
template <>
struct ArgType<LeafMode> {
  static constexpr NDFArgType kCode = NDF_ARG_BOOL;

  static void Read(const NDFValue& value, const Arg& arg, LeafMode& out) {
    bool is_leaf = false;
    ArgType<bool>::Read(value, arg, is_leaf);
    out = is_leaf ? LeafMode::kYes : LeafMode::kNo;
  }
  static void Parse(std::string_view text, const Arg& arg, LeafMode& out) {
    SmallVector<int64_t> unused;
    if (text == arg.choices[0]) {
      out = LeafMode::kInherited;
    } else if (const NDFValue value = ParseValue(text, arg.info, unused);
               value.kind != NDF_VALUE_DEFAULT) {
      Read(value, arg, out);
    }
  }
  static std::string Show(LeafMode /*member*/, const Arg& /*arg*/) { return "None"; }
};

namespace {

enum class MemoryLayout : uint8_t { kLike, kRowMajor, kColumnMajor, kChannelsLast };

// `Base` is NewArray, or derives from it.
template <class Base>
struct Like : Base {
  const Array* x = nullptr;
  MemoryLayout layout = MemoryLayout::kLike;
  LeafMode wants_grad = LeafMode::kNo;

  LeafMode leaf_mode() const override {
    return wants_grad == LeafMode::kInherited && !RequiresGrad(*x) ? LeafMode::kNo : wants_grad;
  }

  const Dims& Shape() const { return this->shape ? *this->shape : x->shape(); }

  // Checks the caller's array, or allocates one.
  Array Prepare(Output& out, DType result_dtype) const {
    const Device result_device = this->ResultDevice(out, x->device());
    const bool follows_x = !x->is_contiguous() && x->ndim() == Shape().size();
    const bool is_row_major =
        layout == MemoryLayout::kRowMajor || (layout == MemoryLayout::kLike && !follows_x);
    if (is_row_major) return out.Prepare(Shape(), result_dtype, result_device);
    const Dims strides = DenseStridesLike(Shape(), ModelStrides());
    if (out.given() != nullptr) return out.Prepare(Shape(), result_dtype, result_device);
    Array result(Shape(), strides, result_dtype, result_device);
    out.Set(result);
    return result;
  }

 private:
  // Only their order matters.
  Dims ModelStrides() const {
    if (layout == MemoryLayout::kLike) return x->strides();
    const int ndim = Shape().size();
    const bool is_column_major = layout == MemoryLayout::kColumnMajor;
    Dims strides;
    for (int axis = 0; axis < ndim; ++axis) {
      strides.push_back(is_column_major ? axis + 1 : ndim - axis + 1);
    }
    if (is_column_major) return strides;
    if (ndim < 3) Refuse("channels_last needs 3 or more dimensions, but the shape is {}", Shape());
    strides[1] = 1;
    return strides;
  }
};

struct EmptyLike : Like<NewArray> {
  void Run(Output& out) const override { Prepare(out, ResultDType(out, x->dtype())); }
};

struct FullLike : Like<NewArray> {
  Scalar fill_value;

  void Run(Output& out) const override { RunWith(fill_value, x->dtype(), out); }

 protected:
  void RunWith(const Scalar& value, DType default_dtype, Output& out) const {
    const Element element = value.As(ResultDType(out, default_dtype));
    Fill(Prepare(out, element.dtype), element);
  }
};

template <int64_t kValue>
struct FullLikeOf : FullLike {
  void Run(Output& out) const override { RunWith(Scalar(kValue), x->dtype(), out); }
};

struct FullFloatLike : FullLike {
  void Run(Output& out) const override { RunWith(fill_value, InexactType(x->dtype()), out); }
};

struct ScalarLike : FullLike {
  ScalarLike() { shape = kScalarShape; }
};

template <class Distribution>
struct RandomLike : Like<Distribution> {
  void Run(Output& out) const override {
    const DType result_dtype = this->ResultDType(out, this->x->dtype());
    const Sampler sampler = this->MakeSampler(result_dtype);
    CheckSampleShape(this->Shape());
    Sample(sampler, Like<Distribution>::Prepare(out, result_dtype), this->generator);
  }
};

template <class T>
void Template(OpBuilder<T>& op) {
  op.Required("x", &T::x, "The template. Its values are not read.");
}

template <class T>
void FillValue(OpBuilder<T>& op) {
  op.Required("fill_value", &T::fill_value, "The value, which an integer dtype must hold.");
}

template <class T>
void InheritsGrad(OpBuilder<T>& op) {
  op.Choice("requires_grad", &T::wants_grad, {"like"},
            "Whether the result is a leaf with a gradient. By default it is not. With `like`, a "
            "new float array is if the template requires one and recording is on.");
}

template <class T>
void Overrides(OpBuilder<T>& op) {
  op.Optional("shape", &T::shape, "By default that of `x`.")
      .Optional("dtype", &T::dtype, "By default that of `out`, or else of `x`.")
      .Optional("device", &T::device, "By default that of `out`, or else of `x`.")
      .Choice("layout", &T::layout, {"like", "row_major", "column_major", "channels_last"},
              "The order of a new array's axes in memory. `like` follows `x` if the two have as "
              "many axes, and `channels_last` puts axis 1 innermost.");
}

}  // namespace

void RegisterLikeOps(OpRegistry& ops) {
  ops.Add<EmptyLike>("array.empty_like", "An array like another, whose contents are undefined.")
      .With(Template)
      .With(Overrides)
      .With(InheritsGrad)
      .Result(NDF_RESULT_NEW);

  ops.Add<FullLikeOf<0>>("array.zeros_like", "An array like another, of zeros.")
      .With(Template)
      .With(Overrides)
      .With(InheritsGrad);

  ops.Add<FullLikeOf<1>>("array.ones_like", "An array like another, of ones.")
      .With(Template)
      .With(Overrides)
      .With(InheritsGrad);

  ops.Add<FullLike>("array.full_like", "An array like another, with one value everywhere.")
      .With(Template)
      .With(FillValue)
      .With(Overrides)
      .With(InheritsGrad);

  ops.Add<FullFloatLike>("array.full_float_like",
                         "As `full_like`, but a bool or integer template gives float32.")
      .With(Template)
      .With(FillValue)
      .With(Overrides)
      .With(InheritsGrad);

  ops.Add<ScalarLike>("array.scalar_like", "A 0-d array with the dtype and device of another.")
      .Required("value", &ScalarLike::fill_value, "The value, which an integer dtype must hold.")
      .Required("template", &ScalarLike::x, "The array to take the dtype and device from.")
      .With(InheritsGrad)
      .Result(NDF_RESULT_NEW);

  ops.Add<RandomLike<RandomNormal>>("random.normal_like",
                                    "An array like another, of the samples that `normal` gives.")
      .With(Template)
      .With(LocAndScale)
      .With(Overrides)
      .With(FromGenerator)
      .With(InheritsGrad);

  ops.Add<RandomLike<RandomUniform>>("random.uniform_like",
                                     "An array like another, of the samples that `uniform` gives.")
      .With(Template)
      .With(LowAndHigh)
      .With(Overrides)
      .With(FromGenerator)
      .With(InheritsGrad);
}

}  // namespace ndforge
