// Which dtype a result has. The rules are NumPy 2's, with float32 as the default float.
#pragma once

#include "base/dtype.h"

namespace ndforge {

// The least dtype that holds both.
DType PromoteTypes(DType a, DType b);

// For an array and a number whose default dtype is `scalar`. The number gives a kind but no width.
DType PromoteWithScalar(DType array, DType scalar);

// float32 for bool and integers. Other dtypes stay as they are.
constexpr DType InexactType(DType dtype) {
  return kInexactTypes.Has(dtype) ? dtype : DType::kFloat32;
}

// NumPy's "same_kind" rule: to any width of the same kind, or to a higher kind.
bool CastsWithinKind(DType from, DType to);

}  // namespace ndforge
