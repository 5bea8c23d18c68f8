#include "io/json_tree.h"

#include <algorithm>
#include <optional>

#include "base/error.h"

namespace ndforge {

using enum JsonValue::Kind;

JsonTree JsonTree::Parse(std::string_view text, size_t max_depth, size_t max_values,
                         const ItemReader& read_item) {
  constexpr size_t kItemDepth = 2;
  JsonTree root;
  std::optional<JsonTree> item;
  size_t values_in_root = 0;
  size_t values_in_item = 0;
  const auto finish_item = [&] {
    if (item) read_item(root.items.back().key, *item);
    item.reset();
    values_in_item = 0;
  };
  VisitJson(text, max_depth, [&](JsonPath path, const JsonValue& value) {
    if (path.size() <= kItemDepth) finish_item();
    const bool is_in_item =
        path.size() >= kItemDepth && root.kind == kObject && root.items.back().kind == kList;
    if (++(is_in_item ? values_in_item : values_in_root) > max_values) {
      Refuse("over {} values are in one entry", max_values);
    }
    if (is_in_item && !item) item.emplace();
    JsonTree* node = item ? &*item : &root;
    const JsonPath rest = item ? path.subspan(kItemDepth) : path;
    if (!rest.empty()) {
      for (size_t depth = 1; depth < rest.size(); ++depth) node = &node->items.back();
      node = &node->items.emplace_back();
      node->key = rest.back();
    }
    node->kind = value.kind;
    node->text = value.text;
  });
  finish_item();
  return root;
}

const JsonTree* JsonTree::Find(std::string_view name) const {
  const auto found = std::ranges::find(items, name, &JsonTree::key);
  return kind == kObject && found != items.end() ? &*found : nullptr;
}

std::string JsonTree::Dump() const {
  if (kind == kString) return JsonString(text, /*in_ascii=*/true);
  if (kind != kObject && kind != kList) return text;
  std::string inside;
  for (const JsonTree& item : items) {
    if (!inside.empty()) inside += ',';
    if (kind == kObject) inside += JsonString(item.key, /*in_ascii=*/true) + ':';
    inside += item.Dump();
  }
  return kind == kObject ? '{' + inside + '}' : '[' + inside + ']';
}

}  // namespace ndforge
