#include "survey/shortlist/footprint.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "base/maths/moments.hpp"
#include "survey/beams.hpp"

namespace pleat::shortlist {
namespace {

constexpr double kSigmasInWidth = 2.355;  // at half power
constexpr double kWidestFootprint = 2 * kUsualBeamWidth;
constexpr double kNarrowestFootprint = 0.7;  // spacings
constexpr double kHighestPeak = 4;           // over the best S/N
constexpr double kLevelScatter = 0.05;       // of an S/N, beside its noise

/// Its centre, the logarithms of its two sigmas, its angle, and the logarithm of its
/// height.
enum Parameter { kEast, kNorth, kAlong, kAcross, kAngle, kHeight };
using Gaussian = std::array<double, 6>;

double level_of(const Gaussian& shape, const BeamLevel& beam) {
  const double east = beam.east - shape[kEast];
  const double north = beam.north - shape[kNorth];
  const double along =
      (east * std::cos(shape[kAngle]) + north * std::sin(shape[kAngle])) / std::exp(shape[kAlong]);
  const double across =
      (north * std::cos(shape[kAngle]) - east * std::sin(shape[kAngle])) / std::exp(shape[kAcross]);
  return std::exp(shape[kHeight] - (along * along + across * across) / 2);
}

/// Minus twice the logarithm of the likelihood.
double misfit_of(const Gaussian& shape, std::span<const BeamLevel> levels, double limit) {
  constexpr double kFarTail = 20;  // sigmas, beyond which erfc is too small to hold
  double sum = 0;
  for (const BeamLevel& beam : levels) {
    const double seen = std::max(beam.snr, limit);
    const double over = (level_of(shape, beam) - seen) / std::hypot(1, kLevelScatter * seen);
    sum += beam.snr >= limit || over > kFarTail
               ? over * over
               : -2 * std::log(std::erfc(over / std::numbers::sqrt2) / 2);
  }
  return sum;
}

/// Steps along each parameter in turn, by less and less. Returns the least misfit.
double descend(Gaussian& shape, Gaussian steps, const auto& misfit) {
  constexpr int kHalvings = 6;
  constexpr int kMostSweeps = 60;
  double least = misfit(shape);
  for (int sweep = 0, halvings = 0; sweep < kMostSweeps && halvings < kHalvings; ++sweep) {
    const double before = least;
    for (std::size_t i = 0; i < 2 * shape.size(); ++i) {
      if (steps[i / 2] == 0) continue;
      Gaussian moved = shape;
      moved[i / 2] += i % 2 == 0 ? steps[i / 2] : -steps[i / 2];
      if (const double own = misfit(moved); own < least) {
        least = own;
        shape = moved;
      }
    }
    if (least < 0.99 * before) continue;
    for (double& step : steps) step /= 2;
    ++halvings;
  }
  return least;
}

/// From the moments of the levels that were seen.
Gaussian first_guess(std::span<const BeamLevel> levels, double limit, Bounds<double> sigmas) {
  const auto mean = [&](const auto& of) {
    WeightedMean seen;
    for (const BeamLevel& beam : levels) {
      if (beam.snr >= limit) seen.add(of(beam), beam.snr);
    }
    return seen.mean();
  };
  const double east = mean([](const BeamLevel& beam) { return beam.east; });
  const double north = mean([](const BeamLevel& beam) { return beam.north; });
  const double xx = mean([&](const BeamLevel& beam) { return std::pow(beam.east - east, 2); });
  const double yy = mean([&](const BeamLevel& beam) { return std::pow(beam.north - north, 2); });
  const double xy =
      mean([&](const BeamLevel& beam) { return (beam.east - east) * (beam.north - north); });
  const double half_difference = std::hypot((xx - yy) / 2, xy);
  const auto log_sigma = [&](double variance) {
    return std::log(
        std::clamp(1.3 * std::sqrt(std::max(variance, 0.0)), 1.01 * sigmas.min, 0.99 * sigmas.max));
  };
  return {east,
          north,
          log_sigma((xx + yy) / 2 + half_difference),
          log_sigma((xx + yy) / 2 - half_difference),
          std::atan2(2 * xy, xx - yy) / 2,
          std::log(std::ranges::max(levels, {}, &BeamLevel::snr).snr)};
}

}  // namespace

double footprint_reach(std::span<const BeamLevel> levels, double limit, double spacing) {
  const auto seen =
      std::ranges::count_if(levels, [&](const BeamLevel& beam) { return beam.snr >= limit; });
  if (seen < 2 || kNarrowestFootprint * spacing > 0.9 * kWidestFootprint) return 0;
  const Bounds<double> sigmas{kNarrowestFootprint * spacing / kSigmasInWidth,
                              kWidestFootprint / kSigmasInWidth};
  Gaussian shape = first_guess(levels, limit, sigmas);
  const double highest = shape[kHeight] + std::log(kHighestPeak);

  Gaussian even{0, 0, HUGE_VAL, HUGE_VAL, 0, shape[kHeight]};
  const double as_even = descend(even, {0, 0, 0, 0, 0, 0.3}, [&](const Gaussian& own) {
    return misfit_of(own, levels, limit);
  });
  const double step = std::exp(shape[kAlong]) / 2;
  const double as_source =
      descend(shape, {step, step, 0.4, 0.4, 0.4, 0.2}, [&](const Gaussian& own) {
        const auto [narrow, wide] = std::minmax(own[kAlong], own[kAcross]);
        const bool is_possible = narrow >= std::log(sigmas.min) && wide <= std::log(sigmas.max) &&
                                 own[kHeight] <= highest;
        return is_possible ? misfit_of(own, levels, limit) : HUGE_VAL;
      });
  // Real beams are not Gaussian, so it need only explain most of what an even level does not.
  constexpr double kChanceMisfit = 6;
  const bool is_source = 3 * as_source + kChanceMisfit < as_even ||
                         (seen <= kMostBeamsOfSource && as_source < kChanceMisfit);
  double reach = 0;
  for (const BeamLevel& beam : levels) {
    if (is_source && beam.snr > 0 && level_of(shape, beam) > beam.snr / 2)
      reach = std::max(reach, std::hypot(beam.east, beam.north) + spacing / 2);
  }
  return reach;
}

}  // namespace pleat::shortlist
