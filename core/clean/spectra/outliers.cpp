#include "clean/spectra/outliers.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/maths/medians.hpp"

namespace pleat {
namespace {

constexpr double kUnknown = NAN;
constexpr double kSigmaPerMad = 1.4826;
constexpr Count kBaselineCells = 7;
constexpr double kFewestRuns = 4;
/// Fewer cells or channels than this do not show what is typical.
constexpr Count kFewestPeers = 8;

// Long data show differences that are significant and yet harmless. These are the least standard
// deviations that are assumed, as logs of ratios.
constexpr double kLeastVarianceDrift = 0.02;
constexpr double kLeastBandRoughness = 0.05;
constexpr double kLeastWanderSpread = 0.1;
/// What is not white in typical data, such as a bright pulsar, may vary by this share of itself.
constexpr double kSignalVariability = 0.3;

template <typename Items, typename Value>
std::vector<double> values_of(const Items& items, const Value& value) {
  std::vector<double> values;
  values.reserve(items.size());
  for (const auto& item : items) values.push_back(std::invoke(value, item));
  return values;
}

Count known_in(std::span<const double> values) {
  return std::ranges::count_if(values, [](double value) { return !std::isnan(value); });
}

double runs_in(double count) {
  return std::floor(count / kRunSpectra);
}

/// Of the log of a variance that is measured on `count` Gaussian values.
double log_variance_error(double count) {
  return std::sqrt(2 / (count - 1));
}

double unbiased_variance(const CellStatistics& cell) {
  return cell.count > 1 && cell.variance > 0 ? cell.variance * (cell.count / (cell.count - 1.0))
                                             : kUnknown;
}

double unbiased_run_variance(const CellStatistics& cell) {
  const double runs = runs_in(cell.count);
  return runs >= kFewestRuns && cell.run_variance > 0 ? cell.run_variance * runs / (runs - 1)
                                                      : kUnknown;
}

/// How far each value lies above its neighbours, once the general slope is taken out.
std::vector<double> excess_over_neighbours(std::vector<double> values) {
  const Count count = std::ssize(values);
  const double slope = median_of(rises_of(values));
  for (Count c = 0; c < count && !std::isnan(slope); ++c)
    values[c] -= slope * static_cast<double>(c);
  const Count reach = std::clamp<Count>(count / 16, 4, 32);
  // Missing values beyond the ends, as copies of the end channel would hide it.
  values.insert(values.begin(), kUnknown);
  values.push_back(kUnknown);
  std::vector<double> usual(values.size());
  running_median(values, 2 * reach + 1, {1, count + 1}, usual);
  std::vector<double> excess(count);
  for (Count c = 0; c < count; ++c) excess[c] = values[c + 1] - usual[c + 1];
  return excess;
}

}  // namespace

std::vector<double> rises_of(std::span<const double> values) {
  std::vector<double> rises;
  rises.reserve(values.size());
  for (std::size_t i = 1; i < values.size(); ++i) rises.push_back(values[i] - values[i - 1]);
  return rises;
}

Spread spread_of(std::vector<double> values) {
  const double centre = median_of(values);
  for (double& value : values) value = std::abs(value - centre);
  return {centre, kSigmaPerMad * median_of(std::move(values))};
}

std::vector<double> baseline_of(std::span<const double> means) {
  std::vector<Count> places;
  std::vector<double> known;
  for (Count i = 0; i < std::ssize(means); ++i) {
    if (std::isnan(means[i])) continue;
    places.push_back(i);
    known.push_back(means[i]);
  }
  std::vector<double> baseline(means.size(), kUnknown);
  if (known.empty()) return baseline;
  std::vector<double> smooth(known.size());
  running_median(known, kBaselineCells, {0, std::ssize(known)}, smooth);
  std::fill(baseline.begin(), baseline.begin() + places.front(), smooth.front());
  for (std::size_t k = 0; k + 1 < places.size(); ++k) {
    const double slope =
        (smooth[k + 1] - smooth[k]) / static_cast<double>(places[k + 1] - places[k]);
    for (Count i = places[k]; i < places[k + 1]; ++i) {
      baseline[i] = smooth[k] + slope * static_cast<double>(i - places[k]);
    }
  }
  std::fill(baseline.begin() + places.back(), baseline.end(), smooth.back());
  return baseline;
}

bool has_regular_pulses(std::span<const double> scores) {
  std::vector<double> peaks;
  for (std::size_t i = 0; i < scores.size(); ++i) {
    if (!(scores[i] > kPulseScore)) continue;
    std::size_t peak = i;
    for (; i < scores.size() && scores[i] > kPulseScore; ++i) {
      if (scores[i] > scores[peak]) peak = i;
    }
    peaks.push_back(static_cast<double>(peak));
  }
  const std::vector<double> gaps = rises_of(peaks);
  const double usual = median_of(gaps);
  const Count count = std::ssize(gaps);
  const Count alike =
      std::ranges::count_if(gaps, [&](double gap) { return std::abs(gap - usual) <= 1; });
  // Among a few gaps, a bare majority would often come by chance.
  return count >= 2 && alike >= std::min(count, count / 2 + 2);
}

ChannelTraits score_cells(std::span<const CellStatistics> cells, std::span<CellScore> scores) {
  const auto means =
      values_of(cells, [](const auto& cell) { return cell.count > 0 ? cell.mean : kUnknown; });
  const auto variances =
      values_of(cells, [](const auto& cell) { return std::log(unbiased_variance(cell)); });
  const auto run_variances =
      values_of(cells, [](const auto& cell) { return std::log(unbiased_run_variance(cell)); });
  const Spread variance = spread_of(variances);
  const Spread run_variance = spread_of(run_variances);
  const double rise_sigma =
      kSigmaPerMad *
      median_of(values_of(rises_of(means), [](double rise) { return std::abs(rise); }));
  const double full = std::ranges::max(cells, {}, &CellStatistics::count).count;
  const auto present = static_cast<double>(known_in(means));

  ChannelTraits traits{.variance = std::exp(variance.centre),
                       .colour = run_variance.centre + std::log(kRunSpectra) - variance.centre,
                       .colour_error = kMedianError * log_variance_error(runs_in(full)) /
                                       std::sqrt(static_cast<double>(known_in(run_variances))),
                       .wander = kUnknown};
  if (present < kFewestPeers) return traits;
  const double white_rise = std::sqrt(2 * traits.variance / full);
  traits.wander = std::log(std::max(rise_sigma / white_rise, 1.0));
  traits.wander_error = 1.5 / std::sqrt(present);

  // The part of the runs' variance that is not white, and the standard deviations of a full cell.
  const double coloured = std::fmax(-std::expm1(-traits.colour), 0);
  const double signal = coloured > 0 ? coloured * std::exp(run_variance.centre) : 0;
  const double drift =
      std::sqrt(std::fmax(rise_sigma * rise_sigma - white_rise * white_rise / 2, 0));
  const double mean_sigma =
      std::max({white_rise / std::sqrt(2), drift, kSignalVariability * std::sqrt(signal) / 3});
  const double variance_sigma =
      std::max({log_variance_error(full), variance.sigma, kLeastVarianceDrift,
                kSignalVariability * signal / traits.variance});
  const double run_sigma = std::max({log_variance_error(runs_in(full)), run_variance.sigma,
                                     kLeastVarianceDrift, kSignalVariability * coloured});

  const std::vector<double> baseline = baseline_of(means);
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (cells[i].count == 0) continue;
    const double in_mean = std::abs(means[i] - baseline[i]) / mean_sigma;
    const double in_variance = (variances[i] - variance.centre) / variance_sigma;
    const double in_runs = (run_variances[i] - run_variance.centre) / run_sigma;
    const double weight = std::sqrt(cells[i].count / full);
    scores[i] = {static_cast<float>(weight * std::fmax(in_mean, std::fmax(in_variance, in_runs))),
                 static_cast<float>(weight * in_runs), std::fmax(in_variance, in_runs) > in_mean};
  }
  traits.pulses = has_regular_pulses(values_of(scores, &CellScore::worst));
  return traits;
}

