#include "clean/series/waves.hpp"

#include <algorithm>

#include "base/maths/linear_algebra.hpp"

namespace pleat {

double Wave::dot(const Wave& other) const {
  const Count begin = std::max(first, other.first);
  const Count end = std::min(first + size(), other.first + other.size());
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (Count i = begin; i < end; ++i) sum += values[i - first] * other.values[i - other.first];
  return sum;
}

void Wave::add(const Wave& other, double factor) {
  for (Count i = 0; i < other.size(); ++i)
    values[other.first - first + i] += factor * other.values[i];
}

WaveFit fit_waves(const Wave& data, Count count, const std::function<const Wave&(Count)>& wave) {
  const auto at = [&](Count i) -> const Wave& { return i < count ? wave(i) : data; };
  const std::vector<double> shares =
      remainders(count + 1, [&](Count i, Count j) { return at(i).dot(at(j)); }).back().shares;
  WaveFit fit{data};
  for (Count i = 0; i < count; ++i) {
    fit.heights.push_back(-shares[i]);
    fit.left.add(wave(i), shares[i]);
  }
  return fit;
}

}  // namespace pleat
