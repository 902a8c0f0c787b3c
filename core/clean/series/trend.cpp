#include "clean/series/trend.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

namespace pleat {

// Polynomials are made orthogonal over the samples that are present, one degree after another.
Trend fit_trend(std::span<const BlockMean> cells, const ConditioningPlan& plan) {
  using Polynomial = std::array<double, Trend::kTerms>;
  const Count width = ConditioningPlan::cell_samples(plan.coarse_level);
  // Of the powers of time, weighted by the counts, and then by the means too.
  std::array<double, 2 * Trend::kTerms - 1> moments{};
  std::array<double, 2 * Trend::kTerms - 1> of_means{};
  for (Count i = 0; i < std::ssize(cells); ++i) {
    const Count ends = i * width + std::min((i + 1) * width, plan.shape.samples);
    const double time = static_cast<double>(ends) / static_cast<double>(plan.shape.samples) - 1;
    double term = cells[i].count;
    for (std::size_t power = 0; power < moments.size(); ++power, term *= time) {
      moments[power] += term;
      of_means[power] += term * cells[i].mean;
    }
  }
  const auto overlap_of = [&](const Polynomial& a, const Polynomial& b) {
    double sum = 0;
    for (int i = 0; i < Trend::kTerms; ++i)
      sum += a[i] * std::inner_product(b.begin(), b.end(), moments.begin() + i, 0.0);
    return sum;
  };

  Trend trend;
  Polynomial fit{};
  std::vector<std::pair<Polynomial, double>> done;  // with their sums of squares
  const Count filled =
      std::ranges::count_if(cells, [](const BlockMean& cell) { return cell.count > 0; });
  for (int degree = 0; degree < Trend::kTerms && 2 * degree < filled; ++degree) {
    Polynomial own{};
    own[degree] = 1;
    for (const auto& lower : done) {
      const double overlap = overlap_of(own, lower.first);
      for (int term = 0; term < degree; ++term)
        own[term] -= overlap / lower.second * lower.first[term];
    }
    const double squares = overlap_of(own, own);
    if (!(squares > 1e-10 * moments[0])) break;  // the samples are too close together
    const double height =
        std::inner_product(own.begin(), own.end(), of_means.begin(), 0.0) / squares;
    for (int term = 0; term <= degree; ++term) fit[term] += height * own[term];
    if (degree > 0) trend.powers[degree - 1] = height * height * squares;
    done.emplace_back(own, squares);
  }
  std::ranges::transform(fit, trend.coefficients.begin(),
                         [](double term) { return static_cast<float>(term); });
  return trend;
}

BlockMean joined(std::span<const BlockMean> cells) {
  double sum = 0;
  double count = 0;
  for (const BlockMean& cell : cells) {
    sum += double{cell.mean} * cell.count;
    count += cell.count;
  }
  return {static_cast<float>(count > 0 ? sum / count : 0), static_cast<float>(count)};
}

}  // namespace pleat
