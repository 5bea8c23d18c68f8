#include "launch/orthonormalize.h"

#include <algorithm>

#include "base/long_call.h"
#include "cpu/householder.h"

namespace ndforge {

void Orthonormalize(const Array& a, double scale, const Array& q) {
  AnnounceLongCall();
  const auto [shorter, longer] = std::ranges::minmax(a.shape());
  cpu::Orthonormalize(shorter, longer, scale, reinterpret_cast<double*>(a.data()),
                      reinterpret_cast<double*>(q.data()));
}

}  // namespace ndforge
