#include "formats/series/mission_keys.hpp"

#include <cmath>
#include <map>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "base/time_units.hpp"
#include "formats/common/coordinates.hpp"
#include "formats/series/time_names.hpp"
#include "timing/barycentre.hpp"

namespace pleat::mission {
namespace {

constexpr double kMjdOfTjd0 = 40000;
constexpr int kMostSubspaces = 99;

std::optional<double> split_number(const FitsFile& file, const std::string& key,
                                   const std::string& stem) {
  if (const auto whole = file.number(stem + "I"))
    return *whole + file.number(stem + "F").value_or(0);
  return file.number(key);
}

bool names_chips(std::string_view column) {
  return column == "ccd_id" || column == "ccdnr" || column == "tm_nr";
}

/// eROSITA's FLAREGTI tables are only advice.
bool holds_good_times(const FitsPart& part) {
  const std::string name = lowercase(part.name + part.kind);
  return name.find("gti") != std::string::npos && !name.starts_with("flaregti") &&
         first_named(part.columns, {"start"}) && first_named(part.columns, {"stop"});
}

/// The names of the tables of good times, in lower case, that the "data subspace" of Chandra and
/// XMM gives a chip. Each chip has its own keys, with its number in the list before them.
std::map<std::string, double> chips_in_subspace(const Keys& keys) {
  std::map<std::string, double> chips;
  std::vector<int> times;
  int chip = 0;
  for (int filter = 1; filter <= kMostSubspaces; ++filter) {
    const std::string type = lowercase(keys.text(fmt::format("DSTYP{}", filter)));
    if (type == "time") times.push_back(filter);
    if (names_chips(type)) chip = filter;
  }
  for (int place = 1; place <= kMostSubspaces && chip > 0; ++place) {
    const std::string prefix = place == 1 ? "" : std::to_string(place);
    const std::string value = keys.text(fmt::format("{}DSVAL{}", prefix, chip));
    const auto ends = split(value, ":");
    const auto number = parse_number(ends.front());
    if (!number || number != parse_number(ends.back())) continue;
    for (const int filter : times) {
      const std::string table = lowercase(keys.text(fmt::format("{}DSREF{}", prefix, filter)));
      if (table.starts_with(':')) chips.emplace(table.substr(1), *number);
    }
  }
  return chips;
}

/// Empty if the good times hold for all. `file` is at their table.
std::optional<double> chip_of(const FitsFile& file, const FitsPart& part,
                              const std::map<std::string, double>& subspace) {
  const std::string name = lowercase(part.name);
  if (subspace.contains(name) && name != "gti") return subspace.at(name);
  // XMM's key CCDID counts within a quadrant, so its tables go by their names.
  const std::size_t digits = name.size() - (name.find_last_not_of("0123456789") + 1);
  if (digits == 1 || digits == 2) return parse_number(name.substr(name.size() - digits));
  for (const char* key : {"CCD_ID", "CCDNR", "CCDID"}) {
    if (const auto number = file.number(key)) return number;
  }
  const auto named = subspace.find(lowercase(file.text("HDUNAME")));
  return named == subspace.end() ? std::nullopt : std::optional(named->second);
}

}  // namespace

ColumnRoles::Column chip_column(const FitsPart& part) {
  return first_column(part.columns, names_chips);
}

std::vector<double> read_rows(const FitsFile& file, const FitsPart& part, std::size_t column,
                              Interval rows) {
  std::vector<double> values(rows.size() * part.values_in_row[column]);
  if (!values.empty())
    file.read({.number = static_cast<int>(column) + 1}, rows.begin, std::span(values));
  return values;
}

// TIMEUNIT is the unit of the header's keys, and of the column only if that has none of its own.
Clock clock_of(const std::string& path, const FitsFile& file, const FitsPart& part,
               ColumnRoles::Column column, const InputOptions& options, const Clock& usual) {
  const table::StatedUnit of_keys = table::unit_in_cell(file.text("TIMEUNIT"));
  table::StatedUnit own;
  if (column) own = table::unit_in_cell(file.text(fmt::format("TUNIT{}", *column + 1)));
  if (column && own.text.empty()) own = table::unit_in_name(part.columns[*column]);
  if (own.text.empty()) own = of_keys;
  if (!options.time_unit && !own.text.empty() && !own.seconds)
    throw InputError(
        "{}: the unit of the times, '{:.60}', is not one that pleat is sure of; give --time-unit",
        path, own.text);

  Clock clock{options.time_unit.value_or(own.seconds.value_or(usual.unit)),
              options.time_unit || own.seconds};
  const bool differ = own.seconds && of_keys.seconds && own.seconds != of_keys.seconds;
  const double per_key = differ ? *of_keys.seconds / clock.unit : 1;
  const auto zero = split_number(file, "TIMEZERO", "TIMEZER");
  clock.zero = zero ? *zero * per_key : usual.zero * usual.unit / clock.unit;
  clock.tick = std::fmax(file.number("TIMEDEL").value_or(0), 0) * per_key;
  clock.to_middle = (0.5 - file.number("TIMEPIXR").value_or(0.5)) * clock.tick;
  if (!std::isfinite(clock.zero + clock.tick + clock.to_middle))
    throw InputError("{}: TIMEZERO, TIMEDEL or TIMEPIXR is impossible", path);
  return clock;
}

Keys::Keys(const std::string& path, const FitsPart& part) : primary_(path), table_(path, part) {}

std::string Keys::text(const std::string& key) const {
  const std::string own = table_.text(key);
  return own.empty() ? primary_.text(key) : own;
}

std::optional<double> Keys::number(const std::string& key) const {
  const auto own = split_number(table_, key, key);
  return own ? own : split_number(primary_, key, key);
}

TimeAxis Keys::describe(const Clock& clock, SeriesHeader& header) const {
  header.source = text("OBJECT");
  header.telescope = text("TELESCOP");
  // The source's own first, and the pointing's last.
  for (const std::string ending : {"_OBJ", "_TARG", "_NOM", "_PNT", ""}) {
    const auto ra = number("RA" + ending);
    const auto dec = number("DEC" + ending);
    if (ra && dec && !header.position)
      header.position = checked_position(*ra + (*ra < 0 ? 360 : 0), *dec);
  }
  const std::string place = lowercase(text("TIMEREF"));
  const std::string scale = lowercase(text("TIMESYS"));
  header.barycentric = place == "solarsystem" || (place.empty() && scale == "tdb");
  header.is_geocentric = place == "geocentric";
  header.is_from_spacecraft = !*header.barycentric && !header.is_geocentric;

  TimeAxis axis{.mjd = number("MJDREF"), .is_named = true};
  const double zero = clock.zero * clock.unit / kSecondsInDay;
  if (const auto date = number("BJDREF") ? number("BJDREF")
                        : axis.mjd       ? std::nullopt
                                         : number("JDREF")) {
    axis.mjd = *date - kJulianDateOfMjd0;
  } else if (!axis.mjd && number("STARTBJD")) {
    axis.mjd = 2400000 - kJulianDateOfMjd0;  // Kepler's first files
  } else if (!axis.mjd && number("TIMEZERI") && seconds_in(text("TIMEUNIT")) == kSecondsInDay &&
             zero < kMjdOfTjd0) {
    axis.mjd = kMjdOfTjd0;  // as lcurve counts
  }
  // Times that count from a date are in seconds unless they say otherwise.
  if (clock.is_stated || axis.mjd) axis.unit = clock.unit;
  if (axis.mjd && !*header.barycentric && scale == "tt") {
    const double per_key = seconds_in(text("TIMEUNIT")).value_or(clock.unit) / kSecondsInDay;
    const double date = *axis.mjd + number("TSTART").value_or(0) * per_key;
    if (std::isfinite(date)) *axis.mjd -= tt_less_utc(date) / kSecondsInDay;
  }
  return axis;
}

StatedTimes read_good_times(const std::string& path, std::span<const FitsPart> parts,
                            const FitsPart& searched, const Clock& clock,
                            const InputOptions& options) {
  StatedTimes stated;
  if (std::ranges::none_of(parts, holds_good_times)) return stated;
  const std::map<std::string, double> subspace = chips_in_subspace(Keys(path, searched));
  FitsFile file(path);
  for (const FitsPart& part : parts) {
    if (!holds_good_times(part) || part.rows == 0) continue;
    const std::size_t start = first_named(part.columns, {"start"}).value();
    const std::size_t stop = first_named(part.columns, {"stop"}).value();
    if (part.values_in_row[start] != 1 || part.values_in_row[stop] != 1)
      throw InputError("{}: its table {} has not one START and STOP in a row", path, part.name);
    file.move_to(part);
    read_rows(file, part, stop, {part.rows - 1, part.rows});  // which shows whether it is cut off
    require_room(path, 2 * kBytesPerTableNumber * static_cast<double>(part.rows),
                 "reading its good times");
    const Clock own = clock_of(path, file, part, start, options, clock);
    const auto starts = read_rows(file, part, start, {0, part.rows});
    const auto stops = read_rows(file, part, stop, {0, part.rows});
    const auto time = [&](double value) { return (value + own.zero) * (own.unit / clock.unit); };
    GoodTimes good;
    for (Count row = 0; row < part.rows; ++row)
      good.push_back({time(starts[row]), time(stops[row])});
    good = in_order_and_apart(std::move(good));

    // Several tables for the same detector are several filters, which all apply.
    if (const auto chip = chip_of(file, part, subspace); !chip) {
      stated.common = stated.common ? common_to(*stated.common, good) : good;
    } else if (const auto earlier =
                   std::ranges::find(stated.by_chip, *chip, &std::pair<double, GoodTimes>::first);
               earlier != stated.by_chip.end()) {
      earlier->second = common_to(earlier->second, good);
    } else {
      stated.by_chip.emplace_back(*chip, std::move(good));
    }
  }
  for (auto& [chip, good] : stated.by_chip) {
    if (stated.common) good = common_to(good, *stated.common);
  }
  return stated;
}

}  // namespace pleat::mission
