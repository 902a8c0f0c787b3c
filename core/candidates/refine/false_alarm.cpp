// S/N is a smooth Gaussian field over phase, frequency, DM, acceleration and width. The expected
// number of its peaks above z is about Q(z) times, for each of those axes, 1 + L z / sqrt(2 pi),
// where L is the axis's length in units of the field's correlation length.
#include "candidates/refine/false_alarm.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "plan/orbit_trials.hpp"
#include "timing/dispersion.hpp"
#include "timing/source_clock.hpp"

namespace pleat::refine {
namespace {

constexpr double kLogStep = 0.25;  // of the sums over periods and widths
constexpr double kWidestTrial = 0.5;
/// In bins of the search. The fit may narrow a pulse further, but only one that the search found.
constexpr double kNarrowestTrial = 1;
/// The correlation lengths that the fit adds to each axis that it varies.
constexpr double kFitLength = 1;

/// The independent trials, for periods close together and one width.
double trials_at(const SearchedSpace& space, Bounds<double> period, double ducy,
                 double per_length) {
  const double per_turn = std::sqrt(4 * std::numbers::ln2) / ducy;
  const double frequency = 1 / std::sqrt(period.min * period.max);
  // A parameter moves the pulse by different amounts in different parts of the data. What counts is
  // the standard deviation of that: 1/sqrt(12) of a linear drift, 1/sqrt(180) of a parabola's
  // factor.
  const auto along = [&](double turns) { return 1 + (turns * per_turn + kFitLength) * per_length; };
  double trials = space.series * per_turn * per_length;
  if (!space.is_one_period)
    trials *= along((1 / period.min - 1 / period.max) * space.duration / std::sqrt(12.0));
  if (space.sweep) trials *= along(*space.sweep * frequency / std::sqrt(12.0));
  if (space.accel) {
    trials *= along(frequency_drift({*space.accel}, space.duration) * space.duration * frequency /
                    (2 * std::sqrt(180.0)));
  }
  for (const double seconds : space.bends) trials *= along(seconds * frequency);
  return trials;
}

double independent_trials(const SearchedSpace& space, double snr) {
  const double per_length = snr / std::sqrt(2 * std::numbers::pi);
  const double log_span = std::log(space.period.max / space.period.min);
  const double parts = std::max(1.0, std::ceil(log_span / kLogStep));
  double trials = 0;
  for (int part = 0; part < parts; ++part) {
    const Bounds<double> period{space.period.min * std::exp(log_span * part / parts),
                                space.period.min * std::exp(log_span * (part + 1) / parts)};
    const double bin = std::max(space.tsamp / std::sqrt(period.min * period.max),
                                space.bins > 0 ? 1 / static_cast<double>(space.bins) : 0);
    const double narrowest = std::min(kNarrowestTrial * bin, kWidestTrial);
    trials += trials_at(space, period, narrowest, per_length) / 2;
    // A factor of e in width is 1/sqrt(2) of a correlation length.
    for (int step = 0; narrowest * std::exp(step * kLogStep) < kWidestTrial; ++step) {
      trials +=
          trials_at(space, period, narrowest * std::exp((step + 0.5) * kLogStep), per_length) *
          kLogStep / std::numbers::sqrt2 * per_length;
    }
  }
  return trials;
}

}  // namespace

std::vector<SearchedSpace> searched_spaces(const Findings& findings, const Settings& settings) {
  struct Group {
    SearchedSpace space;
    Bounds<double> dm;
  };
  std::map<std::pair<Count, Shape>, Group> groups;
  for (const SearchedRange& range : findings.ranges) {
    const SeriesHeader& header = findings.header(range.series);
    if (header.is_points() && findings.kind == FindingsOf::search) continue;
    const double dm = header.dm.value_or(0);
    const Group first{
        .space = {.period = {range.period_min, range.period_max},
                  .duration = header.shape.duration(),
                  .tsamp = header.is_points() ? 0 : header.shape.tsamp,
                  .bins =
                      settings.method == Method::direct ? 0 : (range.bins_min + range.bins_max) / 2,
                  .series = 0},
        .dm = {dm, dm}};
    auto& [space, dms] = groups.try_emplace({range.range, header.shape}, first).first->second;
    if (findings.channelised_files.empty()) {
      space.series += 1;
    } else {
      dms = {std::min(dms.min, dm), std::max(dms.max, dm)};
      space.series = 1;
      space.sweep = (dms.max - dms.min) * sweep_per_dm(header.band.value());
    }
    if (range.accels > 1 || range.accel_min != 0) {
      space.accel = std::max(space.accel.value_or(0), range.accel_max - range.accel_min);
    }
    if (!space.bends.empty()) continue;
    if (settings.orbit) space.bends = orbit_extents(*settings.orbit, space.duration);
    if (settings.jerk) {
      constexpr double kCubicSize = 0.302;  // its root mean square, over the span that counts
      space.accel = space.accel.value_or(0);
      space.bends = {kCubicSize * (range.jerk_max - range.jerk_min) /
                     jerk_for_offset(1, space.duration)};
    }
  }
  std::vector<SearchedSpace> spaces;
  spaces.reserve(groups.size());
  for (const auto& [key, group] : groups) spaces.push_back(group.space);
  return spaces;
}

double log10_false_alarm(double snr, std::span<const SearchedSpace> spaces) {
  snr = std::max(snr, 1.0);
  double trials = 1;
  for (const SearchedSpace& space : spaces) trials += independent_trials(space, snr);
  const double log_peaks =
      std::log(trials / (snr * std::sqrt(2 * std::numbers::pi))) - snr * snr / 2;
  constexpr double kLogRare = -30;  // below it, the chance is the expected number
  const double log_chance =
      log_peaks < kLogRare ? log_peaks : std::log(-std::expm1(-std::exp(log_peaks)));
  return log_chance / std::numbers::ln10;
}

}  // namespace pleat::refine
