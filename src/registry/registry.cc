#include "registry/registry.h"

namespace ndforge {

OpRegistry::OpRegistry(std::initializer_list<Family> families) {
  for (const Family family : families) family(*this);
  for (const auto& [name, op] : ops_) {
    handles_.push_back(&op);
    names_.push_back(op.name());
    by_name_.emplace(name, &op);
  }
}

void OpRegistry::Alias(std::string_view name, std::initializer_list<const char*> aliases) {
  for (const char* alias : aliases) {
    names_.push_back(alias);
    by_name_.emplace(alias, &ops_.at(name));
  }
}

const Op* OpRegistry::Find(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? nullptr : found->second;
}

}  // namespace ndforge
