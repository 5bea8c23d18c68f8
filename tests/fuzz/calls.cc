// Sequences of calls that keep the C ABI's rules for pointers and handles, and no others.
#include <algorithm>
#include <cstdio>
#include <random>

#include "arguments.h"
#include "c_api_mxnet.h"
#include "properties.h"
#include "registry.h"

namespace ndforge::test {
namespace {

void Trace(std::string_view call, std::span<const Array> arrays) {
  if (!IsTracing()) return;
  fmt::print(stderr, "{}\n", call);
  for (const Array& array : arrays) fmt::print(stderr, "  {}\n", Describe(array));
}

std::string Describe(NDFOpHandle op, std::span<const NDFValue> values) {
  std::string text = InfoOf(op).name;
  const auto args = ArgsOf(op).last(values.size());
  for (size_t i = 0; i < values.size() && IsTracing(); ++i) {
    if (values[i].kind == NDF_VALUE_DEFAULT) continue;
    text += fmt::format(" {}={}", args[i]->name, TextOf(values[i], *args[i]));
  }
  return text;
}

bool IsExact(const Array& array) {
  const std::string_view name = NameOf(array.dtype());
  return name == "bool" || name.find("int") != std::string_view::npos;
}

// False only if each axis steps over all that the finer ones cover.
bool MayOverlapItself(const Array& array) {
  const NDFArrayInfo info = array.info();
  std::vector<std::pair<int64_t, int64_t>> axes;
  for (int i = 0; i < info.ndim; ++i) {
    if (info.shape[i] > 1) axes.emplace_back(std::abs(info.strides[i]), info.shape[i]);
  }
  std::ranges::sort(axes);
  int64_t covered = 0;
  for (const auto& [stride, size] : axes) {
    if (stride <= covered) return true;
    covered += stride * (size - 1);
  }
  return false;
}

// What the op gives for contiguous copies of its inputs, if that involves no rounding or chance.
Array PlainResult(NDFOpHandle op, std::vector<NDFValue> values, std::span<const Array> inputs) {
  const NDFOpInfo& info = InfoOf(op);
  if (info.result != NDF_RESULT_ARRAY || std::string_view(info.name).starts_with("random.") ||
      inputs.empty() || !std::ranges::all_of(inputs, IsExact)) {
    return {};
  }
  std::vector<Array> copies;
  for (NDFValue& value : values) {
    if (value.kind != NDF_VALUE_ARRAY) continue;
    const Array input = *std::ranges::find(inputs, value.as.array, &Array::get);
    value.as.array = copies.emplace_back(FromBytes(ToBytes(input), input.shape(), input.dtype()));
  }
  NDArrayHandle handle = nullptr;
  if (!Succeeded(NDFOpInvoke(op, values.data(), info.num_args, &handle))) return {};
  const Array result(handle);
  // Comparing takes two more copies, and memory is limited.
  return IsExact(result) && result.info().size <= 1 << 22 ? result : Array();
}

class Sequence {
 public:
  explicit Sequence(std::string_view input) : choices_(input) {}

  void Run() {
    constexpr int kMostSteps = 32;
    Check(NDFSetGradEnabled(1, nullptr));
    Check(MXAutogradSetIsRecording(1, &ignored_));
    Check(MXAutogradSetIsTraining(1, &ignored_));
    Check(MXSetIsNumpyShape(0, &ignored_));
    for (int i = 0; i < kMostSteps && !choices_.empty(); ++i) {
      choices_.StartStep();
      const int kind = choices_.Below(32);
      if (kind < 16) CallNative(choices_.Among(NativeOps()));
      if (kind >= 16 && kind < 25)
        CallWithText(choices_.Among(AllOps().subspan(NativeOps().size())));
      if (kind >= 25 && kind < 28) Backward(pool_.Recent());
      if (kind == 28) Optimize();
      if (kind > 28) UseArray(pool_.Recent());
      pool_.Trim();
    }
    pool_.Close();
  }

 private:
  bool Try(const std::function<int()>& call) {
    return SucceededOrChangedNothing(call, pool_.arrays(), generator_);
  }

  // Keeps the array that a call writes to its last parameter.
  template <class Function, class... Arguments>
  void TryGet(Function function, const Arguments&... arguments) {
    NDArrayHandle result = nullptr;
    if (Try([&] { return function(arguments..., &result); })) pool_.Keep(Array(result));
  }

  // None, or one that may well be an input or overlap one.
  Array ChooseOut(NDFOpHandle op) {
    const bool is_required = InfoOf(op).result == NDF_RESULT_FILLED;
    if (choices_.IsTame()) return is_required ? pool_.Floats(pool_.AnyShape()) : Array();
    return is_required || choices_.OneIn(3) ? pool_.Any() : Array();
  }

