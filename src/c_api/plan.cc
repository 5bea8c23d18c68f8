#include "model/plan.h"

#include <vector>

#include "c_api/guard.h"
#include "c_api/metadata.h"
#include "c_api/progress.h"
#include "io/plan_checkpoint.h"
#include "io/plan_json.h"
#include "model/plan_filler.h"

using namespace ndforge;

namespace {

Plan& PlanOf(NDFPlanHandle plan) { return *FromHandle(plan, "plan").plan; }

// `owner` is the name or pattern that it is for.
SharedInitializer FillerOf(std::string_view owner, const char* type, int count,
                           const char* const* keys, const NDFValue* values) {
  return WithContext(Quote(owner), [&] {
    std::vector<std::string_view> names;
    for (const char* key : ListOf(keys, keys == nullptr ? 0 : count, "keys")) {
      names.push_back(TextOf(key, "a key"));
    }
    return BindFiller(TextOf(type, "type"), names, ListOf(values, count, "values"));
  });
}

std::optional<Dims> OffsetOf(const NDFValue& value) {
  if (value.kind == NDF_VALUE_DEFAULT) return std::nullopt;
  if (value.kind != NDF_VALUE_INTS) Fail(NDF_INVALID_TYPE, "the offset must be a list of integers");
  return DimsOf(value.as.integers, value.count, "the offset");
}

}  // namespace

int NDFPlanCreate(uint64_t seed, NDFPlanHandle* out) {
  return Guard([&] {
    NDFPlanHandle& result = ClearOutput(out);
    result = new NDFPlan(std::make_unique<Plan>(seed));
  });
}

int NDFPlanFree(NDFPlanHandle plan) {
  return Guard([&] {
    if (plan != nullptr) delete &FromHandle(plan, "plan");
  });
}

int NDFPlanDeclare(NDFPlanHandle plan, const char* name, const int64_t* shape, int ndim,
                   int dtype) {
  return Guard([&] {
    PlanOf(plan).Declare(TextOf(name, "name"), DimsOf(shape, ndim, "shape"),
                         dtype == -1 ? std::nullopt : std::optional(DTypeFromCode(dtype)));
  });
}

int NDFPlanSetFiller(NDFPlanHandle plan, const char* name, const char* type, int count,
                     const char* const* keys, const NDFValue* values) {
  return Guard([&] {
    const std::string_view owner = TextOf(name, "name");
    PlanOf(plan).SetFiller(owner, FillerOf(owner, type, count, keys, values));
  });
}

int NDFPlanAddRule(NDFPlanHandle plan, const char* pattern, const char* type, int count,
                   const char* const* keys, const NDFValue* values) {
  return Guard([&] {
    const std::string_view owner = TextOf(pattern, "pattern");
    PlanOf(plan).AddRule(owner, FillerOf(owner, type, count, keys, values));
  });
}

int NDFPlanSetPartial(NDFPlanHandle plan, int is_partial) {
  return Guard([&] { PlanOf(plan).SetPartial(is_partial != 0); });
}

int NDFPlanGetSeed(NDFPlanHandle plan, uint64_t* out) {
  return Guard([&] { Deref(out, "out") = PlanOf(plan).seed(); });
}

int NDFPlanListParameters(NDFPlanHandle plan, int* count, const char* const** out) {
  return Guard([&] {
    thread_local Scratch<std::vector<const char*>> names;
    *names = PlanOf(plan).names();
    Deref(count, "count") = static_cast<int>(names->size());
    Deref(out, "out") = names->data();
  });
}

int NDFPlanGetParameter(NDFPlanHandle plan, const char* name, const int64_t** shape, int* ndim,
                        int* dtype) {
  return Guard([&] {
    const auto [sizes, type] = PlanOf(plan).ShapeAndDType(TextOf(name, "name"));
    Deref(shape, "shape") = sizes->data();
    Deref(ndim, "ndim") = sizes->size();
    Deref(dtype, "dtype") = static_cast<int>(type);
  });
}

int NDFPlanMaterialize(NDFPlanHandle plan, int count, const char* const* names,
                       const NDArrayHandle* arrays, const NDFValue* offsets,
                       NDFProgressCallback progress, void* context) {
  return Guard([&] {
    const auto handles = ListOf(arrays, count, "arrays");
    std::vector<Plan::Target> targets;
    for (const char* name : ListOf(names, count, "names")) {
      const size_t i = targets.size();
      const std::string_view text = TextOf(name, "a name");
      WithContext(Quote(text), [&] {
        targets.push_back({.name = std::string(text),
                           .array = ArrayOf(handles[i], "the array"),
                           .offset = offsets == nullptr ? std::nullopt : OffsetOf(offsets[i])});
      });
    }
    PlanOf(plan).Materialize(targets, ProgressOf(progress, context));
  });
}

int NDFPlanMaterializeToFile(NDFPlanHandle plan, const char* path, int num_metadata,
                             const char* const* keys, const char* const* values,
                             NDFProgressCallback progress, void* context) {
  return Guard([&] {
    MaterializeToFile(PlanOf(plan), std::string(TextOf(path, "path")),
                      MetadataOf(num_metadata, keys, values), ProgressOf(progress, context));
  });
}

int NDFPlanToJson(NDFPlanHandle plan, const char** out) {
  return Guard([&] {
    thread_local Scratch<std::string> text;
    *text = PlanToJson(PlanOf(plan));
    Deref(out, "out") = text->c_str();
  });
}

int NDFPlanFromJson(const char* json, NDFPlanHandle* out) {
  return Guard([&] {
    NDFPlanHandle& result = ClearOutput(out);
    result = new NDFPlan(PlanFromJson(TextOf(json, "json")));
  });
}

int NDFPlanSave(NDFPlanHandle plan, const char* path) {
  return Guard([&] { SavePlan(PlanOf(plan), std::string(TextOf(path, "path"))); });
}

int NDFPlanLoad(const char* path, NDFPlanHandle* out) {
  return Guard([&] {
    NDFPlanHandle& result = ClearOutput(out);
    result = new NDFPlan(LoadPlan(std::string(TextOf(path, "path"))));
  });
}
