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

/// Data that fill less of their span are searched as points.
constexpr double kLeastFill = 0.5;

/// Warns if data that suit points are put on a grid.
bool takes_points(OpenedSeries& opened, bool suits_points, const InputOptions& options);

/// Gives `opened` those points, and says how it will be searched. `shortest_period` suits them, and
/// is raised if their span would hold over `most_turns` of it.
void hold_points(OpenedSeries& opened, Points points, double shortest_period, double most_turns,
                 const InputOptions& options);

/// Gives `opened` the rows as points, if they are uneven or sparse. Or else it gets the shape and
/// gaps of the even grid that they lie on, or of a fine one, and a load() that calls `read` again.
/// Throws an InputError if they do not look like times.
void place_on_grid(OpenedSeries& opened, TimedValues rows, const TimeAxis& axis,
                   const InputOptions& options, std::function<TimedValues()> read);

}  // namespace pleat
