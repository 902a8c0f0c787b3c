#pragma once

#include <map>
#include <span>

#include "formats/series/good_times.hpp"
#include "formats/series/time_grid.hpp"

namespace pleat {

/// Some consecutive events. Energies, weights and chips are empty unless they are needed.
struct Events {
  std::vector<double> times;
  std::vector<double> energies;
  std::vector<double> weights;
  std::vector<double> chips;
};

/// How many to read at once.
constexpr Count kEventsInPiece = 1 << 14;

/// Photons' times of arrival, in any order. All times are in the unit of the axis.
struct EventList {
  /// Hands over pieces until the file ends, or `take` returns false.
  std::function<void(const std::function<bool(const Events&)>& take)> read;
  TimeAxis axis;
  std::optional<GoodTimes> good;             // of the whole instrument
  std::map<double, GoodTimes> good_by_chip;  // within those, for the chips that have their own
  double resolution = 0;                     // of the clock, if the file states it
  std::string instrument;
};

/// Whether numbers that nothing names rise at random, as times of arrival do and samples do not.
bool look_like_arrivals(std::span<const double> numbers);

/// Gives `opened` the events as points, if they are sparse. Or else it gets a series of counts,
/// which is made piece by piece when it is loaded. Several lists are added, on the clock of the
/// first.
void bin_events(OpenedSeries& opened, std::vector<EventList> lists, const InputOptions& options);

}  // namespace pleat
