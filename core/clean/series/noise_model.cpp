#include "clean/series/noise_model.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <utility>

#include "base/maths/likelihood.hpp"
#include "base/maths/linear_algebra.hpp"
#include "base/maths/moments.hpp"

namespace pleat {
namespace {

/// The window makes this many independent frequencies count as one.
constexpr double kWindowBandwidth = 1.5;
/// Independent bins. Lines cannot fill a wider band, so its level is that of the noise.
constexpr double kWidestLine = 64;
/// No band counts for more bins than this, as the curve is only so supple.
constexpr double kMostDraws = 2000;
/// The usual change of the spectral index over a factor of e in frequency.
constexpr double kUsualBend = 0.7;
constexpr int kRounds = 12;
constexpr double kSettled = 0.02;  // change in the logarithm of the curve
/// The harmonics of a pulsar that has few turns crowd the lowest bins, and raise them a little. Red
/// noise goes on rising. So over few bins, only a large excess counts.
constexpr double kFewDraws = 3000;
constexpr Bounds<double> kLeastExcess{1.15, 2};
constexpr double kGreatestGain = 3;
/// In turns over the series. Below, a dip in the curve is not sure enough to be made up for.
constexpr double kLowestRaised = 200;

struct MeasuredBand {
  double bin = 0;
  double power = 0;
  double draws = 0;  // independent bins
  bool may_be_line = true;
  bool is_line = false;
};

/// Of a mean of so many exponential draws, by Wilson and Hilferty's cube root.
double deviate_of_ratio(double ratio, double draws) {
  return (std::cbrt(ratio) - 1 + 1 / (9 * draws)) * 3 * std::sqrt(draws);
}

/// Least squares for the values at knots, with a penalty on bends.
BandedFit smooth_fit(Count knots) {
  BandedFit fit(knots);
  const double stiffness = 1 / (kUsualBend * kUsualBend * std::pow(Curve::kSpacing, 3));
  for (Count i = 0; i + 2 < knots; ++i) fit.add(i, {1, -2, 1}, 0, stiffness);
  return fit;
}

/// Whittle's likelihood, by scoring. It starts from the logarithms, and marks the lines as it goes.
Curve fit_curve(std::vector<MeasuredBand>& measured) {
  const auto knots = std::min(
      Curve::kMostKnots,
      2 + static_cast<Count>((std::log(measured.back().bin) - Curve::kFirst) / Curve::kSpacing));
  std::vector<std::pair<Count, double>> places;
  places.reserve(measured.size());
  for (const MeasuredBand& own : measured) places.push_back(Curve::place_among(knots, own.bin));

  std::vector<double> logs;
  for (int round = 0; round < kRounds; ++round) {
    BandedFit fit = smooth_fit(knots);
    for (std::size_t i = 0; i < measured.size(); ++i) {
      MeasuredBand& own = measured[i];
      const auto [knot, beyond] = places[i];
      const double draws = 1 / (1 / own.draws + 1 / kMostDraws);
      double value = 0;
      double weight = draws;
      if (round == 0) {
        value = std::log(own.power) + 0.55 / own.draws;
        // At first no band may pull the curve onto itself, in case it is all one line.
        weight = std::min(draws, 4.0);
      } else {
        const double expected = std::lerp(logs[knot], logs[knot + 1], beyond);
        const double ratio = own.power * std::exp(-expected);
        // The curve may bend to take in what is only somewhat high.
        own.is_line =
            own.may_be_line && is_shown(gain_of(deviate_of_ratio(ratio, std::min(draws, 16.0))),
                                        static_cast<double>(knots));
        value = expected + std::min(ratio - 1, 6 + std::log(std::max(ratio, 1.0)));
        if (own.is_line) weight *= 1e-6;
      }
      fit.add(knot, {1 - beyond, beyond, 0}, value, weight);
    }
    const std::vector<double> before = std::exchange(logs, fit.solve());
    if (round > 1 && std::ranges::equal(before, logs, [](double a, double b) {
          return std::abs(a - b) < kSettled;
        }))
      break;
  }
  Curve curve;
  for (const double value : logs) curve.logs.push_back(static_cast<float>(value));
  return curve;
}

/// Whether the bins below some frequency differ, all told, from `level`.
bool departs_from(std::span<const MeasuredBand> measured, double level) {
  WeightedMean below;
  for (const MeasuredBand& own : measured) {
    if (own.is_line) continue;
    below.add(own.power, own.draws);
    const double ratio = below.mean() / level;
    const double least = below.count < kFewDraws ? kLeastExcess.max : kLeastExcess.min;
    if (std::max(ratio, 1 / ratio) > least &&
        is_shown_in_series(gain_of(std::abs(deviate_of_ratio(ratio, below.count)))))
      return true;
  }
  return false;
}

double centre_of(const Interval& band) {
  return static_cast<double>(band.begin + band.end - 1) / 2;
}

}  // namespace

NoiseFit::NoiseFit(const ConditioningPlan& plan, std::span<const BandPower> bands,
                   std::span<const SlowPower> slow_powers)
    : plan_(&plan) {
  std::vector<MeasuredBand> measured;
  for (const SlowPower& own : slow_powers)
    measured.push_back({own.turns * plan.oversampling(), own.power, own.draws, false});
  for (std::size_t i = 0; i < plan.bands.size(); ++i) {
    if (centre_of(plan.bands[i]) < measured.back().bin) continue;
    const double bins = static_cast<double>(plan.bands[i].size()) / plan.oversampling();
    measured.push_back(
        {centre_of(plan.bands[i]), bands[i].level, bins / kWindowBandwidth, bins < kWidestLine});
  }
  std::erase_if(measured, [](const MeasuredBand& own) {
    return !(own.power > 0 && std::isfinite(own.power));
  });
  if (measured.size() < plan.bands.size() / 3) return;

  Curve curve = fit_curve(measured);
  WeightedMean all;
  for (const MeasuredBand& own : measured) {
    if (!own.is_line) all.add(own.power, own.draws);
  }
  white_level_ = all.mean();
  if (!departs_from(measured, white_level_)) return;
  power_ = std::move(curve);
  // Not just at the very top, where an instrument's filter may have left next to nothing.
  const auto size = static_cast<double>(plan.fft_size);
  white_level_ = std::max(power_.at(0.35 * size), power_.at(0.15 * size) / 4);
}

Curve NoiseFit::gains() const {
  Curve gains;
  for (const float log_power : power_.logs) {
    const double log_bin = Curve::kFirst + Curve::kSpacing * static_cast<double>(gains.logs.size());
    const double most =
        log_bin < std::log(kLowestRaised * plan_->oversampling()) ? 0 : std::log(kGreatestGain);
    gains.logs.push_back(
        static_cast<float>(std::min((std::log(white_level_) - log_power) / 2, most)));
  }
  return gains;
}

double NoiseFit::knee() const {
  double bin = 0;
  for (const Interval& band : plan_->bands) {
    if (at(centre_of(band)) > 2 * white_level_) bin = centre_of(band);
  }
  return bin * plan_->bin_hz();
}

std::vector<NoisePoint> NoiseFit::points(std::span<const BandPower> bands) const {
  std::vector<NoisePoint> points;
  for (std::size_t i = 0; i < plan_->bands.size(); ++i) {
    const double bin = centre_of(plan_->bands[i]);
    points.push_back({bin * plan_->bin_hz(), static_cast<float>(bands[i].level / white_level_),
                      static_cast<float>(at(bin) / white_level_)});
  }
  return points;
}

}  // namespace pleat
