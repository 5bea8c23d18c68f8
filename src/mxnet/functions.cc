#include "mxnet/functions.h"

#include "mxnet/elementwise.h"
#include "ops/array/creation.h"
#include "ops/random/random.h"

namespace ndforge::mxnet {
namespace {

// These functions only ever filled an existing array.
template <class Native>
struct InPlace : Native {
  void Run(Output& out) const override {
    out.Require();
    Native::Run(out);
  }
};

template <class Native>
OpBuilder<InPlace<Native>> AddFiller(OpRegistry& ops, const char* name, const char* doc) {
  return ops.Add<InPlace<Native>>(name, doc).Result(NDF_RESULT_FILLED);
}

struct CopyTo : CopyArray {
  void Run(Output& out) const override {
    RequireSameShape(out.Require(), "out", *x, "src");
    CopyArray::Run(out);
  }
};

void RegisterFillers(OpRegistry& ops) {
  constexpr const char* kShapeDoc = "If given, it must be the output's shape.";
  AddFiller<RandomNormal>(ops, "_sample_normal", "Fills the output from a normal distribution.")
      .With(LocAndScale)
      .Optional("shape", &RandomNormal::shape, kShapeDoc);

  AddFiller<RandomUniform>(ops, "_sample_uniform", "Fills the output uniformly.")
      .With(LowAndHigh)
      .Optional("shape", &RandomUniform::shape, kShapeDoc);

  AddFiller<RandomNormal>(ops, "_random_gaussian", "Fills the output from a normal distribution.")
      .Required("mu", &RandomNormal::loc, "The mean.", kFinite)
      .Required("sigma", &RandomNormal::scale, "The standard deviation.", kNonNegative)
      .AsScalars();

  AddFiller<RandomUniform>(ops, "_random_uniform", "Fills the output uniformly.")
      .With(LowAndHigh)
      .AsScalars();

  AddFiller<Full>(ops, "_set_value", "Fills the output with one value.")
      .Required("src", &Full::fill_value, "The value.")
      .AsScalars();

  ops.Add<CopyTo>("_copyto", "Copies into the output, which may have another dtype or device.")
      .Required("src", &CopyTo::x, "The array to copy.")
      .Result(NDF_RESULT_FILLED);
}

const OpRegistry* const kFunctions = new OpRegistry({RegisterFillers, RegisterArithmetic});

}  // namespace

const OpRegistry& Functions() { return *kFunctions; }

}  // namespace ndforge::mxnet
