#pragma once

#include <string>
#include <vector>

#include "io/contents.h"
#include "registry/handles.h"

namespace ndforge {

// Arrays and their names, as the lists that the C ABI hands out. The caller frees the arrays.
struct NamedHandles {
  // If it fails, it leaves no handle to free.
  void Assign(NamedArrays named) {
    texts = std::move(named.names);
    names.clear();
    for (const std::string& text : texts) names.push_back(text.c_str());
    ReleaseInto(arrays, ToHandles(named.arrays));
  }

  std::vector<std::string> texts;
  std::vector<const char*> names;
  std::vector<NDArrayHandle> arrays;
};

}  // namespace ndforge