std::vector<double> score_channels(std::span<const ChannelTraits> channels) {
  std::vector<double> scores(channels.size());
  const auto levels =
      values_of(channels, [](const auto& traits) { return std::log(traits.variance); });
  if (known_in(levels) < kFewestPeers) return scores;

  const std::vector<double> excess = excess_over_neighbours(levels);
  const double roughness = std::max(spread_of(excess).sigma, kLeastBandRoughness);
  const Spread colour = spread_of(values_of(channels, &ChannelTraits::colour));
  const Spread wander = spread_of(values_of(channels, &ChannelTraits::wander));
  const auto sigma_of = [](const Spread& spread, double error, double least) {
    return std::max(
        {error, spread.sigma, least, kSignalVariability * std::min(std::abs(spread.centre), 1.0)});
  };
  for (std::size_t c = 0; c < channels.size(); ++c) {
    const ChannelTraits& traits = channels[c];
    // Modulation faster than a run makes the runs too quiet, so colour counts both ways.
    const double in_colour = std::abs(traits.colour - colour.centre) /
                             sigma_of(colour, traits.colour_error, kLeastColourSpread);
    const double in_wander =
        (traits.wander - wander.centre) / sigma_of(wander, traits.wander_error, kLeastWanderSpread);
    scores[c] =
        std::fmax((excess[c] - traits.loudness) / roughness, std::fmax(in_colour, in_wander));
  }
  return scores;
}

}  // namespace pleat
