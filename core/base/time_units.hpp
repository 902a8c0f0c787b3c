#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/numbers.hpp"

namespace pleat {

constexpr double kJulianDateOfMjd0 = 2400000.5;

struct TimeUnit {
  std::string_view symbol;
  std::string_view plural;
  double seconds = 0;
  std::string_view other_names;  // in lower case, with a space on each side of each
};

std::span<const TimeUnit> time_units();

/// The seconds in a unit such as "ms", "[Days]" or "msec". Empty if it is no unit of time, or is
/// "Ms", which may be either a megasecond or a millisecond.
std::optional<double> seconds_in(std::string_view unit);

/// Such as "milliseconds".
std::string time_unit_name(double seconds);

/// The one of s, min, h and day in which that many seconds are best read.
const TimeUnit& readable_unit(double seconds);
/// Such as "3.29 day".
std::string readable_time(double seconds, int digits);

/// The seconds in "2.5", "0.5d" or "2 min". Empty if it is none of those.
std::optional<double> parse_time(std::string_view text);

/// Without spaces, quotes and brackets around it.
std::string_view bare_unit(std::string_view unit);

}  // namespace pleat