  void Finish(NDFOpHandle op, const std::vector<Array>& results) {
    // Undefined contents would make a run unrepeatable.
    if (std::string_view(InfoOf(op).name).starts_with("array.empty")) return;
    for (const Array& result : std::span(results).first(std::min<size_t>(results.size(), 4))) {
      if (pool_.Keep(result) && RequiresGrad(result) && !choices_.OneIn(3)) Backward(result);
    }
  }

  void CallNative(NDFOpHandle op) {
    ArgumentSource source(choices_, pool_, generator_);
    const Array out = ChooseOut(op);
    const std::vector<NDFValue> values = source.For(ArgsOf(op));
    const Array result = CallNative(op, values, source.arrays(), out);
    // Only now is it known what would fit as `out`.
    if (InfoOf(op).result == NDF_RESULT_ARRAY && pool_.Keep(result) && choices_.OneIn(2)) {
      CallNative(op, values, source.arrays(), pool_.Fitting(result));
    }
  }

  Array CallNative(NDFOpHandle op, const std::vector<NDFValue>& values,
                   std::span<const Array> inputs, const Array& out) {
    const int count = static_cast<int>(values.size());
    Trace(Describe(op, values), inputs);
    if (out.get() != nullptr) Trace("into", {&out, 1});
    if (InfoOf(op).result == NDF_RESULT_LIST) {
      int size = 0;
      const NDArrayHandle* list = nullptr;
      if (Try([&] { return NDFOpInvokeList(op, values.data(), count, &size, &list); })) {
        Finish(op, std::vector<Array>(list, list + size));
      }
      return {};
    }

    const Array expected = PlainResult(op, values, inputs);
    const bool is_prepared = choices_.OneIn(8);
    NDArrayHandle handle = out;
    if (!Try([&] {
          return is_prepared ? RunPrepared(op, values, handle)
                             : NDFOpInvoke(op, values.data(), count, &handle);
        })) {
      Require(handle == out.get(), "a failed call gave an array");
      return {};
    }
    if (handle == nullptr) return {};
    Array result = handle == out.get() ? out : Array(handle);
    if (expected.get() != nullptr && expected.dtype() == result.dtype() &&
        expected.shape() == result.shape() && !MayOverlapItself(result)) {
      Require(AreEqual(result, expected), "the result depends on layout or overlap");
    }
    Finish(op, {result});
    return result;
  }

  // The leading arrays are given to the run, and the rest beforehand.
  static int RunPrepared(NDFOpHandle op, std::vector<NDFValue> values, NDArrayHandle& out) {
    std::vector<NDArrayHandle> inputs;
    for (NDFValue& value : values) {
      if (value.kind != NDF_VALUE_ARRAY) break;
      inputs.push_back(std::exchange(value, {}).as.array);
    }
    NDFPreparedOpHandle handle = nullptr;
    if (NDFOpPrepare(op, values.data(), static_cast<int>(values.size()), &handle) != 0) return -1;
    const Owned<NDFPreparedOp, NDFPreparedOpFree> prepared(handle);
    return NDFPreparedOpRun(prepared, inputs.data(), static_cast<int>(inputs.size()), &out,
                            InfoOf(op).result == NDF_RESULT_NONE ? 0 : 1, /*auto_grad=*/1);
  }

  void CallWithText(NDFOpHandle op) {
    ArgumentSource source(choices_, pool_, generator_);
    const std::vector<NDFValue> values = source.For(ArgsOf(op));
    Keywords keywords;
    for (size_t i = 0; i < values.size(); ++i) {
      const NDFArgInfo& arg = *ArgsOf(op)[i];
      const int kind = values[i].kind;
      if (kind == NDF_VALUE_DEFAULT || kind == NDF_VALUE_ARRAY || kind == NDF_VALUE_LIST) continue;
      keywords.emplace_back(arg.name, TextOf(values[i], arg));
    }
    std::vector<Array> outputs;
    for (Array out = ChooseOut(op); out.get() != nullptr;) {
      outputs.push_back(choices_.OneIn(8) ? GetArray(MXNDArrayCreateNone) : out);
      out = choices_.OneIn(6) ? pool_.Any() : Array();
    }
    const auto call = [&] {
      Trace(Describe(op, values), source.arrays());
      if (!outputs.empty()) Trace("into", outputs);
      if (!Try([&] { return InvokeWithText(op, source.arrays(), keywords, outputs); }))
        return false;
      Finish(op, outputs);
      return true;
    };
    if (!call() || outputs.size() > 4 || !choices_.OneIn(2)) return;
    for (Array& output : outputs) {
      // An op with no results leaves a handle without an array as it was.
      if (output.info().dtype != -1) output = pool_.Fitting(output);
    }
    call();
  }

  void Backward(const Array& result) {
    const Array head = choices_.OneIn(8) ? Array() : pool_.Like(result);
    const int retains = choices_.Below(2);
    Trace(fmt::format("backward retain_graph={}", retains), {&result, 1});
    if (head.get() != nullptr) Trace("from", {&head, 1});
    Try([&] { return NDFBackward(result, head, retains); });
  }

