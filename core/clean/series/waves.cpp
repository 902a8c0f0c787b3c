#include "clean/series/waves.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "base/maths/linear_algebra.hpp"
#include "base/wide_loops.hpp"

namespace pleat {

// Each lane has its own sum, so the order of the additions is the same on any processor.
PLEAT_WIDE_LOOPS double Wave::dot(const Wave& other) const {
  constexpr Count kLanes = 8;
  const Count end = std::min(first + size(), other.first + other.size());
  const auto term = [&](Count i) { return values[i - first] * other.values[i - other.first]; };
  std::array<double, kLanes> sums{};
  Count i = std::max(first, other.first);
  for (; i + kLanes <= end; i += kLanes) {
#pragma omp simd
    for (Count lane = 0; lane < kLanes; ++lane) sums[lane] += term(i + lane);
  }
  double sum = std::reduce(sums.begin(), sums.end());
  for (; i < end; ++i) sum += term(i);
  return sum;
}

void Wave::add(const Wave& other, double factor) {
#pragma omp simd
  for (Count i = 0; i < other.size(); ++i)
    values[other.first - first + i] += factor * other.values[i];
}

WaveFit fit_waves(const Wave& data, Count count, const std::function<const Wave&(Count)>& wave) {
  const auto at = [&](Count i) -> const Wave& { return i < count ? wave(i) : data; };
  const std::vector<double> shares =
      last_remainder(count + 1, [&](Count i, Count j) { return at(i).dot(at(j)); }).shares;
  WaveFit fit{data};
  for (Count i = 0; i < count; ++i) {
    fit.heights.push_back(-shares[i]);
    fit.left.add(wave(i), shares[i]);
  }
  return fit;
}

}  // namespace pleat
