#include "survey/stack/statistic.hpp"

#include <algorithm>
#include <cmath>

namespace pleat::stack {
namespace {

double sum_at_log_chance(double log_chance, Count epochs) {
  Bounds<double> sum{0, 2 * (static_cast<double>(epochs) - log_chance)};
  for (int round = 0; round < 40; ++round) {
    const double middle = (sum.min + sum.max) / 2;
    (log_chance_of(middle, epochs) > log_chance ? sum.min : sum.max) = middle;
  }
  return sum.max;
}

}  // namespace

// The first terms of a Poisson distribution, added as logarithms, since the chance may underflow.
double log_chance_of(double sum, Count epochs) {
  if (!(sum > 0)) return 0;
  double term = 0;
  double total = 0;
  for (Count k = 1; k < epochs; ++k) {
    term += std::log(sum / static_cast<double>(k));
    total = std::max(total, term) + std::log1p(std::exp(-std::abs(total - term)));
  }
  return total - sum;
}

double sum_at_share(double share, Count epochs) {
  return sum_at_log_chance(std::log1p(-share), epochs);
}

double snr_of_sum(double sum, Count epochs, Count bins) {
  return std::sqrt(2 * std::max(std::log(chances_in(bins)) - log_chance_of(sum, epochs), 0.0));
}

double sum_for_snr(double snr, Count epochs, Count bins) {
  return sum_at_log_chance(std::min(std::log(chances_in(bins)) - snr * snr / 2, 0.0), epochs);
}

}  // namespace pleat::stack
