// A pulsar is found with a fixed share of its ideal S/N, plus noise of 1. So each S/N that is found
// tells more than the bare fact would, and a few injections do the work of many.
#include "verify/completeness/map_point.hpp"

#include <algorithm>
#include <array>
#include <numbers>

namespace pleat::completeness {
namespace {

constexpr double kDeviateAt90 = 1.2816;
constexpr double kGuessError = 0.7;  // in the logarithm
constexpr double kLogStep = 0.005;
constexpr int kLogSteps = 800;  // each way
/// Any outcome may be an accident: a pulse on a burst, or a period on another's harmonic.
constexpr double kAccident = 0.01;
/// Where flags decide, and not the threshold: the S/N over it that shows so, and the scatter, in
/// the logarithm, of the ideal S/N that passes.
constexpr double kClearMargin = 1.5;
constexpr double kFlaggedShare = 0.2;
constexpr double kFlagScatter = 0.25;

double chance_under(double deviate) {
  return std::erfc(-deviate / std::numbers::sqrt2) / 2;
}

}  // namespace

double estimate(MapPoint& cell, double threshold) {
  const auto flagged = std::ranges::count_if(cell.outcomes, [&](const Outcome& own) {
    return !own.is_unflagged && own.found > threshold + kClearMargin;
  });
  const bool flags_decide =
      static_cast<double>(flagged) > kFlaggedShare * static_cast<double>(cell.outcomes.size());
  const auto likelihood = [&](const Outcome& own, double half) {
    if (flags_decide)
      return chance_under((own.is_unflagged ? 1 : -1) * std::log(own.ideal / half) / kFlagScatter);
    const double expected = threshold * own.ideal / half;
    if (!own.is_unflagged) return chance_under(threshold - expected);
    return std::exp(-std::pow(own.found - expected, 2) / 2);
  };

  const double guess = threshold / cell.guess;
  std::vector<double> logs;
  for (int step = -kLogSteps; step <= kLogSteps; ++step) {
    double sum = -std::pow(step * kLogStep / kGuessError, 2) / 2;
    for (const Outcome& own : cell.outcomes)
      sum += std::log(likelihood(own, guess * std::exp(step * kLogStep)) +
                      kAccident * (own.is_unflagged ? kAccident : 1));
    logs.push_back(sum);
  }
  const double most = std::ranges::max(logs);
  std::array<double, 3> moments{};
  for (int step = -kLogSteps; step <= kLogSteps; ++step) {
    for (int k = 0; k < 3; ++k)
      moments[k] += std::exp(logs[step + kLogSteps] - most) * std::pow(step * kLogStep, k);
  }
  const double mean = moments[1] / moments[0];
  const double error = std::sqrt(std::max(moments[2] / moments[0] - mean * mean, 0.0));
  const double half = guess * std::exp(mean);
  const double nine_tenths =
      half * (flags_decide ? std::exp(kDeviateAt90 * kFlagScatter) : 1 + kDeviateAt90 / threshold);
  const auto is_lost_above = [&](const Outcome& own) {
    return flags_decide && !own.is_unflagged && own.ideal > nine_tenths;
  };
  cell.snr_50 = cell.snr_90 = {NAN, NAN};
  if (std::ranges::none_of(cell.outcomes, &Outcome::is_unflagged)) return half;
  cell.snr_50 = {half, half * error};
  if (std::ranges::none_of(cell.outcomes, is_lost_above))
    cell.snr_90 = {nine_tenths, nine_tenths * error};
  return half;
}

}  // namespace pleat::completeness
