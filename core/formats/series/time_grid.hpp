#pragma once

#include <functional>

#include "formats/opened.hpp"

namespace pleat {

/// The most memory that a number in a table takes, while it is read, sorted and put on the grid.
constexpr double kBytesPerTableNumber = 48;

/// What is known of a column of times.
struct TimeAxis {
  std::optional<double> unit;  // seconds
  std::optional<double> mjd;   // at time 0; if absent, times in days may be dates themselves
  bool is_named = false;       // a heading says that they are times
};

/// Sets the header's start and date from the time at which its first sample starts, in the axis's
/// unit, and says which unit is taken. Throws an InputError if none is stated and they look like
/// days.
void start_at(OpenedSeries& opened, double start, const TimeAxis& axis);

/// Such as "90 of 100 rows are kept (90%)".
std::string kept_text(Count kept, Count all, std::string_view things);

/// The sample time, in seconds, for data that have none of their own and last for `span` seconds.
double fine_step(double span, double shortest_period);

/// Gives `opened` the shape and gaps of the even grid that the rows lie on, or else of a fine one,
/// and a load() that calls `read` again. Throws an InputError if they do not look like times.
void place_on_grid(OpenedSeries& opened, TimedValues rows, const TimeAxis& axis,
                   const InputOptions& options, std::function<TimedValues()> read);

}  // namespace pleat
