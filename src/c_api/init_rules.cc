#include "model/init_rules.h"

#include <vector>

#include "c_api/guard.h"
#include "c_api/progress.h"
#include "model/name_pattern.h"
#include "ops/init/init.h"

using namespace ndforge;

namespace {

NameRules& RulesOf(NDFInitRulesHandle rules) { return FromHandle(rules, "rules").rules; }

SharedInitializer InitializerOf(NDFOpHandle op, const NDFValue* args, int num_args,
                                std::string_view what = "initializer") {
  return std::make_shared<BoundInitializer>(Op::From(op, what), ListOf(args, num_args, "args"));
}

std::unique_ptr<Shard> ShardOf(const NDFValue* value, std::string_view name) {
  if (value == nullptr || value->kind == NDF_VALUE_DEFAULT) return nullptr;
  const std::string what = fmt::format("the shard of {}", Quote(name));
  Arg arg;
  arg.info.name = what.c_str();
  auto shard = std::make_unique<Shard>();
  ArgType<Shard>::Read(*value, arg, *shard);
  return shard;
}

}  // namespace

int NDFInitRulesCreate(NDFOpHandle weight_initializer, const NDFValue* args, int num_args,
                       NDFInitRulesHandle* out) {
  return Guard([&] {
    NDFInitRulesHandle& result = ClearOutput(out);
    if (weight_initializer == nullptr) weight_initializer = declared_op<init::Xavier>;
    result =
        new NDFInitRules(InitializerOf(weight_initializer, args, num_args, "weight_initializer"));
  });
}

int NDFInitRulesFree(NDFInitRulesHandle rules) {
  return Guard([&] {
    if (rules != nullptr) delete &FromHandle(rules, "rules");
  });
}

int NDFInitRulesAdd(NDFInitRulesHandle rules, const char* pattern, NDFOpHandle initializer,
                    const NDFValue* args, int num_args) {
  return Guard([&] {
    RulesOf(rules).Add(TextOf(pattern, "pattern"), InitializerOf(initializer, args, num_args));
  });
}

int NDFMatchName(const char* name, const char* pattern, int* out) {
  return Guard([&] {
    Deref(out, "out") = MatchesPattern(TextOf(name, "name"), TextOf(pattern, "pattern")) ? 1 : 0;
  });
}

int NDFInitRulesDescribe(NDFInitRulesHandle rules, const char* name, NDFOpHandle initializer,
                         const NDFValue* args, int num_args, int transposed_groups) {
  return Guard([&] {
    RulesOf(rules).Describe(
        TextOf(name, "name"),
        initializer == nullptr ? nullptr : InitializerOf(initializer, args, num_args),
        transposed_groups);
  });
}

int NDFInitRulesChoose(NDFInitRulesHandle rules, const char* name, int ndim, NDFOpHandle* out) {
  return Guard([&] {
    NDFOpHandle& result = ClearOutput(out);
    CheckNdim(ndim);
    result = &RulesOf(rules).InitializerFor(TextOf(name, "name"), ndim)->op();
  });
}

int NDFInitRulesApply(NDFInitRulesHandle rules, int count, const char* const* names,
                      const NDArrayHandle* arrays, const NDFValue* shards,
                      NDFGeneratorHandle generator) {
  return NDFInitRulesApplyWith(rules, count, names, arrays, shards, generator, 0, nullptr, nullptr);
}

int NDFInitRulesApplyWith(NDFInitRulesHandle rules, int count, const char* const* names,
                          const NDArrayHandle* arrays, const NDFValue* shards,
                          NDFGeneratorHandle generator, int flags, NDFProgressCallback progress,
                          void* context) {
  return Guard([&] {
    if ((flags & ~(NDF_INIT_PARTIAL | NDF_INIT_MODULE)) != 0) Refuse("unknown flags in {}", flags);
    const ApplyOptions options = {.is_partial = (flags & NDF_INIT_PARTIAL) != 0,
                                  .is_module = (flags & NDF_INIT_MODULE) != 0};
    const auto handles = ListOf(arrays, count, "arrays");
    std::vector<NamedArray> parameters;
    parameters.reserve(handles.size());
    for (const char* name : ListOf(names, count, "names")) {
      const std::string_view text = TextOf(name, "a name");
      const size_t i = parameters.size();
      parameters.push_back({.name = text,
                            .array = &ArrayOf(handles[i], text),
                            .part = ShardOf(shards != nullptr ? shards + i : nullptr, text)});
    }
    ApplyRules(RulesOf(rules), parameters, GeneratorOf(generator, "generator"), options,
               ProgressOf(progress, context));
  });
}
