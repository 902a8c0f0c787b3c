#include "plan/direct/significance.hpp"

#include <boost/math/special_functions/erf.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <cmath>
#include <numbers>

#include "base/parallel.hpp"

namespace pleat {
namespace {

namespace policies = boost::math::policies;

/// For x near 0, Boost divides by Gamma(c + 1). Letting that overflow gives the right chance, 0.
using InDouble = policies::policy<policies::promote_double<false>,
                                  policies::overflow_error<policies::ignore_error>>;

/// ln Q(c, x) for x far above c, where Q itself underflows. Q is the Poisson chance of fewer than c
/// events, summed here from its largest term down.
double log_gamma_tail(double c, double x) {
  double sum = 1;
  double term = 1;
  for (Count k = 1; static_cast<double>(k) < c && term > 1e-17 * sum; ++k) {
    term *= (c - static_cast<double>(k)) / x;
    sum += term;
  }
  return (c - 1) * std::log(x) - x - boost::math::lgamma(c, InDouble()) + std::log(sum);
}

/// Inverts the Gaussian tail's asymptotic form, which is good to 1e-9 beyond 35 sigma.
double deviate_of_log_tail(double log_tail) {
  double z = std::sqrt(-2 * log_tail);
  for (int i = 0; i < 5; ++i) {
    const double series = 1 - 1 / (z * z) + 3 / (z * z * z * z);
    z = std::sqrt(-2 * (log_tail + std::log(z * std::sqrt(2 * std::numbers::pi) / series)));
  }
  return z;
}

}  // namespace

double gamma_threshold(Count summed, double chance) {
  return boost::math::gamma_q_inv(static_cast<double>(summed), chance, InDouble());
}

double gaussian_equivalent(NoiseModel noise, Count summed, double excess) {
  const auto c = static_cast<double>(summed);
  if (noise == NoiseModel::gaussian) return excess / std::sqrt(c);

  constexpr double kLeastChance = 1e-280;
  const double x = std::max(c + excess, 0.0);
  if (x < c) {
    const double lower = std::max(boost::math::gamma_p(c, x, InDouble()), kLeastChance);
    return -std::numbers::sqrt2 * boost::math::erfc_inv(2 * lower, InDouble());
  }
  const double upper = boost::math::gamma_q(c, x, InDouble());
  if (upper < kLeastChance) return deviate_of_log_tail(log_gamma_tail(c, x));
  return std::numbers::sqrt2 * boost::math::erfc_inv(2 * upper, InDouble());
}

std::vector<double> rung_thresholds(const DirectTrials& trials, const MethodSettings& settings,
                                    int threads) {
  std::vector<double> thresholds(trials.rung_count);
  parallel_for(std::ssize(trials.ladders), threads, [&](Count index, int) {
    const Ladder& ladder = trials.ladders[index];
    Count place = ladder.first_rung;
    for (const Rung& rung : ladder.rungs()) {
      const Count summed = trials.summed(ladder, rung.halvings, rung.level);
      const auto c = static_cast<double>(summed);
      const double chance = settings.direct.false_alarm / static_cast<double>(rung.bins);
      thresholds[place++] = settings.direct.noise == NoiseModel::gaussian
                                ? settings.threshold.least_snr() * std::sqrt(c)
                                : gamma_threshold(summed, chance) - c;
    }
  });
  return thresholds;
}

double chance_hits(const DirectTrials& trials, const MethodSettings& settings) {
  if (settings.direct.noise == NoiseModel::power)
    return settings.direct.false_alarm * static_cast<double>(trials.profiles);
  std::vector<double> bins;  // by ladder
  for (const Ladder& ladder : trials.ladders) {
    bins.push_back(0);
    for (const Rung& rung : ladder.rungs()) bins.back() += static_cast<double>(rung.bins);
  }
  double all = 0;
  for (const DirectTrial& trial : trials.trials) all += bins[trial.ladder];
  return all * std::erfc(settings.threshold.least_snr() / std::numbers::sqrt2) / 2;
}

}  // namespace pleat
