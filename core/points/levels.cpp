#include "points/levels.hpp"

#include <boost/math/special_functions/gamma.hpp>
#include <cmath>

#include "base/maths/likelihood.hpp"

namespace pleat::points {

// With the factors integrated out, the counts have a negative binomial distribution.
Levels fit_levels(std::span<const double> counts, std::span<const double> expected) {
  constexpr int kWidths = 12;  // from a standard deviation of 2, down by halves
  Levels levels{std::vector<double>(counts.size(), 1)};
  double best_shape = 0;
  double best_gain = kMargin;
  for (int width = 0; width < kWidths; ++width) {
    const double shape = std::ldexp(0.25, 2 * width);
    double gain = -static_cast<double>(counts.size()) * boost::math::lgamma(shape);
    for (std::size_t i = 0; i < counts.size(); ++i) {
      gain += boost::math::lgamma(counts[i] + shape) - shape * std::log1p(expected[i] / shape) -
              counts[i] * std::log(expected[i] + shape) + expected[i];
    }
    if (gain > best_gain) std::tie(best_gain, best_shape) = std::pair(gain, shape);
  }
  if (best_shape == 0) return levels;
  levels.cost = kMargin - best_gain;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    const double factor = levels.factors[i] = (counts[i] + best_shape) / (expected[i] + best_shape);
    levels.cost += counts[i] * std::log(factor) - (factor - 1) * expected[i];
  }
  return levels;
}

}  // namespace pleat::points
