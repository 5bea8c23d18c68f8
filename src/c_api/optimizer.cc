#include "model/optimizer.h"

#include <mutex>
#include <vector>

#include "base/object_lock.h"
#include "c_api/guard.h"
#include "c_api/named_handles.h"

using namespace ndforge;

struct NDFOptimizer : Handle<HandleKind::kOptimizer> {
  ObjectLock mutex;
  Optimizer optimizer;
};

namespace {

// Calls take turns.
template <class Body>
int WithOptimizer(NDFOptimizerHandle handle, const Body& body) {
  return Guard([&] {
    NDFOptimizer& object = FromHandle(handle, "optimizer");
    const std::scoped_lock lock(object.mutex);
    body(object.optimizer);
  });
}

std::optional<int> OneOrEvery(int group) {
  return group == -1 ? std::nullopt : std::optional(group);
}

Optimizer::Handles OptionalList(const NDArrayHandle* items, int count, std::string_view what) {
  if (items == nullptr) return std::nullopt;
  return ListOf(items, count, what);
}

}  // namespace

int NDFOptimizerCreate(NDFOptimizerHandle* out) {
  return Guard([&] {
    NDFOptimizerHandle& result = ClearOutput(out);
    result = new NDFOptimizer;
  });
}

int NDFOptimizerFree(NDFOptimizerHandle optimizer) {
  return Guard([&] {
    if (optimizer != nullptr) delete &FromHandle(optimizer, "optimizer");
  });
}

int NDFOptimizerAddGroup(NDFOptimizerHandle optimizer, NDFOpHandle rule, const NDFValue* settings,
                         int num_settings, int count, const char* const* names,
                         const NDArrayHandle* weights) {
  return WithOptimizer(optimizer, [&](Optimizer& self) {
    std::vector<std::string_view> texts;
    for (const char* name : ListOf(names, names != nullptr ? count : 0, "names")) {
      texts.push_back(TextOf(name, "a name"));
    }
    self.AddGroup(Op::From(rule, "rule"), ListOf(settings, num_settings, "settings"), texts,
                  ListOf(weights, count, "weights"));
  });
}

int NDFOptimizerGetSetting(NDFOptimizerHandle optimizer, int group, const char* name,
                           NDFValue* out) {
  return WithOptimizer(optimizer, [&](const Optimizer& self) {
    Deref(out, "out") = self.GetSetting(OneOrEvery(group), TextOf(name, "name"));
  });
}

int NDFOptimizerSetSetting(NDFOptimizerHandle optimizer, int group, const char* name,
                           const NDFValue* value) {
  return WithOptimizer(optimizer, [&](Optimizer& self) {
    self.SetSetting(OneOrEvery(group), TextOf(name, "name"), Deref(value, "value"));
  });
}

int NDFOptimizerStep(NDFOptimizerHandle optimizer, int count, const NDArrayHandle* weights,
                     const NDArrayHandle* grads) {
  return WithOptimizer(optimizer, [&](Optimizer& self) {
    self.Step(OptionalList(weights, count, "weights"), OptionalList(grads, count, "grads"));
  });
}

int NDFOptimizerZeroGrad(NDFOptimizerHandle optimizer) {
  return WithOptimizer(optimizer, [](Optimizer& self) { self.ZeroGrad(); });
}

int NDFOptimizerGetState(NDFOptimizerHandle optimizer, int* count, const char* const** names,
                         const NDArrayHandle** arrays) {
  return WithOptimizer(optimizer, [&](Optimizer& self) {
    thread_local Scratch<NamedHandles> scratch;
    Deref(count, "count") = 0;
    Deref(names, "names") = nullptr;
    Deref(arrays, "arrays") = nullptr;
    NamedArrays state;
    for (const auto& [key, array] : self.GetState()) {
      state.names.push_back(key);
      state.arrays.push_back(array);
    }
    scratch->Assign(std::move(state));
    *count = static_cast<int>(scratch->arrays.size());
    *names = scratch->names.data();
    *arrays = scratch->arrays.data();
  });
}

int NDFOptimizerSetState(NDFOptimizerHandle optimizer, int count, const char* const* names,
                         const NDArrayHandle* arrays) {
  return WithOptimizer(optimizer, [&](Optimizer& self) {
    const auto handles = ListOf(arrays, count, "arrays");
    StateDict state;
    for (const char* name : ListOf(names, count, "names")) {
      const std::string_view text = TextOf(name, "a name");
      if (!state.emplace(text, ArrayOf(handles[state.size()], text)).second) {
        Refuse("the state dict has {} twice", Quote(text));
      }
    }
    self.SetState(state);
  });
}
