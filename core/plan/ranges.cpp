#include "plan/ranges.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "base/errors.hpp"
#include "plan/fourier/fourier_ranges.hpp"
#include "plan/noise_floor.hpp"

namespace pleat {
namespace {

constexpr Count kMedianPoints = 101;
constexpr double kLeastDefaultDetrend = 4;  // seconds

/// Lets a period typed as a whole number of samples count as one, whatever the rounding.
constexpr double kRoundingSlack = 1e-12;

/// Longer periods get more bins, as their pulses tend to be narrower.
struct Tier {
  double from_period;  // seconds
  Bounds<Count> bins;
};
constexpr std::array<Tier, 5> kTiers{{{0, {240, 260}},
                                      {0.5, {480, 520}},
                                      {2, {960, 1040}},
                                      {12, {1920, 2080}},
                                      {100, {3840, 4160}}}};
constexpr std::size_t kRiptideTiers = 3;

Count whole_samples(double period, double tsamp) {
  return static_cast<Count>(period / tsamp * (1 + kRoundingSlack));
}

Bounds<double> default_periods(const Settings& settings, const Shape& shape, double tsamp) {
  // riptide's noise floor needs eight turns.
  const double turns =
      std::max(settings.reach.turns, settings.period_grid == PeriodGrid::riptide ? 8.0 : 0.0);
  const double shortest =
      settings.reach.period.value_or(allows_fourier(settings) ? kShortestPeriod : kFastPeriod);
  Bounds<double> period{std::max(shortest, kFewestSamplesInPeriod * tsamp),
                        shape.duration() / turns};
  if (period.max < 2 * period.min) period.min = std::max(2 * tsamp, period.max / 8);
  if (period.max < 2 * period.min) period.max = std::min(2 * period.min, shape.duration() / 2);
  return period;
}

/// riptide's grid relies on its noise floor, and starts a tier only where both it and the one
/// before are wide enough to have one.
std::vector<Range> split_into_tiers(Bounds<double> period, const Shape& shape, bool as_riptide) {
  std::vector<Range> ranges{{.period = period, .bins = kTiers[0].bins}};
  for (const Tier& tier : std::span(kTiers).first(as_riptide ? kRiptideTiers : kTiers.size())) {
    const double from =
        std::max(tier.from_period, static_cast<double>(tier.bins.min) * shape.tsamp);
    Range& last = ranges.back();
    const bool splits = as_riptide ? has_noise_floor({last.period.min, from}, shape.duration()) &&
                                         has_noise_floor({from, period.max}, shape.duration())
                                   : from < period.max;
    if (from <= last.period.min) {
      last.bins = tier.bins;
    } else if (tier.from_period > 0 && splits) {
      last.period.max = from;
      ranges.push_back({.period = {from, period.max}, .bins = tier.bins});
    }
  }
  return ranges;
}

/// Periods too short for the range's bins are split off. They go an octave at a time, or less,
/// because the widest boxcar of a range is set by its fewest bins.
void append_fitted_to_resolution(Range range, double tsamp, bool by_octaves,
                                 std::vector<Range>& ranges) {
  Count bins = whole_samples(range.period.min, tsamp);
  while (bins < range.bins.min) {
    const Count next = std::min(by_octaves ? 2 * bins : bins + ceil_div(bins, 3), range.bins.min);
    const double end = std::min(static_cast<double>(next) * tsamp, range.period.max);
    ranges.push_back({.period = {range.period.min, end}, .bins = {bins, next - 1}, .native = true});
    if (end >= range.period.max * (1 - kRoundingSlack)) return;
    range.period.min = end;
    bins = next;
  }
  ranges.push_back(range);
}

/// Gives each part of some periods its bins and its method.
void append_binned(Bounds<double> period, const RangeSettings& asked, const Settings& settings,
                   const Shape& shape, std::vector<Range>& ranges) {
  const bool as_riptide = settings.period_grid == PeriodGrid::riptide;
  const bool has_tiers = !asked.bins && !(asked.period && as_riptide);
  std::vector<Range> tiers;
  if (has_tiers && allows_fourier(settings)) {
    tiers = fast_tiers(period);
    period.min = std::max(period.min, kFastPeriod);
  }
  if (!has_tiers) {
    tiers = {{.period = period, .bins = asked.bins.value_or(kTiers[0].bins)}};
  } else if (period.min < period.max) {
    std::ranges::copy(split_into_tiers(period, shape, as_riptide), std::back_inserter(tiers));
  }
  const std::size_t first = ranges.size();
  for (Range& tier : tiers) {
    if (allows_fourier(settings) && (settings.method || suits_fourier(tier, settings, shape))) {
      for (const Range& part : as_fourier(tier, shape.tsamp)) {
        if (ranges.size() > first && ranges.back().method == part.method &&
            ranges.back().bins == part.bins && is_fast(ranges.back()) == is_fast(part)) {
          ranges.back().period.max = part.period.max;
        } else {
          ranges.push_back(part);
        }
      }
      continue;
    }
    if (has_tiers && tier.period.min < kFastPeriod) tier.bins = kTiers[0].bins;
    append_fitted_to_resolution(tier, shape.tsamp, as_riptide || !has_tiers, ranges);
  }
}

/// Empty if the whole range lies beyond half the observation.
std::optional<Bounds<double>> fit_periods(const RangeSettings& asked, const Settings& settings,
                                          const Shape& shape, double tsamp,
                                          std::vector<std::string>& warnings) {
  const double longest = shape.duration() / 2;
  if (2 * tsamp >= longest) {
    throw InputError("{} samples are too few to fold", shape.samples);
  }
  if (!asked.period) return default_periods(settings, shape, tsamp);

  Bounds<double> period = *asked.period;
  if (period.min >= longest) return std::nullopt;
  if (period.max <= 2 * tsamp) {
    throw InputError("periods of {:g}-{:g} s are under two samples ({:g} s)", period.min,
                     period.max, 2 * tsamp);
  }
  if (whole_samples(period.min, tsamp) < 2) {
    warnings.push_back(fmt::format(
        "the shortest period is raised from {:g} s to two samples, {:g} s", period.min, 2 * tsamp));
    period.min = 2 * tsamp;
  }
  if (period.max > longest) {
    warnings.push_back(
        fmt::format("the longest period is lowered from {:g} s to half the observation, {:g} s",
                    period.max, longest));
    period.max = longest;
  }
  return period;
}

double choose_detrend_width(std::optional<double> chosen, double longest_period,
                            std::vector<std::string>& warnings) {
  if (!chosen) return std::max(kLeastDefaultDetrend, longest_period / 2);
  if (*chosen > 0 && *chosen < longest_period / 4) {
    warnings.push_back(fmt::format(
        "a detrend.width of {:g} s is under a quarter of the longest period, {:g} s, and will "
        "weaken slow pulses",
        *chosen, longest_period));
  }
  return *chosen;
}

}  // namespace

Detrend make_detrend(double width, const Shape& shape) {
  if (width == 0) return {};
  const double window = std::round(width / shape.tsamp);
  if (window < 2) {
    throw InputError("a detrend.width of {:g} s is under two samples and would remove everything",
                     width);
  }
  // Not one whole block fits: the trend would be a constant, which normalising removes anyway.
  if (window / kMedianPoints >= static_cast<double>(shape.samples + 1)) return {};
  const auto samples = static_cast<Count>(window);
  const Count block = std::max<Count>(1, samples / kMedianPoints);
  return {.block = block, .window = block == 1 ? samples | 1 : kMedianPoints};
}

std::vector<Range> resolve_ranges(const Settings& settings, const Shape& shape,
                                  std::vector<std::string>& warnings) {
  if (settings.method == Method::points)
    throw InputError("the method 'points' is for a search of events, or of rows that have times");
  const bool direct = settings.method == Method::direct;
  const double tsamp = shape.tsamp * static_cast<double>(direct ? settings.direct.downsample : 1);
  const bool raw_power = direct && settings.direct.noise == NoiseModel::power;

  std::vector<Range> ranges;
  std::string too_long;
  for (const RangeSettings& asked : settings.ranges) {
    const auto period = fit_periods(asked, settings, shape, tsamp, warnings);
    if (!period) {
      too_long = fmt::format("periods of {:g}-{:g} s are longer than half the observation ({:g} s)",
                             asked.period->min, asked.period->max, shape.duration() / 2);
      warnings.push_back(too_long + " and are not searched");
      continue;
    }

    const auto first = std::ssize(ranges);
    if (direct) {
      ranges.push_back({.period = *period, .method = Method::direct});
    } else {
      append_binned(*period, asked, settings, shape, ranges);
    }

    const auto chosen = asked.detrend_width ? asked.detrend_width : settings.detrend_width;
    if (raw_power && chosen.value_or(0) > 0) {
      throw InputError("raw power is not detrended; remove detrend.width, or set it to 0");
    }
    const bool detrends = !raw_power && (chosen || !settings.clean.whiten);
    for (auto range = ranges.begin() + first; range != ranges.end() && detrends; ++range) {
      range->detrend_width = choose_detrend_width(chosen, range->period.max, warnings);
      // Coarsely sampled data: the default must still span enough samples to be a trend.
      if (!chosen) range->detrend_width = std::max(range->detrend_width, 16 * shape.tsamp);
    }
  }
  if (ranges.empty()) throw InputError("{}", too_long);
  return ranges;
}

}  // namespace pleat
