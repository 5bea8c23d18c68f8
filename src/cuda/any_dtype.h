// Lets one kernel serve every real dtype. All threads take the same branch.
#pragma once

#include "base/dtype.h"
#include "base/inline.h"
#include "kernels/convert.h"

namespace ndforge::cuda {

using RealElementTypes = TypeList<float, double, Float16, BFloat16, Bool, uint8_t, int8_t, uint16_t,
                                  int16_t, uint32_t, int32_t, uint64_t, int64_t>;

// Calls visitor(T()) for the T that `dtype` names.
template <class Visitor, class... Types>
NDF_INLINE void WithType(TypeList<Types...> /*candidates*/, DType dtype, const Visitor& visitor) {
  static_cast<void>(((dtype == kDTypeOf<Types> && (visitor(Types()), true)) || ...));
}

}  // namespace ndforge::cuda
