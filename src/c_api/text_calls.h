// What MXNet's two ways of calling an op share: functions, and the operators of libmxnet.so.
#pragma once

#include <array>
#include <vector>

#include "c_api/scratch.h"
#include "registry/registry.h"

namespace ndforge {

using ValueList = std::array<NDFValue, kMaxArgs>;

// Whether it comes from the list of input arrays. A required operand does too.
inline bool IsInput(const Arg& arg) {
  return arg.info.type == NDF_ARG_ARRAY || (arg.info.type == NDF_ARG_OPERAND && arg.is_required());
}

// Puts each text in the place of its key.
void PlaceNamed(const Op& op, int count, const char* const* keys, const char* const* texts,
                ValueList& values);

int ListOps(const OpRegistry& ops, mx_uint* count, NDFOpHandle** out);

// Looks among the native ops too.
int FindOp(const OpRegistry& ops, const char* name, NDFOpHandle* out);

// Scratch: the storage types of that many dense arrays.
inline int* DenseTypes(size_t count) {
  thread_local Scratch<std::vector<int>> zeros;
  if (zeros->size() < count) zeros->resize(count);
  return zeros->data();
}

}  // namespace ndforge
