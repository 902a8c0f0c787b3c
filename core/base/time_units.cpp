#include "base/time_units.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace pleat {
namespace {

constexpr TimeUnit kTimeUnits[] = {
    {"ps", "picoseconds", 1e-12, " psec picosecond "},
    {"ns", "nanoseconds", 1e-9, " nsec nanosec nanosecond "},
    {"us", "microseconds", 1e-6, " µs μs usec usecs µsec μsec microsec microsecond "},
    {"ms", "milliseconds", 1e-3, " msec msecs millis millisec millisecond "},
    {"s", "seconds", 1, " sec secs second "},
    {"ks", "kiloseconds", 1e3, " ksec kilosecond "},
    {"min", "minutes", 60, " mins minute "},
    {"h", "hours", 3600, " hr hrs hour "},
    {"day", "days", kSecondsInDay, " d "},
    {"yr", "years", 365.25 * kSecondsInDay, " yrs year "}};

}  // namespace

std::span<const TimeUnit> time_units() {
  return kTimeUnits;
}

std::optional<double> seconds_in(std::string_view unit) {
  unit = bare_unit(unit);
  if (unit == "Ms" || unit == "Msec" || unit.find(' ') != std::string_view::npos) return {};
  const std::string name = lowercase(std::string(unit));
  for (const TimeUnit& known : kTimeUnits) {
    if (name == known.symbol || name == known.plural || is_among(known.other_names, name))
      return known.seconds;
  }
  return {};
}

std::string time_unit_name(double seconds) {
  const auto* known = std::ranges::find(kTimeUnits, seconds, &TimeUnit::seconds);
  return known != std::end(kTimeUnits) ? std::string(known->plural)
                                       : fmt::format("units of {:g} s", seconds);
}

const TimeUnit& readable_unit(double seconds) {
  // Pulsars' periods are given in seconds, from 0.1 up to 1000 or so.
  const double unit = seconds < 0.1             ? 1e-3
                      : seconds < 1200          ? 1
                      : seconds < 7200          ? 60
                      : seconds < kSecondsInDay ? 3600
                                                : kSecondsInDay;
  return *std::ranges::find(kTimeUnits, unit, &TimeUnit::seconds);
}

std::string readable_time(double seconds, int digits) {
  const TimeUnit& unit = readable_unit(seconds);
  return fmt::format("{:.{}g} {}", seconds / unit.seconds, digits, unit.symbol);
}

std::optional<double> parse_time(std::string_view text) {
  const std::size_t end = text.find_last_of("0123456789.") + 1;
  const auto number = parse_number(text.substr(0, end));
  const auto unit = trim(text.substr(end)).empty() ? 1 : seconds_in(text.substr(end));
  return number && unit ? std::optional(*number * *unit) : std::nullopt;
}

std::string_view bare_unit(std::string_view unit) {
  constexpr std::string_view kWrapping = " \t\"'()[]{}<>.";
  unit.remove_prefix(std::min(unit.find_first_not_of(kWrapping), unit.size()));
  return unit.substr(0, unit.find_last_not_of(kWrapping) + 1);
}

}  // namespace pleat
