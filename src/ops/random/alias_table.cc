#include "ops/random/alias_table.h"

#include <algorithm>
#include <span>
#include <vector>

#include "base/error.h"
#include "launch/copy.h"
#include "registry/arg.h"

namespace ndforge {

Array AliasTable(const Array& weights) {
  RequireDType(weights.dtype(), kRealTypes, "weights");
  if (weights.ndim() != 1 || weights.size() > UINT32_MAX) {
    Refuse("weights must be 1-d, with fewer than 2^32 elements, but has shape {}", weights.shape());
  }
  if (weights.device().is_meta()) return {weights.shape(), DType::kUInt64, weights.device()};
  const Array host = CopyOf(weights, DType::kFloat64, Device());
  const std::span shares(reinterpret_cast<double*>(host.data()), host.size());
  double greatest = 0;
  for (const double weight : shares) {
    kNonNegative.Check(weight, "each of the weights");
    greatest = std::max(greatest, weight);
  }
  if (greatest == 0)
    Refuse("one of the weights must be above 0, but none of the {} is", shares.size());
  double total = 0;
  for (double& share : shares) total += share /= greatest;  // So that the sum cannot overflow.

  // Vose's method: each column that is under the mean is topped up from one that is not.
  Array table(host.shape(), DType::kUInt64, Device());
  auto* entries = reinterpret_cast<uint64_t*>(table.data());
  std::vector<uint32_t> under;
  std::vector<uint32_t> over;
  for (uint32_t i = 0; i < shares.size(); ++i) {
    shares[i] *= static_cast<double>(shares.size()) / total;
    (shares[i] < 1 ? under : over).push_back(i);
    entries[i] = i;  // Its own alias, if it is never topped up.
  }
  // The last giver serves all that remain, so rounding cannot leave a weight of 0 to itself.
  while (!under.empty() && !over.empty()) {
    const uint32_t taker = under.back();
    const uint32_t giver = over.back();
    under.pop_back();
    entries[taker] = static_cast<uint64_t>(shares[taker] * 0x1p32) << 32 | giver;
    shares[giver] = (shares[giver] + shares[taker]) - 1;
    if (shares[giver] < 1 && over.size() > 1) {
      under.push_back(giver);
      over.pop_back();
    }
  }
  return table;
}

}  // namespace ndforge
