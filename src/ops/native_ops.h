#pragma once

#include "registry/registry.h"

namespace ndforge {

const OpRegistry& NativeOps();

// One function per file of declarations.
void RegisterArithmeticOps(OpRegistry& ops);
void RegisterComparisonOps(OpRegistry& ops);
void RegisterCreationOps(OpRegistry& ops);
void RegisterExtremeOps(OpRegistry& ops);
void RegisterFunctionOps(OpRegistry& ops);
void RegisterIndexingOps(OpRegistry& ops);
void RegisterInitializerOps(OpRegistry& ops);
void RegisterJoinOps(OpRegistry& ops);
void RegisterLikeOps(OpRegistry& ops);
void RegisterLogicOps(OpRegistry& ops);
void RegisterLayerOps(OpRegistry& ops);
void RegisterLossOps(OpRegistry& ops);
void RegisterMatrixOps(OpRegistry& ops);
void RegisterOptimizerOps(OpRegistry& ops);
void RegisterProductOps(OpRegistry& ops);
void RegisterRandomOps(OpRegistry& ops);
void RegisterRandomDiscreteOps(OpRegistry& ops);
void RegisterRandomWithArraysOps(OpRegistry& ops);
void RegisterRangeOps(OpRegistry& ops);
void RegisterRepetitionOps(OpRegistry& ops);
void RegisterScanOps(OpRegistry& ops);
void RegisterShapeOps(OpRegistry& ops);
void RegisterSoftmaxOps(OpRegistry& ops);
void RegisterSortingOps(OpRegistry& ops);
void RegisterSpecialFunctionOps(OpRegistry& ops);
void RegisterStatisticsOps(OpRegistry& ops);

}  // namespace ndforge
