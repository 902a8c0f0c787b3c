#pragma once

#include <span>
#include <vector>

namespace pleat::points {

/// A linear fit to values that are independent, and Gaussian but for a share of outliers.
struct RobustFit {
  std::vector<double> amplitudes;
  std::vector<double> residuals;
  std::vector<double> weights;  // about 1, and nearly 0 for an outlier
  double variance = 0;          // of those that are no outliers
  double log_likelihood = 0;
  double outliers = 0;

  /// The terms follow each other.
  RobustFit(std::span<const double> terms, std::span<const double> values, double outlier_share);

  /// What a residual takes from the logarithm of the likelihood.
  [[nodiscard]] double misfit(double residual) const;
};

/// With a logarithm for only every eighth.
double sum_of_logs(std::span<const double> values);

}  // namespace pleat::points
