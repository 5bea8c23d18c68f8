#include "registry/handles.h"

#include <cstring>

#include "base/error.h"

namespace ndforge {
namespace {

std::string_view Describe(HandleKind kind) {
  switch (kind) {
    case HandleKind::kArray: return "an array handle";
    case HandleKind::kGenerator: return "a generator handle";
    case HandleKind::kOp: return "an op handle";
    case HandleKind::kOptimizer: return "an optimizer handle";
    case HandleKind::kInitRules: return "a rules handle";
    case HandleKind::kPlan: return "a plan handle";
    case HandleKind::kCheckpoint: return "a checkpoint handle";
    case HandleKind::kPreparedOp: return "a prepared op handle";
    default: return "freed or not a handle";
  }
}

}  // namespace

void RefuseHandle(const void* handle, HandleKind wanted, std::string_view what) {
  if (handle == nullptr) Refuse("{} must be {}, but is NULL", what, Describe(wanted));
  HandleKind found{};
  std::memcpy(&found, handle, sizeof(found));
  Refuse("{} must be {}, but is {}", what, Describe(wanted), Describe(found));
}

void RefuseNoneArray(std::string_view what) {
  Refuse("{} is a none array, which has no shape or values", what);
}

}  // namespace ndforge
