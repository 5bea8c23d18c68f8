// The calls other than ops, with each of their allocations failing in turn.
#include <dlpack/dlpack.h>

#include <span>

#include "trials.h"

namespace ndforge::test {
namespace {

using Optimizer = Owned<NDFOptimizer, NDFOptimizerFree>;
using Plan = Owned<NDFPlan, NDFPlanFree>;
using Rules = Owned<NDFInitRules, NDFInitRulesFree>;

constexpr std::array kNames = {"the first layer's weight", "the second layer's weight"};

void ExpectEachAllocationToMatter(const std::function<Trial()>& make_trial) {
  EXPECT_GT(FailEachInTurn(Fault::kAllocation, make_trial), 0);
}

// For a call that only makes an object. `make` is given where to put it.
template <class Object>
void ExpectCreationToSurvive(int (*free)(Object*), const auto& make) {
  ExpectEachAllocationToMatter([&] {
    const auto is_made = std::make_shared<bool>();
    const auto call = [=] {
      Object* object = nullptr;
      const int status = make(&object);
      *is_made = object != nullptr;
      free(object);
      return status;
    };
    return Trial{call, [=] { return std::to_string(*is_made); }};
  });
}

TEST(AllocationTest, MakingObjects) {
  const Array x = Iota({40, 60});
  const NDFOpHandle op = OpNamed("init.xavier");
  const int64_t size = 10'000;
  ExpectCreationToSurvive(MXNDArrayFree, [&](NDArrayHandle* out) {
    return NDFArrayCreate(&size, 1, NDF_INT8, kCpu, out);
  });
  ExpectCreationToSurvive(MXNDArrayFree, MXNDArrayCreateNone);
  ExpectCreationToSurvive(MXNDArrayFree, [&](auto* out) { return MXNDArraySlice(x, 1, 2, out); });
  ExpectCreationToSurvive(MXNDArrayFree, [&](auto* out) { return MXNDArrayDetach(x, out); });
  ExpectCreationToSurvive(MXNDArrayCallDLPackDeleter,
                          [&](auto* out) { return MXNDArrayToDLPack(x, out); });
  ExpectCreationToSurvive(NDFGeneratorFree,
                          [](auto* out) { return NDFGeneratorNamed(nullptr, "name", out); });
  ExpectCreationToSurvive(NDFPreparedOpFree,
                          [&](auto* out) { return NDFOpPrepare(op, nullptr, 0, out); });
  ExpectCreationToSurvive(NDFInitRulesFree,
                          [&](auto* out) { return NDFInitRulesCreate(op, nullptr, 0, out); });
  ExpectCreationToSurvive(NDFOptimizerFree, NDFOptimizerCreate);
}

// The leak check shows that the deleter runs either way.
TEST(AllocationTest, ImportingATensor) {
  const Array x = Iota({3});
  ExpectCreationToSurvive(MXNDArrayFree, [&](NDArrayHandle* out) {
    DLManagedTensorVersioned* tensor = nullptr;
    return NDFArrayToDLPack(x, &tensor) != 0 ? -1 : NDFArrayFromDLPack(tensor, out);
  });
}

TEST(AllocationTest, Printing) {
  ExpectEachAllocationToMatter([] {
    const Array x = Iota({2, 2});
    const auto print = [=] {
      const char* text = nullptr;
      return NDFArrayToString(x, 0, &text);
    };
    return Trial{print, [=] { return std::string(Get<const char*>(NDFArrayToString, x, 0)); }};
  });
}

TEST(AllocationTest, ReportingAnotherError) {
  const NDFOpHandle op = OpNamed("math.add");
  ExpectEachAllocationToMatter([&] {
    const auto call = [=] {
      NDArrayHandle out = nullptr;
      NDFOpInvoke(op, nullptr, 0, &out);
      return NDFGetLastErrorKind() == NDF_INVALID_ARGUMENT ? 0 : -1;
    };
    return Trial{call, [] { return std::string(); }};
  });
}

TEST(AllocationTest, Backward) {
  for (const NDFDevice device : {kCpu, kCuda}) {
    ExpectEachAllocationToMatter([&] {
      const Array fresh = AsLeaf(Iota({5, 5}, NDF_FLOAT32, device));
      const Array used = AsLeaf(Iota({5}, NDF_FLOAT32, device));
      Check(NDFArraySetGrad(used, Iota({5}, NDF_FLOAT32, device)));
      const Array layer = Invoke("nn.linear", {{"x", fresh}, {"weight", fresh}, {"bias", used}});
      const Array loss = Invoke("math.norm", {{"x", Slice(layer, 0, 1, 3)}});
      return Trial{[=] { return NDFBackward(loss, nullptr, 0); },
                   [=] { return DescribeLeaf(fresh) + DescribeLeaf(used); }};
    });
  }
}

TEST(AllocationTest, RecordedGradient) {
  ExpectEachAllocationToMatter([&] {
    const Array x = AsLeaf(Iota({5, 5}, NDF_FLOAT32));
    const Array layer = Invoke("nn.linear", {{"x", x}, {"weight", x}});
    const Array loss = Invoke("math.norm", {{"x", Slice(layer, 0, 1, 3)}});
    const auto call = [=] {
      NDArrayHandle output = loss;
      NDArrayHandle input = x;
      NDArrayHandle grad = nullptr;
      const int status = NDFGrad(1, &output, nullptr, 1, &input, 1, 0, &grad);
      MXNDArrayFree(grad);
      return status;
    };
    return Trial{call, [=] { return DescribeLeaf(x); }};
  });
}

struct Model {
  explicit Model(NDFDevice device)
      : weights{AsLeaf(Iota({3, 4}, NDF_FLOAT16, device)),
                AsLeaf(Slice(Iota({8}, NDF_FLOAT32, device), 0, 0, 8, 2))},
        handles{weights[0], weights[1]} {
    for (const Array& weight : weights) {
      Check(NDFArraySetGrad(weight, Filled(1, weight.shape(), weight.dtype(), device)));
    }
    settings[6] = {NDF_VALUE_FLOAT, 0, {.real = 1}};
    settings[7] = settings[6];  // clip_norm.
  }

