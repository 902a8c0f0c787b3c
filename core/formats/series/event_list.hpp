#pragma once

#include <span>

#include "formats/series/time_grid.hpp"

namespace pleat {

/// Some consecutive events. Energies and weights are empty unless they were asked for.
struct Events {
  std::vector<double> times;
  std::vector<double> energies;
  std::vector<double> weights;
};

/// How many to read at once.
constexpr Count kEventsInPiece = 1 << 14;

/// Photons' times of arrival, in any order. All times are in the unit of the axis.
struct EventList {
  /// Hands over pieces until the file ends, or `take` returns false.
  std::function<void(const std::function<bool(const Events&)>& take)> read;
  TimeAxis axis;
  std::optional<std::vector<Bounds<double>>> good;  // intervals that are in order, and apart
  double resolution = 0;                            // of the clock, if the file states it
};

/// Whether numbers that nothing names rise at random, as times of arrival do and samples do not.
bool look_like_arrivals(std::span<const double> numbers);

/// Gives `opened` a series of counts, which is made piece by piece when it is loaded.
void bin_events(OpenedSeries& opened, EventList events, const InputOptions& options);

}  // namespace pleat
