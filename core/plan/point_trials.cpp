#include "plan/point_trials.hpp"

#include <cmath>

#include "base/errors.hpp"
#include "base/time_units.hpp"

namespace pleat {
namespace {

/// Each octave of periods gets as many bins as the same work allows. Long periods then get more, as
/// their eclipses and pulses tend to be narrower. The work is the turns times the square of the
/// bins, and grows with the data.
constexpr double kWorkForPoint = 1 << 13;
constexpr Bounds<double> kOctaveWork{1 << 23, 1 << 26};
constexpr double kSmallSearchWork = 1 << 25;  // if its shortest periods cost little
constexpr double kSlowerWork = 1 << 18;
constexpr Count kBinStep = 16;
constexpr Count kMostPointBins = 512;
constexpr double kMostPointTrials = 1e11;  // hours on one core

void append_octaves(Bounds<double> period, double work, const SeriesHeader& header,
                    std::vector<Range>& ranges) {
  const Sampling& sampling = header.sampling;
  // Pulses of photons are often narrow at any period. A boxcar should hold a few rows.
  const Count fewest = sampling.are_events ? 2 * kBinStep : kBinStep;
  const Count most =
      std::clamp(static_cast<Count>(6 * std::sqrt(sampling.points)), 2 * kBinStep, kMostPointBins);
  const std::size_t first = ranges.size();
  for (int power = std::ilogb(period.min); std::ldexp(1.0, power) < period.max; ++power) {
    const double octave = std::ldexp(1.0, power);
    const double afforded = std::sqrt(work * 2 * octave / header.shape.duration());
    const auto wanted = static_cast<Count>(std::min(afforded, static_cast<double>(most)));
    const Count bins = std::max(wanted / kBinStep * kBinStep, fewest);
    if (ranges.size() == first || ranges.back().bins.min != bins) {
      ranges.push_back({.period = {std::max(octave, period.min)},
                        .bins = {bins, bins},
                        .method = Method::points});
    }
    ranges.back().period.max = std::min(2 * octave, period.max);
  }
}

}  // namespace

PointTrials make_point_trials(const Range& range, double duration) {
  const Count bins = range.bins.min;
  const double spacing = kBinsOfDrift / (static_cast<double>(bins) * duration);
  const auto top = static_cast<Count>(1 / (range.period.min * spacing));
  const auto bottom = static_cast<Count>(1 / (range.period.max * spacing));
  return {spacing, top, top - bottom + 1, bins, point_widths(bins)};
}

std::vector<Count> point_widths(Count bins) {
  std::vector<Count> widths;
  for (Count width = 2; 5 * width < 2 * bins; width += (3 * width + 2) / 5) widths.push_back(width);
  widths.push_back(bins / 2);
  return widths;
}

std::vector<Range> point_ranges(const Settings& settings, const SeriesHeader& header) {
  const double duration = header.shape.duration();
  const double longest = duration / settings.reach.turns;
  const Bounds<double> usual{
      std::min(settings.reach.period.value_or(header.sampling.shortest_period), longest / 2),
      longest};
  const double work = std::clamp(kWorkForPoint * static_cast<double>(header.sampling.points),
                                 kOctaveWork.min, kOctaveWork.max);
  std::vector<Range> ranges;
  for (const RangeSettings& asked : settings.ranges) {
    const Bounds<double> period = asked.period.value_or(usual);
    if (period.min >= duration) {
      throw InputError("periods of {:g}-{:g} s are longer than the data, which span {}", period.min,
                       period.max, readable_time(duration, 4));
    }
    if (asked.bins) {
      const Count bins = round_up(asked.bins->min, kBinsAtOnce);
      ranges.push_back({.period = period, .bins = {bins, bins}, .method = Method::points});
    } else {
      const double least = duration / period.min * kBinStep * kBinStep;
      append_octaves(period, std::max(work, kSmallSearchWork - 3 * least), header, ranges);
    }
  }
  double trials = 0;
  for (Count i = 0; i < std::ssize(ranges); ++i) {
    ranges[i].number = i;
    trials += duration / ranges[i].period.min * static_cast<double>(ranges[i].bins.min) *
              (1 - ranges[i].period.min / ranges[i].period.max) / kBinsOfDrift;
  }
  const double shortest =
      std::ranges::min(ranges, {}, [](const Range& own) { return own.period.min; }).period.min;
  if (!(trials <= kMostPointTrials && duration / shortest <= kMostPointTurns)) {
    throw LimitError(
        "periods from {:g} s take {:.2g} trials in data that span {}, and the limit is {:g}; "
        "narrow --period, or search a part with --time",
        shortest, trials, readable_time(duration, 4), kMostPointTrials);
  }
  return ranges;
}

std::vector<Range> slower_ranges(double period, const SeriesHeader& header) {
  std::vector<Range> ranges;
  if (const double longest = 2 * header.shape.duration(); period < longest)
    append_octaves({std::max(period, longest / kSlowerWork), longest}, kSlowerWork, header, ranges);
  return ranges;
}

}  // namespace pleat
