#include "points/robust_fit.hpp"

#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "base/maths/linear_algebra.hpp"
#include "base/wide_loops.hpp"

namespace pleat::points {
namespace {

constexpr double kLeastVariance = 1e-16;  // the values are at most about 1
/// Outliers have Cauchy's distribution, with this half width in standard deviations.
constexpr double kOutlierWidth = 5;
/// Student's t with 63 degrees of freedom stands in for the Gaussian, as it needs no exponential.
constexpr double kFreedom = 63;
constexpr double kCoreHeight = 0.397362;

struct Density {
  double value;
  double weight;  // in least squares that has the same slope there
};

inline Density density_at(double square, double outliers) {
  const double near = 1 / (1 + square * (1 / kFreedom));
  const double far = 1 / (kOutlierWidth * kOutlierWidth + square);
  double core = near * near;
  core *= core;
  core *= core;
  core *= core;
  core *= core * kCoreHeight * (1 - outliers);
  const double wings = far * outliers * (kOutlierWidth * std::numbers::inv_pi);
  return {core + wings, (core * near * (1 + 1 / kFreedom) + 2 * wings * far) / (core + wings)};
}

PLEAT_WIDE_LOOPS void weigh(const double* residuals, Count count, double per_variance,
                            double outliers, double* weights, double* densities) {
#pragma omp simd
  for (Count i = 0; i < count; ++i) {
    const Density own = density_at(residuals[i] * residuals[i] * per_variance, outliers);
    weights[i] = own.weight;
    densities[i] = own.value;
  }
}

double mean_square(std::span<const double> values, std::span<const double> weights) {
  double sum = 0;
#pragma omp simd reduction(+ : sum) simdlen(8)
  for (std::size_t i = 0; i < values.size(); ++i) sum += weights[i] * values[i] * values[i];
  return std::max(sum / static_cast<double>(values.size()), kLeastVariance);
}

}  // namespace

// By least squares, again and again with less weight for the outliers.
RobustFit::RobustFit(std::span<const double> terms, std::span<const double> values,
                     double outlier_share)
    : weights(values.size(), 1), log_likelihood(-HUGE_VAL), outliers(outlier_share) {
  constexpr int kMostRounds = 16;
  constexpr double kSettled = 0.2;  // gain
  const Count count = std::ssize(values);
  const double half = static_cast<double>(count) / 2;
  std::vector<double> densities(outliers > 0 ? count : 0);
  for (int round = 0; round < kMostRounds; ++round) {
    LeastSquares found = least_squares(terms, values, weights);
    amplitudes = std::move(found.shares);
    residuals = std::move(found.fitted);
    double* left = residuals.data();
#pragma omp simd
    for (Count i = 0; i < count; ++i) left[i] = values[i] - left[i];
    variance = mean_square(residuals, weights);
    if (outliers == 0) {
      log_likelihood = -half * (1 + std::log(2 * std::numbers::pi * variance));
      return;
    }
    weigh(left, count, 1 / variance, outliers, weights.data(), densities.data());
    variance = mean_square(residuals, weights);
    weigh(left, count, 1 / variance, outliers, weights.data(), densities.data());
    const double before =
        std::exchange(log_likelihood, sum_of_logs(densities) - half * std::log(variance));
    if (!(log_likelihood - before > kSettled)) return;
  }
}

double RobustFit::misfit(double residual) const {
  const double square = residual * residual / variance;
  return outliers > 0 ? -std::log(density_at(square, outliers).value) : square / 2;
}

double sum_of_logs(std::span<const double> values) {
  constexpr std::size_t kAtOnce = 8;
  double sum = 0;
  for (std::size_t first = 0; first < values.size(); first += kAtOnce) {
    const std::span own = values.subspan(first, std::min(kAtOnce, values.size() - first));
    sum += std::log(std::reduce(own.begin(), own.end(), 1.0, std::multiplies()));
  }
  return sum;
}

}  // namespace pleat::points
