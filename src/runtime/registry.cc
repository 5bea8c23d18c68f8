#include "runtime/registry.h"

namespace ndforge {

OpRegistry::OpRegistry(std::initializer_list<Family> families) {
  for (const Family family : families) family(*this);
  for (const auto& [name, op] : ops_) handles_.push_back(&op);
}

const Op* OpRegistry::Find(std::string_view name) const {
  const auto found = ops_.find(name);
  return found == ops_.end() ? nullptr : &found->second;
}

}  // namespace ndforge
