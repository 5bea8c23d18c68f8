// Operators that optimizers, loss scalers and checks use between steps. They are never recorded.

#include "launch/copy.h"
#include "mxnet/operators/operators.h"

namespace ndforge::mxnet {
namespace {

struct OfCounted : Adapter {
  Arrays data;
  int64_t num_arrays = 1;

 protected:
  void CheckCount() const {
    if (data.empty() || std::ssize(data) != num_arrays) {
      Refuse("num_arrays is {}, but there are {} inputs", num_arrays, data.size());
    }
  }
};

struct SumsOfSquares : OfCounted {
  void Run(Output& out) const override {
    CheckCount();
    std::vector<Array> sums;
    for (const Array* x : data) {
      RequireDType(x->dtype(), kFloatTypes, "each input");
      const Array flat = Flattened(AtLeastFloat32(x->Detached()));
      sums.push_back(nd::Sum(flat * flat, {}, true));
    }
    Deliver(nd::Concat(sums), DType::kFloat32, out);
  }
};

struct Lars : Adapter {
  const Array* lrs = nullptr;
  const Array* weights_sum_sq = nullptr;
  const Array* grads_sum_sq = nullptr;
  const Array* wds = nullptr;
  double eta = 0;
  double eps = 0;
  double rescale_grad = 1;

  void Run(Output& out) const override {
    for (const Array* x : {lrs, weights_sum_sq, grads_sum_sq, wds}) {
      RequireDType(x->dtype(), {DType::kFloat32}, "each input");
      RequireSameShape(*x, "another input", *lrs, "lrs");
    }
    const Array weight_norm = nd::Sqrt(*weights_sum_sq);
    const Array grad_norm = nd::Sqrt(*grads_sum_sq);
    const Array scaled =
        *lrs * eta * weight_norm / (grad_norm * rescale_grad + *wds * weight_norm + eps);
    const Array least = nd::Minimum(weight_norm, grad_norm);
    Deliver(nd::Where(nd::Less(0.0, least), scaled, *lrs), out);
  }
};

struct AllFinite : OfCounted {
  const Array* only = nullptr;
  bool init_output = true;

  void Run(Output& out) const override {
    if (only == nullptr) CheckCount();
    const Array& first = only != nullptr ? *only : *data[0];
    Array answer = !init_output && out.given() != nullptr
                       ? out.given()->Detached()
                       : nd::Full({1}, Scalar(true), DType::kFloat32, first.device());
    const auto include = [&](const Array& x) {
      answer = nd::Where(nd::All(nd::IsFinite(x.Detached())), answer, 0.0);
    };
    if (only != nullptr) include(*only);
    for (const Array* x : data) include(*x);
    Deliver(answer, DType::kFloat32, out);
  }
};

struct AllClose : Adapter {
  const Array* a = nullptr;
  const Array* b = nullptr;
  double rtol = 1e-5;
  double atol = 1e-8;
  bool equal_nan = true;

  void Run(Output& out) const override {
    RequireSameShape(*b, "b", *a, "a");
    Deliver(nd::AllClose(*a, *b, rtol, atol, equal_nan), DType::kInt32, out);
  }
};

struct Reset : OfCounted {
  void Run(Output& /*out*/) const override {
    CheckCount();
    for (const Array* x : data) RequireWritable(*x, "each input");
    for (const Array* x : data) Fill(*x, Scalar(false).As(x->dtype()));
  }
};

template <class T>
void CountedInputs(OpBuilder<T>& op) {
  op.Required("data", &T::data, "The inputs.").Optional("num_arrays", &T::num_arrays, "How many.");
}

void InitOutput(OpBuilder<AllFinite>& op) {
  op.Optional("init_output", &AllFinite::init_output, "If false, a 0 in the output stays.");
}

}  // namespace

void RegisterOptimizerAids(OpRegistry& ops) {
  ops.Add<SumsOfSquares>("multi_sum_sq", "Each input's sum of squares, as float32.")
      .With(CountedInputs);

  ops.Add<Lars>("multi_lars", "Scales each layer's learning rate by its trust ratio.")
      .Required("lrs", &Lars::lrs, "The learning rates.")
      .Required("weights_sum_sq", &Lars::weights_sum_sq, "Each weight's sum of squares.")
      .Required("grads_sum_sq", &Lars::grads_sum_sq, "Each gradient's sum of squares.")
      .Required("wds", &Lars::wds, "The weight decays.")
      .Required("eta", &Lars::eta, "The trust coefficient.")
      .Required("eps", &Lars::eps, "Keeps the divisor above zero.")
      .Optional("rescale_grad", &Lars::rescale_grad, "A factor for the gradients.");

  ops.Add<AllFinite>("all_finite", "1 if every element is finite, and else 0.")
      .Required("data", &AllFinite::only, "The input.")
      .With(InitOutput);
  ops.Add<AllFinite>("multi_all_finite", "1 if every element of every input is finite, and else 0.")
      .With(CountedInputs)
      .With(InitOutput);

  ops.Add<AllClose>("_contrib_allclose", "1 if abs(a - b) <= atol + rtol * abs(b) everywhere.")
      .Required("a", &AllClose::a, "The values to check.")
      .Required("b", &AllClose::b, "The values to check them against.")
      .Optional("rtol", &AllClose::rtol, "The relative tolerance.")
      .Optional("atol", &AllClose::atol, "The absolute tolerance.")
      .Optional("equal_nan", &AllClose::equal_nan, "Whether NaN is close to NaN.");

  ops.Add<Reset>("reset_arrays", "Sets the inputs to zero.")
      .With(CountedInputs)
      .Result(NDF_RESULT_NONE);
}

}  // namespace ndforge::mxnet
