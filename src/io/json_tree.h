// A JSON text in memory. The library's own tree allocates in its destructor, and so would end
// the process when memory runs out.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "io/json.h"

namespace ndforge {

struct JsonTree {
  // Gets the key of a list in the root object, and one item of that list.
  using ItemReader = std::function<void(std::string_view key, const JsonTree& item)>;

  // The lists in the root object are left empty: each of their items goes to `read_item` and is
  // then dropped, so that memory does not grow with their length. Fails as VisitJson() does, or
  // if the rest of the tree or one item has over `max_values` values.
  static JsonTree Parse(std::string_view text, size_t max_depth, size_t max_values,
                        const ItemReader& read_item);

  // An object's member, or null.
  const JsonTree* Find(std::string_view name) const;

  // As JSON again, in ASCII and with no spaces.
  std::string Dump() const;

  JsonValue::Kind kind{};
  std::string key;  // In the object that holds it.
  std::string text;
  std::vector<JsonTree> items;
};

}  // namespace ndforge
