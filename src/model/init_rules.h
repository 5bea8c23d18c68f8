// Chooses an initializer from a parameter's name. c_api.h lists the rules.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/model_fill.h"
#include "model/name_pattern.h"

namespace ndforge {

struct NamedArray {
  std::string_view name;
  const Array* array;
  std::unique_ptr<Shard> part;  // Null for a whole array, as most are: a shard is large.

  Shard shard() const { return part ? *part : Shard::Whole(array->shape()); }
};

class InitRules {
 public:
  struct Options {
    bool is_partial = false;  // Patterns may be meant for parameters that are not given.
    bool is_module = false;   // The names are attributes of layers, and not MXNet's.
  };

  InitRules(const Op& weight_initializer, Values args);

  void Add(std::string_view pattern, const Op& initializer, Values args);

  // Says what a parameter's layer calls for. A null initializer is the one for weights.
  // `transposed_groups` is 0 unless the parameter is stored as (in, out / groups, ...).
  void Describe(std::string_view name, const Op* initializer, Values args, int transposed_groups);

  const Op& Choose(std::string_view name, int ndim) const;

  // A null generator stands for a seed drawn from the default one.
  void Apply(std::span<const NamedArray> parameters, Generator* generator, Options options,
             const FillProgress& progress) const;

 private:
  struct Description {
    SharedInitializer initializer;
    int transposed_groups;
  };

  // One fill of an array, which may have several names.
  struct Job {
    const NamedArray* parameter;  // Under the name that it draws from.
    const BoundInitializer* initializer;
    bool is_by_pattern;
    int transposed_groups;
  };

  // By the parameter's description, or else by convention. Null if neither covers it.
  const BoundInitializer* FindDefault(std::string_view name, int ndim, bool is_module) const;

  // `names` are all those of one array. It draws from the first.
  Job JobFor(std::span<const NamedArray* const> names, bool is_module) const;

  void CheckPatterns(std::span<const NamedArray> parameters, bool is_partial) const;

  PatternList patterns_;
  std::map<std::string, Description, std::less<>> descriptions_;
  std::vector<SharedInitializer> conventions_;  // One for each row of the table.
  SharedInitializer for_weights_;
};

}  // namespace ndforge

struct NDFInitRules : ndforge::Handle<ndforge::HandleKind::kInitRules> {
  NDFInitRules(const ndforge::Op& weight_initializer, ndforge::Values args)
      : rules(weight_initializer, args) {}

  ndforge::InitRules rules;
};
