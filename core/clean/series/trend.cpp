#include "clean/series/trend.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "base/maths/linear_algebra.hpp"
#include "base/maths/moments.hpp"

namespace pleat {

// Polynomials are made orthogonal over the samples that are present, one degree after another.
Trend fit_trend(std::span<const BlockMean> nodes, const ConditioningPlan& plan) {
  const Count width = ConditioningPlan::node_samples(plan.coarse_level);
  // Of the powers of time, weighted by the counts, and then by the means too.
  std::array<double, 2 * Trend::kTerms - 1> moments{};
  std::array<double, 2 * Trend::kTerms - 1> of_means{};
  for (Count i = 0; i < std::ssize(nodes); ++i) {
    const Count ends = i * width + std::min((i + 1) * width, plan.shape.samples);
    const double time = static_cast<double>(ends) / static_cast<double>(plan.shape.samples) - 1;
    double term = nodes[i].count;
    for (std::size_t power = 0; power < moments.size(); ++power, term *= time) {
      moments[power] += term;
      of_means[power] += term * nodes[i].mean;
    }
  }
  const std::vector<Remainder> polynomials =
      remainders(Trend::kTerms, [&](Count i, Count j) { return moments[i + j]; });

  Trend trend;
  std::array<double, Trend::kTerms> fit{};
  const Count filled =
      std::ranges::count_if(nodes, [](const BlockMean& node) { return node.count > 0; });
  for (int degree = 0; degree < Trend::kTerms && 2 * degree < filled; ++degree) {
    const auto& [own, squares] = polynomials[degree];
    if (!(squares > 1e-10 * moments[0])) break;  // the samples are too close together
    const double height =
        std::inner_product(own.begin(), own.end(), of_means.begin(), 0.0) / squares;
    for (int term = 0; term <= degree; ++term) fit[term] += height * own[term];
    if (degree > 0) trend.powers[degree - 1] = height * height * squares;
  }
  std::ranges::transform(fit, trend.coefficients.begin(),
                         [](double term) { return static_cast<float>(term); });
  return trend;
}

BlockMean joined(std::span<const BlockMean> nodes) {
  WeightedMean all;
  for (const BlockMean& node : nodes) all.add(node.mean, node.count);
  return {static_cast<float>(all.count > 0 ? all.mean() : 0), static_cast<float>(all.count)};
}

}  // namespace pleat
