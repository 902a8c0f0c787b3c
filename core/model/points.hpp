#pragma once

#include <span>
#include <vector>

#include "base/numbers.hpp"

namespace pleat {

/// A stretch in which events were recorded.
struct LiveTime {
  double from = 0;  // seconds
  double to = 0;
  double rate = 0;  // of the events' weights, in each second
};

/// Data that are kept as they were taken, and not on a grid. A point is an event, or the rows that
/// are too close together for any searched period to tell apart.
struct Points {
  std::vector<double> times;  // rising, in seconds from the header's start
  /// A light curve's mean value, or an event's weight.
  std::vector<double> values;
  /// In proportion to 1 over that value's variance, or the square of the event's weight.
  std::vector<double> weights;
  std::vector<LiveTime> exposures;  // in order and apart; empty for a light curve
  bool are_magnitudes = false;

  [[nodiscard]] bool are_events() const { return !exposures.empty(); }
};

/// The weighted means of runs of rows that last under `step` seconds. Those without a value or a
/// weight are left out.
Points coadded(std::span<const double> times, std::span<const double> values,
               std::span<const double> weights, double step);

// Of two or more rising times.
double usual_wait(std::span<const double> times);
/// Their span without its long gaps.
double filled_time(std::span<const double> times);

/// All that a plan needs to know of them.
struct Sampling {
  Count points = 0;  // 0 for a series on a grid
  bool are_events = false;
  double shortest_period = 0;  // seconds, that is searched unless periods are named
};

constexpr Count kFewestPoints = 8;
/// In their span. A double then still holds a phase to a thousandth of a turn.
constexpr double kMostPointTurns = 4e12;

}  // namespace pleat
