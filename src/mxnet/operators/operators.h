// The operators of MXNet 1.9, for libmxnet.so.
#pragma once

#include "mxnet/adapter.h"

namespace ndforge::mxnet {

const OpRegistry& Operators();

Array Softsign(const Array& x, const Array* out = nullptr);

// One function per file of declarations.
void RegisterCreation(OpRegistry& ops);
void RegisterElementwise(OpRegistry& ops);
void RegisterIndexing(OpRegistry& ops);
void RegisterJoins(OpRegistry& ops);
void RegisterLayers(OpRegistry& ops);
void RegisterOptimizers(OpRegistry& ops);
void RegisterOptimizerAids(OpRegistry& ops);
void RegisterOrdering(OpRegistry& ops);
void RegisterProducts(OpRegistry& ops);
void RegisterRandom(OpRegistry& ops);
void RegisterRandomChoices(OpRegistry& ops);
void RegisterReductions(OpRegistry& ops);
void RegisterShapes(OpRegistry& ops);
void RegisterUnsupported(OpRegistry& ops);

}  // namespace ndforge::mxnet