  void UseArray(const Array& x) {
    const int kind = choices_.Below(14);
    const int flag = choices_.Below(2);
    Trace(fmt::format("use {} with flag {}", kind, flag), {&x, 1});
    const char* text = nullptr;
    DLManagedTensorVersioned* tensor = nullptr;
    switch (kind) {
      case 0: Try([&] { return NDFArrayToString(x, flag, &text); }); break;
      case 1: Try([&] { return NDFArraySetRequiresGrad(x, flag); }); break;
      case 2: TryGet(MXNDArrayGetGrad, x); break;
      case 3: TryGet(MXNDArrayDetach, x); break;
      case 4: TryGet(MXNDArrayAt64, x, choices_.Integer()); break;
      case 5: {
        const int64_t begin = choices_.Integer();
        return TryGet(MXNDArraySlice64, x, begin, choices_.Integer());
      }
      case 6: {
        Shape codes(choices_.Below(5));
        for (int64_t& code : codes) code = choices_.Integer();
        return TryGet(MXNDArrayReshape64, x, static_cast<int>(codes.size()), codes.data(), flag);
      }
      case 7:
        if (Succeeded(NDFArrayToDLPack(x, &tensor))) TryGet(NDFArrayFromDLPack, tensor);
        break;
      case 8: {
        const Array grad = flag != 0 ? pool_.Any() : Array();
        if (flag != 0) Trace("with", {&grad, 1});
        Try([&] { return NDFArraySetGrad(x, grad); });
        break;
      }
      case 9: Try([&] { return MXNDArraySyncCopyFromCPU(x, ToBytes(x).data(), x.size()); }); break;
      case 10: return Check(NDFSetGradEnabled(flag, nullptr));
      case 11: return Check(NDFSetNumThreads(1 + 2 * flag));
      case 12: return Check(MXSetIsNumpyShape(flag, &ignored_));
      default: return Check(NDFGeneratorSetState(generator_, flag, choices_.Integer()));
    }
  }

  // Two steps, with the state taken out and put back between them.
  void Optimize() {
    constexpr std::array kRules = {"optim.sgd",     "optim.adam",    "optim.adamw",
                                   "optim.rmsprop", "optim.adagrad", "optim.adadelta"};
    const NDFOpHandle rule = OpNamed(choices_.Among(kRules));
    ArgumentSource source(choices_, pool_, generator_);
    const std::vector<NDFValue> settings = source.For(ArgsOf(rule).subspan(3));
    std::vector<Array> arrays;
    const int count = 1 + choices_.Below(3);
    for (int i = 0; i < 2 * count; ++i) {
      if (i >= count) {
        arrays.push_back(pool_.Like(arrays[i - count]));
      } else {
        arrays.push_back(choices_.IsTame() ? pool_.Floats(pool_.AnyShape()) : pool_.Any());
      }
    }
    const std::vector<NDArrayHandle> handles(arrays.begin(), arrays.end());
    Trace("an optimizer of " + Describe(rule, settings), arrays);

    const Owned<NDFOptimizer, NDFOptimizerFree> optimizer(
        Get<NDFOptimizerHandle>(NDFOptimizerCreate));
    const int num_settings = static_cast<int>(settings.size()) - 1;  // All but `step`.
    const NDArrayHandle* grads = choices_.OneIn(4) ? nullptr : &handles[count];
    const auto step = [&] { return NDFOptimizerStep(optimizer, count, nullptr, grads); };
    if (!Succeeded(NDFOptimizerAddGroup(optimizer, rule, settings.data(), num_settings, count,
                                        nullptr, handles.data()))) {
      return;
    }
    Try(step);
    int size = 0;
    const char* const* names = nullptr;
    const NDArrayHandle* list = nullptr;
    if (!Succeeded(NDFOptimizerGetState(optimizer, &size, &names, &list))) return;
    std::vector<Array> state(list, list + size);
    Array& changed = state[choices_.Below(size)];
    if (choices_.OneIn(2)) changed = pool_.Like(changed);
    const std::vector<NDArrayHandle> given(state.begin(), state.end());
    Try([&] { return NDFOptimizerSetState(optimizer, size, names, given.data()); });
    Try(step);
  }

  Choices choices_;
  Pool pool_{choices_};
  Generator generator_{0};
  int ignored_ = 0;
};

Texts Seeds() {
  std::mt19937 random;  // NOLINT(bugprone-random-generator-seed): every run has the same seeds.
  Texts seeds(256, std::string(512, '\0'));
  for (std::string& seed : seeds) {
    for (char& byte : seed) byte = static_cast<char>(random());
  }
  return seeds;
}

}  // namespace

Target CallsTarget() {
  return {[](std::string_view input) { Sequence(input).Run(); }, Seeds, {}};
}

}  // namespace ndforge::test
