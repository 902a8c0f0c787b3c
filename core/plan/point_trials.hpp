#pragma once

#include "plan/ranges.hpp"

namespace pleat {

/// By which a fold of points drifts over their span, from one trial to the next.
constexpr double kBinsOfDrift = 2;
constexpr Count kBinsAtOnce = 8;

/// Evenly spaced frequencies. They count from the highest, so that their periods rise.
struct PointTrials {
  double spacing = 0;  // Hz
  Count top = 0;       // the whole spacings in the highest
  Count count = 0;
  Count bins = 0;
  std::vector<Count> widths;

  [[nodiscard]] double frequency(Count trial) const {
    return (static_cast<double>(top - trial) + 0.5) * spacing;
  }
};

PointTrials make_point_trials(const Range& range, double duration);

/// Widths in bins, from 2 up to half a turn.
std::vector<Count> point_widths(Count bins);

/// As resolve_ranges. Throws a LimitError if there would be too many trials.
std::vector<Range> point_ranges(const Settings& settings, const SeriesHeader& header);

/// From `period` to twice the span, in fewer bins. What varies that slowly is not listed, but its
/// aliases must not be either.
std::vector<Range> slower_ranges(double period, const SeriesHeader& header);

}  // namespace pleat
