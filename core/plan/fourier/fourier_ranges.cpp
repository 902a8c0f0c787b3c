#include "plan/fourier/fourier_ranges.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "plan/fourier/fourier_trials.hpp"

namespace pleat {
namespace {

/// Periods in seconds, from each of which a profile has twice the bins.
constexpr std::array kFastEdges{0.0, 1 / 480.0, 1 / 120.0, 1 / 30.0, kFastPeriod};
constexpr Count kFastestBins = 16;
/// At most. The harmonics above the Nyquist frequency are empty, but the rest then all count.
constexpr double kBinsInSample = 1.5;
/// At a range's shortest period. With fewer, the tree costs next to nothing.
constexpr double kFewestFourierTurns = 64;
/// A window's share of its frequency, times its bins, under which the tree takes less time than the
/// series' FFT. Profiles of under kFewestTreeBins slow the tree too much for that.
constexpr double kNarrowestWindow = 16;
constexpr Count kFewestTreeBins = 128;
/// Folded bins. So few are not worth taking other bins than were asked for.
constexpr double kSlightWork = 3e7;

Count nearest_power_of_two(Bounds<Count> bins) {
  return Count{1} << std::lround(std::log2(static_cast<double>(bins.min * bins.max)) / 2);
}

Count bins_for(double period, double resolution) {
  const double most = std::clamp<double>(kBinsInSample * period / resolution * (1 + 1e-12),
                                         kFourierBins.min, kFourierBins.max);
  return static_cast<Count>(std::bit_floor(static_cast<std::uint64_t>(most)));
}

}  // namespace

bool allows_fourier(const Settings& settings) {
  if (settings.method) return settings.method == Method::fourier;
  return settings.clean.whiten && settings.period_grid == PeriodGrid::tiered &&
         settings.score == ScoreSettings();
}

bool suits_fourier(const Range& range, const Settings& settings, const Shape& shape) {
  // A stack adds up the screen's values, which nothing polishes.
  if (range.period.max > kFastPeriod &&
      (settings.stack.is_stack ||
       make_spectrum_shape({&range, 1}, shape).size > kAffordableSpectrum))
    return false;
  const Count nearest = std::max(nearest_power_of_two(range.bins), kFourierBins.min);
  const double work = (1 / range.period.min - 1 / range.period.max) * shape.duration() *
                      static_cast<double>(range.bins.min * range.bins.max);
  if ((nearest < range.bins.min || nearest > range.bins.max) && work < kSlightWork) return false;
  const Count bins = std::min(nearest, static_cast<Count>(range.period.max / shape.tsamp));
  const double window = (1 - range.period.min / range.period.max) * static_cast<double>(bins);
  return bins <= kFourierBins.max && shape.duration() >= kFewestFourierTurns * range.period.min &&
         (bins < kFewestTreeBins || window >= kNarrowestWindow);
}

std::vector<Range> fast_tiers(Bounds<double> period) {
  std::vector<Range> tiers;
  for (std::size_t i = 0; i + 1 < kFastEdges.size(); ++i) {
    const Bounds<double> own{std::max(period.min, kFastEdges[i]),
                             std::min(period.max, kFastEdges[i + 1])};
    if (own.min < own.max)
      tiers.push_back({.period = own, .bins = {kFastestBins << i, kFastestBins << i}});
  }
  return tiers;
}

std::vector<Range> as_fourier(const Range& range, double tsamp) {
  const Count wanted =
      std::clamp(nearest_power_of_two(range.bins), kFourierBins.min, kFourierBins.max);
  std::vector<Range> ranges;
  double from = range.period.min;
  while (from < range.period.max) {
    const Count bins = std::min(wanted, bins_for(from, tsamp));
    const double to =
        bins == wanted ? HUGE_VAL : static_cast<double>(2 * bins) * tsamp / kBinsInSample;
    ranges.push_back({.period = {from, std::min(to, range.period.max)},
                      .bins = {bins, bins},
                      .method = Method::fourier});
    from = to;
  }
  return ranges;
}

std::optional<Range> under_smearing(Range range, double smearing) {
  range.period.min = std::max(range.period.min, smearing);
  if (range.period.min >= range.period.max) return std::nullopt;
  const Count bins = std::min(range.bins.min, bins_for(range.period.max, smearing / 2));
  range.bins = {bins, bins};
  return range;
}

}  // namespace pleat