  int AddGroup() const {
    return NDFOptimizerAddGroup(optimizer, adam, settings.data(), static_cast<int>(settings.size()),
                                2, kNames.data(), handles.data());
  }

  int Step() const { return NDFOptimizerStep(optimizer, 0, nullptr, nullptr); }

  // Calls use(count, names, arrays) on the state dict.
  int WithState(const auto& use) const {
    int count = 0;
    const char* const* names = nullptr;
    const NDArrayHandle* arrays = nullptr;
    if (NDFOptimizerGetState(optimizer, &count, &names, &arrays) != 0) return -1;
    const int status = use(count, names, arrays);
    for (NDArrayHandle array : std::span(arrays, count)) MXNDArrayFree(array);
    return status;
  }

  std::string State() const {
    std::string state = Describe(weights[0]) + Describe(weights[1]);
    Check(WithState([&](int count, const char* const* names, const NDArrayHandle* arrays) {
      for (int i = 0; i < count; ++i) state += names[i] + Describe(arrays[i]);
      return 0;
    }));
    return state;
  }

  std::array<Array, 2> weights;
  std::array<NDArrayHandle, 2> handles;
  std::array<NDFValue, 8> settings{};
  NDFOpHandle adam = OpNamed("optim.adam");
  Optimizer optimizer{Get<NDFOptimizerHandle>(NDFOptimizerCreate)};
};

TEST(AllocationTest, AddingAGroup) {
  ExpectEachAllocationToMatter([] {
    const Model model(kCpu);
    return Trial{[=] { return model.AddGroup(); }, [=] { return model.State(); }};
  });
}

TEST(AllocationTest, Stepping) {
  for (const NDFDevice device : {kCpu, kCuda}) {
    for (const bool is_first : {true, false}) {
      ExpectEachAllocationToMatter([&] {
        const Model model(device);
        Check(model.AddGroup());
        if (!is_first) Check(model.Step());
        return Trial{[=] { return model.Step(); }, [=] { return model.State(); }};
      });
    }
  }
}

TEST(AllocationTest, CopyingAnOptimizersState) {
  const Model trained(kCpu);
  Check(trained.AddGroup());
  Check(trained.Step());
  ExpectEachAllocationToMatter([&] {
    const Model model(kCpu);
    Check(model.AddGroup());
    const auto copy = [=] {
      return trained.WithState(
          [&](auto... state) { return NDFOptimizerSetState(model.optimizer, state...); });
    };
    return Trial{copy, [=] { return model.State(); }};
  });
}

Plan PlanOfTwo() {
  const Plan plan(Get<NDFPlanHandle>(NDFPlanCreate, 7));
  const Shape shape = {4, 4};
  for (const char* name : kNames) Check(NDFPlanDeclare(plan, name, shape.data(), 2, -1));
  Check(NDFPlanAddRule(plan, "*", "init.orthogonal", 0, nullptr, nullptr));
  Check(NDFPlanSetPartial(plan, 1));
  return plan;
}

TEST(AllocationTest, ChangingAPlan) {
  const std::array<std::function<int(NDFPlanHandle)>, 3> changes = {
      [](auto plan) { return NDFPlanDeclare(plan, "a third layer's weight", nullptr, 0, -1); },
      [](auto plan) { return NDFPlanSetFiller(plan, kNames[0], "normal", 0, nullptr, nullptr); },
      [](auto plan) {
        return NDFPlanAddRule(plan, "any * layer's bias", "uniform", 0, nullptr, nullptr);
      }};
  for (const auto& change : changes) {
    ExpectEachAllocationToMatter([&] {
      const Plan plan = PlanOfTwo();
      return Trial{[=] { return change(plan); },
                   [=] { return std::string(Get<const char*>(NDFPlanToJson, plan)); }};
    });
  }
}

TEST(AllocationTest, CopyingAPlanThroughJson) {
  const Plan plan = PlanOfTwo();
  const char* key = "scale";
  const NDFValue value = {NDF_VALUE_FLOAT, 0, {.real = 2}};
  Check(NDFPlanSetFiller(plan, kNames[0], "init.normal", 1, &key, &value));
  ExpectCreationToSurvive(NDFPlanFree, [&](NDFPlanHandle* out) {
    const char* json = nullptr;
    return NDFPlanToJson(plan, &json) != 0 ? -1 : NDFPlanFromJson(json, out);
  });
}

// These take one array at a time, so as to need memory for only one.
TEST(AllocationTest, InitializingAModelLeavesEachArrayCompleteOrUntouched) {
  const Plan plan = PlanOfTwo();
  const Rules rules(
      Get<NDFInitRulesHandle>(NDFInitRulesCreate, OpNamed("init.orthogonal"), nullptr, 0));
  const Generator generator(7);
  for (const bool is_planned : {true, false}) {
    const auto fill = [&](int count, std::array<NDArrayHandle, 2> arrays) {
      return is_planned ? NDFPlanMaterialize(plan, count, kNames.data(), arrays.data(), nullptr,
                                             nullptr, nullptr)
                        : NDFInitRulesApply(rules, count, kNames.data(), arrays.data(), nullptr,
                                            generator);
    };
    const Array done = Iota({4, 4});
    Check(fill(1, {done}));
    const std::string halfway = Describe(done) + Describe(Iota({4, 4}));
    ExpectEachAllocationToMatter([&] {
      const Array first = Iota({4, 4});
      const Array second = Iota({4, 4});
      return Trial{[=] { return fill(2, {first, second}); },
                   [=] { return Describe(first) + Describe(second); },
                   [&](const std::string& state) { return state == halfway; }};
    });
  }
}

}  // namespace
}  // namespace ndforge::test
