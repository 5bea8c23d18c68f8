#pragma once

#include "runtime/registry.h"

namespace ndforge {

const OpRegistry& NativeOps();

// One function per file of declarations.
void RegisterCreationOps(OpRegistry& ops);
void RegisterInitializerOps(OpRegistry& ops);
void RegisterJoinOps(OpRegistry& ops);
void RegisterLikeOps(OpRegistry& ops);
void RegisterOptimizerOps(OpRegistry& ops);
void RegisterRandomOps(OpRegistry& ops);
void RegisterShapeOps(OpRegistry& ops);

}  // namespace ndforge
