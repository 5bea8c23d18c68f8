// Sample statistics.
#ifndef NDFORGE_TESTS_ABI_SUPPORT_STATISTICS_H_
#define NDFORGE_TESTS_ABI_SUPPORT_STATISTICS_H_

#include <cmath>
#include <numeric>
#include <span>

namespace ndforge::test {

inline double Mean(std::span<const double> x) {
  return std::accumulate(x.begin(), x.end(), 0.0) / static_cast<double>(x.size());
}

inline double Covariance(std::span<const double> x, std::span<const double> y) {
  const double products = std::inner_product(x.begin(), x.end(), y.begin(), 0.0);
  return (products / static_cast<double>(x.size())) - (Mean(x) * Mean(y));
}

inline double StandardDeviation(std::span<const double> x) { return std::sqrt(Covariance(x, x)); }

inline double Correlation(std::span<const double> x, std::span<const double> y) {
  return Covariance(x, y) / (StandardDeviation(x) * StandardDeviation(y));
}

}  // namespace ndforge::test

#endif  // NDFORGE_TESTS_ABI_SUPPORT_STATISTICS_H_
